import { CONTEXT_XSTATE_BIT } from '../../analysis/formats/context';
import { Context, CONTEXTS } from '../../analysis/stack/context';
import { noSuchThread } from '../../common/errors/target';
import { layout, pointer32, u32, u64, type Field } from '../../common/layout';
import { attempt, textIn } from '../com/call';
import * as C from '../com/constants.generated';
import type { Memory } from './memory';
import type { TargetState } from './state';

export interface ThreadRef {
  /** The system's id; in a kernel, the processor's number from 1. */
  id: number;
  /** The engine's. */
  index: number;
  process: { id: number; index: number };
}

interface ThreadsNeeds extends TargetState {
  readonly memory: Memory;
  /** A thread of this process has become the current one. */
  entered(process: number | undefined): void;
}

/** The start of a TEB. In the 64-bit one of a WOW64 thread, ExceptionList points at the 32-bit one. */
const NT_TIB32 = layout(0x1c, { StackBase: pointer32(4), Self: pointer32(0x18) });
const NT_TIB64 = layout(0x38, { ExceptionList: u64(0), StackBase: u64(8) });
const TEB32 = layout(0x38, { LastErrorValue: u32(0x34) });
const TEB64 = layout(0x6c, { LastErrorValue: u32(0x68) });
/** As on x64. A small kernel dump does not say where the stack ends, and it cannot be further than this. */
const KERNEL_STACK_SIZE = 0x6000n;
/** Stacks are 1 MB by default. An end that is 256 MB away belongs to something else, as on a fiber or in a damaged TEB. */
const LARGEST_STACK = 1n << 28n;

/** For the engine's calls that fill two arrays: its own indexes, and the system's ids. */
function idPairs(count: number, fill: (indexes: Buffer, ids: Buffer) => unknown): { id: number; index: number }[] {
  const indexes = new Uint32Array(count);
  const ids = new Uint32Array(count);
  if (count === 0 || attempt(() => fill(Buffer.from(indexes.buffer), Buffer.from(ids.buffer))) === undefined) return [];
  return Array.from(ids, (id, at) => ({ id, index: indexes[at]! }));
}

export class Threads {
  /** The one that the last stop is about, and that operations mean when they name none. */
  focus?: number;
  /** The engine's index of the one processor that a small kernel dump holds, when it lists others too. */
  sole?: number;
  /** Names that a program announced by raising an exception. */
  readonly announcedNames = new Map<number, string>();

  constructor(private readonly target: ThreadsNeeds) {}

  get processes(): ThreadRef['process'][] {
    const { system } = this.target.engine;
    const count = attempt(() => system.GetNumberProcesses()) ?? 0;
    return idPairs(count, (indexes, ids) => system.GetProcessIdsByIndex(0, count, indexes, ids));
  }

  /** Those of the engine's current process. */
  private threadsIn(process: ThreadRef['process']): ThreadRef[] {
    const { system } = this.target.engine;
    const count = attempt(() => system.GetNumberThreads()) ?? 0;
    const threads = idPairs(count, (indexes, ids) => system.GetThreadIdsByIndex(0, count, indexes, ids));
    return threads.map((thread) => ({ ...thread, process }));
  }

  private list(): ThreadRef[] {
    const { system } = this.target.engine;
    const { processes } = this;
    if (processes.length <= 1) return processes.flatMap((process) => this.threadsIn(process));
    const current = attempt(() => system.GetCurrentThreadId());
    const threads = processes.flatMap((process) => {
      system.SetCurrentProcessId(process.index);
      return this.threadsIn(process);
    });
    if (current !== undefined) attempt(() => system.SetCurrentThreadId(current));
    return threads;
  }

  get all(): ThreadRef[] {
    return this.target.whileStopped('threads', () => this.list().filter(({ index }) => this.sole === undefined || index === this.sole));
  }

  /** Nothing says whether a kernel dump holds the other processors, except that the engine refuses to switch to one. */
  dropAbsentProcessors(): void {
    const { system } = this.target.engine;
    const { index } = this.current;
    const other = this.all.find((thread) => thread.index !== index);
    if (!other) return;
    const switched = attempt(() => system.SetCurrentThreadId(other.index)) !== undefined;
    if (switched) system.SetCurrentThreadId(index);
    else this.sole = index;
    this.target.changed();
  }

