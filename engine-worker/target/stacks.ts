import type { MixedFrame } from '../../analysis/dotnet/mixed-walk';
import type { Crash } from '../../analysis/facts/crash';
import type { UnityLog } from '../../analysis/formats/unity-log';
import type { Context } from '../../analysis/stack/context';
import { KnownRegisters, scrambled, type Unwinding } from '../../analysis/stack/known-registers';
import { farFrames, type FarFrames } from '../../analysis/stack/leaping-walk';
import { correctedWalk } from '../../analysis/stack/recorded';
import { StackSurvey } from '../../analysis/stack/scan/survey';
import { unityStack } from '../../analysis/stack/unity';
import { walkStack } from '../../analysis/stack/walk';
import type { PhysicalFrame } from '../../analysis/target-reader';
import { noSuchFrame } from '../../common/errors/target';
import type { ReportFrame } from '../../reports/schema';
import { attempt } from '../com/call';
import { link } from '../io/link';
import { clrOf, type ClrNeeds } from './clr/clr';
import { managedFrame, managedPlace, type ManagedPlace } from './clr/methods';
import { walkWithClr } from './clr/walk';
import { leavesFramePointerAlone, siteForVariables } from './compiled-code';
import { frameAt, placeOf, symPlacesAt, type Place } from './places';
import { functionAt, isJitCode, readerOf } from './reader';
import { DEBUG_STACK_FRAME_EX, engineWalk, isInlineRecord } from './unwinder';

export interface Frame {
  physical: MixedFrame;
  /** Inside the instruction that the frame is at: a return address already belongs to the next line. */
  site: bigint;
  /** The engine's inline frame context, where functions share the address. */
  level?: number;
  inline: boolean;
  /** It has called another function, so its registers are not the thread's. */
  isCaller: boolean;
  /** The engine's unwinder found it, not our recovery. */
  byEngine: boolean;
}

interface StacksNeeds extends ClrNeeds {
  readonly crash?: Crash;
  readonly unityLogs?: UnityLog[];
  /** How many inline frames at the top of a thread's stack are not shown. */
  hiddenFrames(thread: number): number;
}

/** A walk that goes on when more frames are asked for. */
interface Walk {
  found: Frame[];
  rest?: Generator<Frame, void>;
}

/** Each frame takes 1.5 KB. A 1 MB stack overflows after at most 65,536 on x64 and twice that on x86; a damaged one could go on for ever. */
export const DEEPEST_STACK = 150_000;
/** In frames. Under Wine a live one takes milliseconds to unwind, and a leap begins by unwinding 64. */
const FAR = 200;
/** Each round gets the walk past at least one more module. Few stacks cross more modules than this that lack their files. */
const MOST_FETCH_ROUNDS = 6;
/** A bug check lies a handful of frames above the trap that led to it. */
const DEEPEST_TRAP = 16;
/** Far more functions than compilers inline into each other. */
const DEEPEST_INLINING = 200;
/** A choice: how much of a stack is surveyed when its end is not known. */
const STACK_WITHOUT_END = 64n << 10n;

/** Every thread's stack, walked as far as it has been asked for. Triage, `backtrace` and the editor all read these. */
export class Stacks {
  /** The engine's scope may be another than the current thread's innermost frame. */
  scopeMoved = true;
  /** The frame that was last entered, and its registers. */
  scope?: { index: number; frame: Frame; registers: KnownRegisters };
  private readonly knownRegisters = new WeakMap<PhysicalFrame, KnownRegisters>();

  constructor(private readonly target: StacksNeeds) {}

  /** The inline frame contexts at an address, innermost first; the last is the containing function's. */
  levelsAt(site: bigint, near: Context): (number | undefined)[] {
    const { target } = this;
    return target.whileLoaded(`levels ${site}`, () => {
      const module = target.modules.at(site);
      if (!module || target.symbolFiles.load(module) !== 'pdb') return [...symPlacesAt(target, site).slice(0, -1).keys(), undefined];
      // Most addresses have no inline frames, and each further frame costs an unwind.
      for (let room = 2; ; room *= 8) {
        const records = engineWalk(target, near.with({ ip: site }), room).map(({ record }) => record);
        const outermost = records.findIndex((record) => !isInlineRecord(record));
        const levels = records.slice(0, outermost + 1).map((record) => DEBUG_STACK_FRAME_EX.InlineFrameContext.read(record));
        // The engine makes a frame with no name of an inlined function that has no code, such as Rust's `black_box`.
        if (outermost >= 0) return levels.filter((level, index) => index === outermost || placeOf(target, site, level).function);
        if (records.length < room || room > DEEPEST_INLINING) return [undefined];
      }
    });
  }

