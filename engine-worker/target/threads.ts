import { Context, LAYOUTS } from '../../analysis/stack/context';
import { noSuchThread } from '../../common/errors/target';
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

function idPairs(count: number, fill: (indexes: Buffer, ids: Buffer) => unknown): { id: number; index: number }[] {
  const [indexes, ids] = [Buffer.alloc(count * 4), Buffer.alloc(count * 4)];
  if (count === 0 || attempt(() => fill(indexes, ids)) === undefined) return [];
  return Array.from({ length: count }, (_, at) => ({ id: ids.readUInt32LE(at * 4), index: indexes.readUInt32LE(at * 4) }));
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

  get all(): ThreadRef[] {
    return this.target.whileStopped('threads', () => {
      const { system } = this.target.engine;
      const { processes } = this;
      const before = attempt(() => system.GetCurrentThreadId());
      const threads = processes.flatMap((process) => {
        if (processes.length > 1) system.SetCurrentProcessId(process.index);
        const count = attempt(() => system.GetNumberThreads()) ?? 0;
        return idPairs(count, (indexes, ids) => system.GetThreadIdsByIndex(0, count, indexes, ids)).map((thread) => ({
          ...thread,
          process,
        }));
      });
      if (processes.length > 1 && before !== undefined) attempt(() => system.SetCurrentThreadId(before));
      return this.sole === undefined ? threads : threads.filter(({ index }) => index === this.sole);
    });
  }

  /** Nothing says whether a kernel dump holds the other processors, except that the engine refuses to switch to one. */
  dropAbsentProcessors(): void {
    const { system } = this.target.engine;
    const { index } = this.current;
    const other = this.all.find((thread) => thread.index !== index);
    if (other && attempt(() => system.SetCurrentThreadId(other.index)) === undefined) this.sole = index;
    else if (other) system.SetCurrentThreadId(index);
    this.target.changed();
  }

  get current(): ThreadRef {
    const index = this.target.engine.system.GetCurrentThreadId();
    return this.all.find((thread) => thread.index === index) ?? { id: 0, index, process: { id: 0, index: 0 } };
  }

  /** Makes a thread the engine's current one. */
  select(id?: number): void {
    const { system } = this.target.engine;
    const wanted = id ?? this.focus;
    const thread = this.all.find((candidate) => candidate.id === wanted) ?? this.all.find((candidate) => candidate.index === id);
    if (!thread && id !== undefined) throw noSuchThread(id);
    if (thread && attempt(() => system.GetCurrentThreadId()) !== thread.index) system.SetCurrentThreadId(thread.index);
    this.target.entered(thread?.process.id);
  }

  name({ id, index }: ThreadRef): string | undefined {
    if (this.target.isKernel) return `Processor ${index}`;
    const text = Buffer.alloc(1024);
    if (!this.target.minidump)
      attempt(() =>
        this.target.engine.advanced.GetSystemObjectInformation(C.DEBUG_SYSOBJINFO_THREAD_NAME_WIDE, 0n, index, text, text.length),
      );
    return textIn(text) || this.target.minidump?.threadNames.get(id) || this.announcedNames.get(id);
  }

  /** The current thread's own registers. */
  context(): Context {
    const bytes = Buffer.alloc(LAYOUTS[this.target.arch].size);
    this.target.engine.advanced.GetThreadContext(bytes, bytes.length);
    return new Context(this.target.arch, bytes);
  }

  setContext({ bytes }: Context): void {
    this.target.changed();
    this.target.engine.advanced.SetThreadContext(bytes, bytes.length);
  }

  /** Where the current thread's stack ends, if that is known. */
  stackEnd(sp: bigint): bigint | undefined {
    const { engine, memory, minidump, isKernel, narrow } = this.target;
    if (isKernel) return sp + 0x6000n;
    let teb = attempt(() => memory.fromEngine(engine.system.GetCurrentThreadTeb()));
    // A 64-bit TEB's first field points at the 32-bit one.
    if (teb && memory.pointerSize === 4 && !narrow) teb = (memory.pointer(teb + 0x18n) === teb ? teb : memory.pointer(teb)) ?? teb;
    const recorded = minidump?.stacks.get(this.current.id)?.end;
    return (
      [teb && memory.pointer(teb + BigInt(memory.pointerSize)), recorded && memory.fromEngine(recorded)].find(
        (end) => end && end > sp && end - sp < 1n << 28n,
      ) || undefined
    );
  }
}