  get current(): ThreadRef {
    const index = this.target.engine.system.GetCurrentThreadId();
    return this.all.find((thread) => thread.index === index) ?? { id: 0, index, process: { id: 0, index: 0 } };
  }

  /** Makes a thread the engine's current one. `id` is the system's, or else the engine's index. */
  select(id?: number): void {
    const { system } = this.target.engine;
    const wanted = id ?? this.focus;
    const thread = this.all.find((candidate) => candidate.id === wanted) ?? this.all.find((candidate) => candidate.index === id);
    if (!thread && id !== undefined) throw noSuchThread(id);
    if (thread && attempt(() => system.GetCurrentThreadId()) !== thread.index) system.SetCurrentThreadId(thread.index);
    this.target.entered(thread?.process.id);
  }

  /** What SetThreadDescription gave a live thread. */
  private description(index: number): string {
    const { advanced } = this.target.engine;
    const text = Buffer.alloc(1024);
    attempt(() => advanced.GetSystemObjectInformation(C.DEBUG_SYSOBJINFO_THREAD_NAME_WIDE, 0n, index, text, text.length));
    return textIn(text);
  }

  name({ id, index }: ThreadRef): string | undefined {
    const { isKernel, minidump } = this.target;
    if (isKernel) return `Processor ${index}`;
    const described = minidump ? minidump.threadNames.get(id) : this.description(index);
    return described || this.announcedNames.get(id);
  }

  /** The current thread's own registers. */
  context(): Context {
    const { arch, engine } = this.target;
    const { size, ContextFlags } = CONTEXTS[arch];
    const bytes = Buffer.alloc(size);
    engine.advanced.GetThreadContext(bytes, bytes.length);
    // The engine announces extended state that it has not written. Given such a context back, it leaves the vector registers unchanged.
    if (arch === 'x64' || arch === 'x86') ContextFlags.write(bytes, (ContextFlags.read(bytes) & ~CONTEXT_XSTATE_BIT) >>> 0);
    return new Context(arch, bytes);
  }

  setContext({ bytes }: Context): void {
    this.target.changed();
    this.target.engine.advanced.SetThreadContext(bytes, bytes.length);
  }

  private field(structure: bigint, { offset }: Field<bigint>): bigint | undefined {
    return this.target.memory.pointer(structure + BigInt(offset));
  }

  /** The current thread's TEB; in a WOW64 process, the 32-bit one. */
  teb(): bigint | undefined {
    const { engine, memory, narrow } = this.target;
    const teb = attempt(() => memory.fromEngine(engine.system.GetCurrentThreadTeb()));
    if (!teb || memory.pointerSize === 8 || narrow) return teb;
    const is32Bit = this.field(teb, NT_TIB32.Self) === teb;
    return is32Bit ? teb : (this.field(teb, NT_TIB64.ExceptionList) ?? teb);
  }

  /** Of what GetLastError would return on the current thread. */
  lastErrorAddress(): bigint | undefined {
    const teb = this.teb();
    const { LastErrorValue } = this.target.memory.pointerSize === 8 ? TEB64 : TEB32;
    return teb ? teb + BigInt(LastErrorValue.offset) : undefined;
  }

  /** Where the current thread's stack ends, if that is known. */
  stackEnd(sp: bigint): bigint | undefined {
    const { memory, minidump, isKernel } = this.target;
    if (isKernel) return sp + KERNEL_STACK_SIZE;
    const { id } = this.current;
    const inTeb = this.target.whileStopped(`stack base ${id}`, () => {
      const teb = this.teb();
      return teb && this.field(teb, (memory.pointerSize === 8 ? NT_TIB64 : NT_TIB32).StackBase);
    });
    const recorded = minidump?.stacks.get(id)?.end;
    const candidates = [inTeb, recorded && memory.fromEngine(recorded)];
    return candidates.find((end) => end !== undefined && end > sp && end - sp < LARGEST_STACK);
  }
}