  private walkFrom(frame: PhysicalFrame, stackEnd?: bigint): Generator<PhysicalFrame, void> {
    const { sp } = frame.context;
    const findStackEnd = (): bigint | undefined => stackEnd ?? this.target.threads.stackEnd(sp);
    return walkStack(readerOf(this.target), frame, findStackEnd, (end) => this.survey(sp, end));
  }

  /** In a .NET process, the runtime lists its own frames, and ours are those between. */
  private mixedFrames(start: Context): Iterable<MixedFrame> | undefined {
    const clr = clrOf(this.target);
    if (!clr) return undefined;
    const stackEnd = this.target.threads.stackEnd(start.sp);
    return walkWithClr(clr, start, (from, end) => this.walkFrom(from, end ?? stackEnd));
  }

  private physicalFrames(start: Context): Iterable<PhysicalFrame> {
    const { unityLogs, threads } = this.target;
    const reader = readerOf(this.target);
    const recorded =
      this.ownCrash?.recorded ?? (unityLogs && unityStack(reader, unityLogs, { id: threads.current.id, crashed: false }, start));
    const top: PhysicalFrame = { context: start, trust: 'context' };
    return recorded ? correctedWalk(reader, (frame) => this.walkFrom(frame), top, recorded) : this.walkFrom(top);
  }

  /** Of every thread's stack in a minidump. Elsewhere that would take a change of thread for each, so it is of this one. */
  private survey(sp: bigint, end = sp + STACK_WITHOUT_END): StackSurvey {
    const { target } = this;
    const saved = [...(target.minidump?.stacks.values() ?? [])];
    const isSaved = saved.some((stack) => sp >= stack.start && sp < stack.end);
    return target.whileStopped(`survey ${isSaved || sp}`, () => new StackSurvey(readerOf(target), isSaved ? saved : [{ start: sp, end }]));
  }

  private *frames(walk: Iterable<MixedFrame>, hidden: number): Generator<Frame, void> {
    let isCaller = false;
    for (const physical of walk) {
      link.checkCancelled();
      // A software exception's context is at a return address too, but it lies in the system, which has no lines.
      const site = physical.trust === 'context' ? physical.context.ip : physical.context.ip - 1n;
      // Noted now, because a recovered frame gets a record too once the walk goes on from it.
      const byEngine = physical.record !== undefined;
      const levels = physical.method ? [undefined] : this.levelsAt(site, physical.context);
      const outermost = levels.length - 1;
      for (let index = isCaller ? 0 : Math.min(hidden, outermost); index <= outermost; index++) {
        yield { physical, site, level: levels[index], inline: index < outermost, isCaller, byEngine };
      }
      isCaller = true;
    }
  }

  /** The crash, if it was the current thread's and has registers. */
  private get ownCrash(): (Crash & { context: Context }) | undefined {
    const { crash, threads } = this.target;
    return crash?.context && crash.thread === threads.current.id ? { ...crash, context: crash.context } : undefined;
  }

  /** The current thread's registers; for the thread that crashed, those of the crash. */
  start(): Context {
    const crash = this.ownCrash;
    if (!crash) return this.target.threads.context();
    return crash.fromTrapFrame ? (this.unwoundTo(crash.context) ?? crash.context) : crash.context;
  }

  /** A trap frame lacks the registers that functions preserve. Unwinding to it from the bug check restores them. */
  private unwoundTo({ ip, sp }: Context): Context | undefined {
    const { target } = this;
    return target.whileStopped('trap', () => {
      const reader = readerOf(target);
      const own = attempt(() => target.threads.context());
      if (!own || target.arch === 'x86' || !reader.canUnwind(own.ip)) return undefined;
      return reader.unwind(own, DEEPEST_TRAP).find(({ context }) => context.ip === ip && context.sp === sp)?.context;
    });
  }

