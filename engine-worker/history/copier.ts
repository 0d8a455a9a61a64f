// Copies a stopped process, in pieces, so that a request can be served between any two.
import { isAbsolute } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { MomentModule, MomentThread, ProcessCopy, Region } from '../../analysis/history/moment';
import { MemoryCopy, PAGE_SIZE } from '../../analysis/history/pages';
import type { LoadedModule } from '../target/modules';
import { systemVersion } from '../target/summary';
import type { Target } from '../target/target';
import { isWritable, MEM_MAPPED, ProcessMemory } from './process-memory';

/** Read and compared in a few milliseconds, which is the longest that a request waits. */
const PIECE_SIZE = 1 << 20;
/** Judged: a larger read-only file is a database or an archive, whose copy would use up the budget. */
const LARGEST_MAPPED_FILE = 16 << 20;
/** Code pages, sorting tables, fonts and resources. */
const WINDOWS_FILE = /\\windows\\|\.nls$/i;

/** It has more memory to copy than the budget allows. */
export class TooLarge extends Error {
  constructor(readonly bytes: number) {
    super();
  }
}

/** What is learnt about a module once, when the first moment has it. */
interface KnownModule {
  described: MomentModule;
  regions: Region[];
}

interface Plan {
  regions: Region[];
  toRead: Region[];
  unchanged: Region[];
  modules: Map<string, KnownModule>;
}

export class Copier {
  private readonly piece = Buffer.allocUnsafeSlow(PIECE_SIZE);
  /** Of the last copy. */
  private modules = new Map<string, KnownModule>();
  private earlier?: ProcessCopy;

  constructor(private readonly target: Target) {}

  /** The debugger may have written to read-only memory, so the next copy reads it all again. */
  forgetModules(): void {
    this.modules = new Map();
  }

  private learn(module: LoadedModule, process: ProcessMemory): KnownModule {
    const { base, size, timestamp } = module;
    // The engine knows ntdll, which is there before the loader is, only by its name.
    const path = isAbsolute(module.path) ? module.path : process.modulePath(base) || module.path;
    const regions = [];
    for (let address = Number(base); address < Number(base) + size;) {
      const found = process.query(address);
      if (!found) break;
      if (found.region) regions.push(found.region);
      address = found.next;
    }
    const codeView = this.target.symbolFiles.image(module)?.codeView;
    return { described: { path, base, size, timestamp, codeView }, regions };
  }

  /** The program's own code is copied once, since a DLL may be rebuilt while its moments last. Windows' is read from its files. */
  private planModule(plan: Plan, module: LoadedModule, process: ProcessMemory, pid: number): void {
    const key = `${pid} ${module.base} ${module.key} ${module.path}`;
    const known = this.modules.get(key);
    const learnt = known ?? this.learn(module, process);
    plan.modules.set(key, learnt);
    for (const region of learnt.regions) {
      plan.regions.push(region);
      if (isWritable(region)) plan.toRead.push(region);
      else if (!module.system) (known ? plan.unchanged : plan.toRead).push(region);
    }
  }

  private isWorthCopying(region: Region, process: ProcessMemory): boolean {
    if (isWritable(region) || region.type !== MEM_MAPPED) return true;
    return region.size <= LARGEST_MAPPED_FILE && !WINDOWS_FILE.test(process.fileAt(region.base));
  }

  private *plan(modules: LoadedModule[], process: ProcessMemory, pid: number, end: number): Generator<void, Plan> {
    const plan: Plan = { regions: [], toRead: [], unchanged: [], modules: new Map() };
    const moduleEnds = new Map(modules.map(({ base, size }) => [Number(base), Number(base) + size]));
    for (const module of modules) {
      this.planModule(plan, module, process, pid);
      yield;
    }
    for (let address = 0; address < end;) {
      const moduleEnd = moduleEnds.get(address);
      const found = moduleEnd ? { next: Math.ceil(moduleEnd / PAGE_SIZE) * PAGE_SIZE } : process.query(address);
      if (!found) break;
      if (found.region) plan.regions.push(found.region);
      if (found.region && this.isWorthCopying(found.region, process)) plan.toRead.push(found.region);
      address = found.next;
      yield;
    }
    plan.regions.sort((a, b) => a.base - b.base);
    return plan;
  }

  private *read({ toRead, unchanged }: Plan, process: ProcessMemory, pid: number): Generator<void, MemoryCopy> {
    const earlier = this.earlier?.memory;
    const memory = new MemoryCopy();
    for (const { base, size } of unchanged) memory.addUnchanged(base, size, earlier!);
    for (const { base, size } of toRead) {
      for (let offset = 0; offset < size; offset += PIECE_SIZE) {
        const bytes = this.piece.subarray(0, Math.min(PIECE_SIZE, size - offset));
        // What cannot be read is missing from the moment, as it would be from a dump.
        if (process.readInto(bytes, base + offset)) {
          this.target.memory.patches.hide(bytes, BigInt(base + offset), pid);
          memory.add(base + offset, bytes, earlier);
        }
        yield;
      }
    }
    if (earlier) memory.shareBlocksWith(earlier);
    return memory;
  }

  private *readThreads(pid: number): Generator<void, MomentThread[]> {
    const { threads } = this.target;
    const earlier = new Map(this.earlier?.threads.map((thread) => [thread.id, thread]));
    const copies = [];
    for (const thread of threads.all.filter(({ process }) => process.id === pid)) {
      threads.select(thread.id);
      const { bytes, sp } = threads.context();
      const copy = { id: thread.id, name: threads.name(thread), teb: threads.teb() ?? 0n, sp, context: bytes };
      // Most threads of a large program wait, and are the same in moment after moment.
      const known = earlier.get(thread.id);
      copies.push(known && known.name === copy.name && known.context.equals(bytes) ? known : copy);
      yield;
    }
    return copies;
  }

  /** Copies the process of this thread. Throws `TooLarge` before anything is read if that would take more than `mostBytes`. */
  *copy(thread: number, mostBytes: number): Generator<void, ProcessCopy> {
    const { target } = this;
    target.threads.select(thread);
    const { arch, modules } = target;
    const pid = target.threads.current.process.id;
    const process = new ProcessMemory(target.engine.system.GetCurrentProcessHandle());
    const system = systemVersion(target)?.split('.').map(Number) ?? [];
    // A 32-bit program is shown without the 64-bit half of its process.
    const end = 2 ** (8 * target.memory.pointerSize);
    const loaded = [...new Set([modules.main!, ...modules.all])].filter(({ base }) => base < end);

    const plan = yield* this.plan(loaded, process, pid, end);
    const bytes = [...plan.toRead, ...plan.unchanged].reduce((sum, { size }) => sum + size, 0);
    if (bytes > mostBytes) throw new TooLarge(bytes);
    const memory = yield* this.read(plan, process, pid);
    const threads = yield* this.readThreads(pid);

    const described = [...plan.modules.values()].map((module) => module.described);
    const regions = isDeepStrictEqual(plan.regions, this.earlier?.regions) ? this.earlier!.regions : plan.regions;
    this.modules = plan.modules;
    this.earlier = { arch, pid, system, time: Math.floor(Date.now() / 1000), modules: described, threads, regions, memory };
    return this.earlier;
  }
}
