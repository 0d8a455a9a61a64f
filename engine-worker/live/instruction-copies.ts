// A thread gets past a hot breakpoint by running a copy of its instruction, which jumps back. That spares the event of a single
// step, which is half the cost of a hit whose condition is false, and no other thread has to be frozen.
//
// Copies lie in the padding after their module's code: nothing is allocated in the target, and the module's data is in reach.
// One is never overwritten or erased, since a thread may be inside it. So it also comes to no harm if the worker dies.
import { relocate, type Arch, type PlaceInCopy, type Relocated } from '../../analysis/code/relocate';
import { CONTEXT_X64, CONTEXT_X86, EFLAGS } from '../../analysis/formats/context';
import { sectionAt } from '../../analysis/formats/pe';
import { attempt } from '../com/call';
import { INT_3 } from '../target/code-patches';
import type { Target } from '../target/target';
import { kernel32 } from '../win32/library';
import { LONGEST_INSTRUCTION } from './locations';

const getMitigationPolicy = kernel32('int GetProcessMitigationPolicy(uint64, int, void *, size_t)');
const ProcessUserShadowStackPolicy = 15;
const EnableUserShadowStack = 1;

/** There is room for about a hundred copies, so a breakpoint that is passed only once or twice gets none. */
const PASSES_BEFORE_COPY = 2;
const PAGE_SIZE = 0x1000;
/** What linkers and the loader pad with. */
const FILLERS = [0, INT_3];

interface Copy extends Relocated {
  process: number;
  address: bigint;
  hasFaulted?: boolean;
}

/** What is known about one instruction. `code` is what was there, with the bytes after it. */
interface Original {
  code: Buffer;
  passes: number;
  copy?: Copy;
}

/** What is unused of the last page of the section that holds `address`. Earlier copies are not, nor another tool's hooks. */
function freePadding({ memory, modules, symbolFiles }: Target, address: bigint): { start: bigint; size: number } | undefined {
  const module = modules.at(address);
  const sections = (module && symbolFiles.image(module)?.sections) ?? [];
  const section = module && sectionAt(sections, Number(address - module.base));
  if (!module || !section?.executable) return undefined;
  const end = section.rva + section.size;
  const laterSections = sections.map(({ rva }) => rva).filter((rva) => rva >= end);
  const limit = Math.min(Math.ceil(end / PAGE_SIZE) * PAGE_SIZE, ...laterSections);
  const padding = memory.read(module.base + BigInt(end), limit - end);
  const used = padding.findLastIndex((byte) => !FILLERS.includes(byte)) + 1;
  return { start: module.base + BigInt(end + used), size: padding.length - used };
}

/** True also where the system does not say. */
function mayHaveShadowStack({ engine }: Target): boolean {
  const flags = Buffer.alloc(4);
  const isKnown = getMitigationPolicy(engine.system.GetCurrentProcessHandle(), ProcessUserShadowStackPolicy, flags, flags.length);
  return !isKnown || (flags.readUInt32LE() & EnableUserShadowStack) !== 0;
}

/** For processes on this computer. Each method is about the current process. */
export class InstructionCopies {
  private readonly originals = new Map<string, Original>();
  private readonly copies: Copy[] = [];
  /** The threads that were sent into a copy, and have not been looked at since. */
  readonly sent = new Set<number>();

  constructor(private readonly target: Target) {}

  /** Its module may have been unloaded, and another loaded at that address. */
  private isIntact({ address, bytes }: Copy): boolean {
    const { target } = this;
    return target.whileLoaded(`copy ${address} ${bytes.toString('hex')}`, () => target.memory.read(address, bytes.length).equals(bytes));
  }

  private write(code: Buffer, from: bigint, arch: Arch): Copy | undefined {
    const { target } = this;
    const process = target.threads.current.process.id;
    const padding = freePadding(target, from);
    const relocated = padding && relocate(code, from, padding.start, arch);
    if (!padding || !relocated || relocated.bytes.length > padding.size) return undefined;
    if (relocated.isCall && mayHaveShadowStack(target)) return undefined;
    if (attempt(() => target.memory.write(padding.start, relocated.bytes)) !== relocated.bytes.length) return undefined;
    const copy = { ...relocated, process, address: padding.start };
    this.copies.push(copy);
    return copy;
  }

  private copyOf(address: bigint, arch: Arch): Copy | undefined {
    const key = `${this.target.threads.current.process.id} ${address}`;
    const known = this.originals.get(key);
    if (known && known.passes > PASSES_BEFORE_COPY && (!known.copy || known.copy.hasFaulted)) return undefined;
    // It is read at every pass, since the program may rewrite its code.
    const code = this.target.memory.read(address, LONGEST_INSTRUCTION);
    const isCurrent = known?.code.equals(code) && (!known.copy || this.isIntact(known.copy));
    const original = known && isCurrent ? known : { code, passes: 0 };
    this.originals.set(key, original);
    if (original.passes++ === PASSES_BEFORE_COPY) original.copy = this.write(code, address, arch);
    return original.copy;
  }

  /** Moves the current thread to the copy of its next instruction. False if it has to be stepped. */
  send(mayCall: boolean): boolean {
    const { arch, threads } = this.target;
    if (arch !== 'x64' && arch !== 'x86') return false;
    const { EFlags } = arch === 'x64' ? CONTEXT_X64 : CONTEXT_X86;
    const context = threads.context();
    const copy = this.copyOf(context.ip, arch);
    if (!copy || (copy.isCall && !mayCall) || EFlags.read(context.bytes) & EFLAGS.TRAP) return false;
    this.moveTo(copy.entry);
    return true;
  }

  private moveTo(ip: bigint): void {
    const { threads } = this.target;
    this.sent.add(threads.current.id);
    threads.setContext(threads.context().with({ ip }));
  }

  /** The current thread has faulted in this copy, which is not used again. It is moved to the copy's trap. */
  giveUp(copy: Copy): void {
    copy.hasFaulted = true;
    this.moveTo(copy.trap);
  }

  /** `undefined` for an address that is in no copy. */
  placeAt(process: number, address: bigint): (PlaceInCopy & { copy: Copy }) | undefined {
    for (const copy of this.copies) {
      const place = copy.process === process ? copy.places.find((candidate) => candidate.address === address) : undefined;
      if (place && this.isIntact(copy)) return { ...place, copy };
    }
    return undefined;
  }

  /** Moves the current thread out of a copy. Returns the address of the instruction, if it has yet to run that. */
  bringBack(): bigint | undefined {
    const { threads } = this.target;
    const { id, process } = threads.current;
    this.sent.delete(id);
    const context = this.copies.length > 0 ? attempt(() => threads.context()) : undefined;
    const place = context && this.placeAt(process.id, context.ip);
    if (!context || !place) return undefined;
    threads.setContext(context.with({ ip: place.original, sp: context.sp + BigInt(place.pushed) }));
    return place.hasRun ? undefined : place.original;
  }
}