  private get walk(): Walk {
    const { target } = this;
    const { id } = target.threads.current;
    return target.whileStopped(`stack ${id}`, () => {
      const start = attempt(() => this.start());
      return { found: [], rest: start && this.frames(this.mixedFrames(start) ?? this.physicalFrames(start), target.hiddenFrames(id)) };
    });
  }

  /** The frames that have been walked already. */
  found(): Frame[] {
    return this.walk.found;
  }

  private walkTo(count: number): void {
    const { found, rest } = this.walk;
    try {
      while (found.length < Math.min(count, DEEPEST_STACK)) {
        const next = rest?.next().value;
        if (!next) break;
        found.push(next);
      }
    } catch (error) {
      // A generator that has thrown is finished, which would pass for the end of the stack.
      this.target.changed();
      throw error;
    }
  }

  /** The same as `take`, with no symbols fetched. */
  walked(count: number): Frame[] {
    this.walkTo(count);
    return this.found().slice(0, count);
  }

  /** The current thread's frames, each walked when it is asked for. */
  *inOrder(): Generator<Frame, void> {
    for (let index = 0; ; index++) {
      if (index >= this.found().length) this.walkTo(index + 1);
      const frame = this.found()[index];
      if (!frame) return;
      yield frame;
    }
  }

  /** The frames below a caller's, for a walk that has leapt there. They are not kept. */
  *callersOf(context: Context): Generator<Frame, void> {
    const walk = this.walkFrom({ context, trust: 'context' });
    for (const frame of this.frames(this.mixedFrames(context) ?? walk, 0)) if (frame.isCaller) yield frame;
  }

  /** The current thread's first `count` frames. */
  take(count: number): Frame[] {
    return this.fetchingSymbols(() => this.walked(count));
  }

  /** Symbols that arrive can show further modules, so it may take rounds. */
  fetchingSymbols(walk: () => Frame[]): Frame[] {
    const { modules, symbolFiles } = this.target;
    for (let round = 0; round < MOST_FETCH_ROUNDS; round++) {
      const frames = walk();
      const arrived = symbolFiles.fetch(frames.map(({ site }) => modules.at(site)));
      if (!arrived) return frames;
    }
    return walk();
  }

  /** At most `count` of the current thread's frames, from `start` on. A recursion on the way to a far one is leapt over. */
  range(start: number, count: number): FarFrames<Frame> {
    const { target } = this;
    if (start < this.found().length + FAR) {
      const all = this.take(start + count);
      return { before: all.slice(0, start), frames: all.slice(start), depth: all.length };
    }
    const key = `far frames ${target.threads.current.id} ${start} ${count}`;
    const get = (): FarFrames<Frame> => target.whileStopped(key, () => farFrames(readerOf(target), this, start, count));
    this.fetchingSymbols(() => [...get().before, ...get().frames]);
    return get();
  }

  /** That frame, last, after those that were unwound to get to it. */
  private pathTo(index: number): Frame[] {
    const { before, frames, depth } = this.range(index, 1);
    if (frames.length === 0) throw noSuchFrame(index, depth);
    return [...before, ...frames];
  }

  at(index = 0): Frame {
    return this.pathTo(index).at(-1)!;
  }

  managedPlace({ physical: { method }, site }: Frame): ManagedPlace | undefined {
    const clr = method && clrOf(this.target);
    return clr ? managedPlace(clr, method, site) : undefined;
  }

  /** In the system's code, or a language runtime's. */
  isSystem(frame: Frame): boolean {
    return (this.managedPlace(frame) ?? this.target.modules.at(frame.site))?.system ?? false;
  }

  place(frame: Frame): Place {
    const place = this.managedPlace(frame) ?? placeOf(this.target, frame.site, frame.level);
    return place.function ? place : (frame.physical.logged ?? place);
  }

  describe(frame: Frame): ReportFrame {
    const { target } = this;
    const { context, trust, logged } = frame.physical;
    const managed = this.managedPlace(frame);
    if (managed) return { ...managedFrame(context.ip, managed), trust };
    const isJit = logged ? !target.modules.at(frame.site) : isJitCode(target, frame.site);
    return { ...frameAt(target, context.ip, this.place(frame)), inline: frame.inline, trust, ...(isJit && { runtime: 'jit' }) };
  }

