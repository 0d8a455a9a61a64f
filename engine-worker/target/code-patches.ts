// Breakpoint instructions that stay in a process's code while it is stopped. The engine takes each of its own out at every event
// and puts it back at every resume, so with a few hundred of them every event is slow.
//
// The engine knows nothing of these. Our own reads hide them, and whoever has the engine read code must lift them first.
import { kernel32, readProcessMemory } from '../win32/library';
import type { TargetTraits } from './state';

/** It makes the page writable for the moment, and flushes the instruction cache. */
const writeProcessMemory = kernel32('int WriteProcessMemory(uint64, uint64, void *, size_t, void *)');

export const INT_3 = 0xcc;
const PAGE_BITS = 12n;

export interface CodePatch {
  readonly process: number;
  /** The process's, which stays the engine's. */
  readonly handle: bigint;
  readonly address: bigint;
  /** The base of the module that it lies in. */
  readonly module: bigint;
  /** While it is in the code: the byte that it has replaced. */
  original?: number;
}

const byte = Buffer.alloc(1);

function byteAt({ handle, address }: CodePatch): number | undefined {
  return readProcessMemory(handle, address, byte, 1, null) ? byte[0] : undefined;
}

function putByte({ handle, address }: CodePatch, value: number): boolean {
  byte[0] = value;
  return writeProcessMemory(handle, address, byte, 1, null) !== 0;
}

export class CodePatches {
  /** Those that are in the code, by page number. */
  private readonly pages = new Map<bigint, Set<CodePatch>>();
  /** Counts the times that patches have gone without `remove`, so that their owner knows to write them again. */
  losses = 0;

  constructor(private readonly target: Pick<TargetTraits, 'engine'>) {}

  /** False if the code cannot be written, or has a breakpoint instruction of its own there. */
  write(patch: CodePatch): boolean {
    if (patch.original !== undefined) return true;
    const original = byteAt(patch);
    if (original === undefined || original === INT_3 || !putByte(patch, INT_3)) return false;
    patch.original = original;
    const page = patch.address >> PAGE_BITS;
    this.pages.set(page, (this.pages.get(page) ?? new Set<CodePatch>()).add(patch));
    return true;
  }

  remove(patch: CodePatch): void {
    if (patch.original === undefined) return;
    // The program may have rewritten its own code since.
    if (byteAt(patch) === INT_3) putByte(patch, patch.original);
    this.forget(patch);
  }

  private forget(patch: CodePatch): void {
    const page = patch.address >> PAGE_BITS;
    const patches = this.pages.get(page)!;
    patch.original = undefined;
    patches.delete(patch);
    if (patches.size === 0) this.pages.delete(page);
  }

  private get all(): CodePatch[] {
    return [...this.pages.values()].flatMap((patches) => [...patches]);
  }

  /** In the given process, or else the engine's current one. */
  private within(start: bigint, size: number, process?: number): CodePatch[] {
    const found: CodePatch[] = [];
    if (this.pages.size === 0) return found;
    const end = start + BigInt(size);
    for (let page = start >> PAGE_BITS; page << PAGE_BITS < end; page++) {
      for (const patch of this.pages.get(page) ?? []) if (patch.address >= start && patch.address < end) found.push(patch);
    }
    if (found.length === 0) return found;
    const wanted = process ?? this.target.engine.system.GetCurrentProcessSystemId();
    return found.filter((patch) => patch.process === wanted);
  }

  /** Gives bytes that were read from `address` the program's own values. */
  hide(bytes: Buffer, address: bigint, process?: number): void {
    for (const patch of this.within(address, bytes.length, process)) {
      const offset = Number(patch.address - address);
      if (bytes[offset] === INT_3) bytes[offset] = patch.original!;
    }
  }

  /** Takes those in a range out of the code until the next resume. */
  lift(address: bigint, size: number): void {
    for (const patch of this.within(address, size)) {
      this.remove(patch);
      this.losses++;
    }
  }

  liftAll(): void {
    for (const patch of this.all) this.remove(patch);
    this.losses++;
  }

  /** A module, or with no `module` the process, has gone. Whatever is at those addresses next must not be written to. */
  unloaded(process: number, module?: bigint): void {
    for (const patch of this.all) if (patch.process === process && (module ?? patch.module) === patch.module) this.forget(patch);
    this.losses++;
  }
}