  private unwindingOf(callee: Frame, caller: Frame): Unwinding {
    const { target } = this;
    if (!caller.byEngine) {
      const calledNowhere = !callee.isCaller && !target.modules.at(callee.site) && !target.memory.isExecutable(callee.site);
      if (calledNowhere) return 'complete';
      return leavesFramePointerAlone(target, callee.site) ? 'recovered, same frame pointer' : 'recovered';
    }
    return target.arch !== 'x86' || functionAt(target, callee.site)?.savedRegisters === 0 ? 'complete' : 'x86';
  }

  private registersOf(frame: Frame, callee?: Frame): KnownRegisters {
    const { arch, isKernel } = this.target;
    if (!callee) {
      const isTrapFrame = this.ownCrash?.fromTrapFrame && frame.physical.context === this.ownCrash.context;
      return isTrapFrame ? KnownRegisters.ofTrapFrame(arch) : KnownRegisters.all(arch);
    }
    // Recovery has found the whole CONTEXT of an exception on the stack. In a kernel it may be a trap frame's three pointers alone.
    if (frame.physical.trust === 'context' && !frame.byEngine && !isKernel) return KnownRegisters.all(arch);
    const calleeRegisters = this.knownRegisters.get(callee.physical)!;
    return calleeRegisters.inCaller(callee.physical.context, frame.physical.context, this.unwindingOf(callee, frame));
  }

  /** Which registers hold the values of the last of these frames. Worked out only when asked for, so a plain walk does not pay for it. */
  registersAt(frames: Frame[]): KnownRegisters {
    for (const [index, frame] of frames.entries()) {
      if (!this.knownRegisters.has(frame.physical)) this.knownRegisters.set(frame.physical, this.registersOf(frame, frames[index - 1]));
    }
    return this.knownRegisters.get(frames.at(-1)!.physical)!;
  }

  private setScope({ physical, site, level }: Frame, context: Context, moveFramePointer = false): void {
    const { engine, memory } = this.target;
    physical.record ??= engineWalk(this.target, physical.context, this.levelsAt(site, physical.context).length).at(-1)?.record;
    const record = DEBUG_STACK_FRAME_EX.encode();
    physical.record?.copy(record);
    const { InstructionOffset, InlineFrameContext, FrameOffset } = DEBUG_STACK_FRAME_EX;
    InstructionOffset.write(record, memory.toEngine(site));
    // The engine's walk looked at the return address, where other functions may be inlined than at the call.
    if (level !== undefined) InlineFrameContext.write(record, level);
    if (moveFramePointer) FrameOffset.write(record, scrambled(FrameOffset.read(record)));
    this.scopeMoved = true;
    engine.symbols.SetScopeEx(memory.toEngine(site), record, context.bytes, context.bytes.length);
  }

  /** Points the engine's scope, which locals and expressions use, at a frame. */
  enter(index = 0): Frame {
    const { engine, isLive, isRemoteClient } = this.target;
    const path = this.pathTo(index);
    const listed = path.at(-1)!;
    const frame = listed.isCaller ? listed : { ...listed, site: siteForVariables(this.target, listed.site) };
    this.scope = { index, frame, registers: this.registersAt(path) };
    if (index === 0 && isLive && frame.site === listed.site && this.levelsAt(frame.site, frame.physical.context).length === 1) {
      // This is the engine's own scope after an event or a change of thread. It works that out only if needed, which spares a walk.
      if (this.scopeMoved) engine.symbols.ResetScope();
      this.scopeMoved = isRemoteClient;
    } else {
      this.setScope(frame, frame.physical.context);
    }
    return listed;
  }

  /** As `enter`, for callers that also serve a target with no stack, such as an image. */
  enterIfAny(index?: number): void {
    this.scope = undefined;
    if (!this.target.isImage && (index || this.take(1).length)) this.enter(index);
  }

  /**
   * Runs `read` with other values in the registers that the entered frame does not know; or not at all, if it knows them all.
   * The engine does not say which registers an address was computed from, but one that comes out differently here is worthless.
   */
  withLostRegistersScrambled<T>(read: () => T): T | undefined {
    if (!this.scope || this.scope.registers.areAll) return undefined;
    const { frame, registers } = this.scope;
    // On x86 the engine takes the frame pointer from the frame's record, not from ebp.
    this.setScope(frame, registers.scramble(frame.physical.context), this.target.arch === 'x86' && !registers.hasFramePointer);
    try {
      return read();
    } finally {
      this.setScope(frame, frame.physical.context);
    }
  }
}
