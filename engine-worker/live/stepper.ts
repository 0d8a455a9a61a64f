// Steps, as plans that the runner carries out. A line is run at full speed to breakpoints at its exits, so a loop on one
// line costs one stop; and since the plan is ours, it survives a false condition or a break-in on the way.
//
// With inlining, an address lies in several functions. A `depth` counts them from the containing one, which is 1.
import type { Step } from '../../analysis/code/decode';
import { placeOf, type Place } from '../target/places';
import { functionAt } from '../target/reader';
import type { Target } from '../target/target';
import { MOST_THUNKS } from './callees';
import { integerResult } from './calling-convention';
import { afterPrologue, stepAt } from './locations';
import { ReturnRecorder } from './return-recorder';
import type { SteppingThread } from './stepping-thread';
import { callerOfCatchCallback, isInFunclet } from './unwinding';

/** One instruction, or a run until the thread is at one of the addresses and `accept` agrees. */
export type Move = 'single' | { to: bigint[]; accept?(): boolean };

/** Ends with the number of inline frames to hide at the place where it stops. */
export type Plan = Generator<Move, number>;

/** The addresses that a step runs through without stopping. */
type Range = (address: bigint) => boolean;

/** Judged: it bounds the decoding before a move, and covers most lines whole. A longer range is run in several moves. */
const LONGEST_RUN = 400;
/** Judged: stepping through library code to a callback of the user's gives up after this many moves. */
const MOST_LIBRARY_MOVES = 200;
/** Judged: how far down the stack a caller of the user's own is looked for. */
const MOST_CALLERS = 200;

function successorsOf(step: Step): bigint[] {
  if (step.flow === 'jump') return [step.target!];
  return step.flow === 'branch' ? [step.target!, step.next] : [step.next];
}

export class Stepper {
  readonly returns: ReturnRecorder;
  private libraryMoves = 0;

  constructor(
    private readonly target: Target,
    readonly thread: SteppingThread,
  ) {
    this.returns = new ReturnRecorder(target);
  }

  /** To a return address, in the frame that `sp` belongs to and not in a recursive one. */
  private backTo(address: bigint, sp: bigint): Move {
    return { to: [address], accept: () => this.thread.now.sp >= sp };
  }

  /** Whether a run has to stop before this instruction: a return, a jump out of the function, or a call to step into. */
  private needsSingleStep(step: Step, intoCalls: boolean, extent = functionAt(this.target, step.address)): boolean {
    if (step.flow === 'return') return true;
    if (step.flow === 'call') return intoCalls;
    if (step.flow !== 'jump') return false;
    if (step.target === undefined) return true;
    return extent !== undefined && (step.target < extent.start || step.target >= extent.start + BigInt(extent.size));
  }

  /** Follows every path from here, and runs to the first instruction on one that is outside the range or needs a single step. */
  private *runWithin(range: Range, intoCalls: boolean, recordsReturns = true): Generator<Move, void> {
    const { ip: start, sp } = this.thread.now;
    const extent = functionAt(this.target, start);
    const seen = new Set<bigint>();
    const exits: bigint[] = [];
    const pending = [start];
    const steps: Step[] = [];
    let mayRecurse = false;
    while (pending.length > 0) {
      const address = pending.pop()!;
      if (seen.has(address)) continue;
      seen.add(address);
      const step = stepAt(this.target, address);
      const isExit =
        address !== start && (!step || seen.size > LONGEST_RUN || !range(address) || this.needsSingleStep(step, intoCalls, extent));
      if (isExit) exits.push(address);
      else if (step) {
        steps.push(step);
        pending.push(...successorsOf(step));
      }
      if (step?.flow === 'call') mayRecurse = true;
    }
    const end = mayRecurse ? this.thread.frameEnd() : undefined;
    const accept = (): boolean => end === undefined || this.thread.now.sp >= sp || this.thread.frameEnd() >= end;
    this.returns.watch(recordsReturns ? steps : [], this.thread.now);
    do {
      yield { to: [...exits, ...this.returns.addresses], accept };
      this.returns.observe(this.thread.now);
    } while (!exits.includes(this.thread.now.ip));
  }

  private isAtThunk(): boolean {
    const { ip } = this.thread.now;
    return !placeOf(this.target, ip).file && stepAt(this.target, ip)?.flow === 'jump';
  }

  /** Library code with source, such as std::function or std::sort, may call the user's. True when it has. */
  private *findCallback(): Generator<Move, boolean> {
    for (; this.libraryMoves < MOST_LIBRARY_MOVES; this.libraryMoves++) {
      const step = stepAt(this.target, this.thread.now.ip);
      if (!step || step.flow === 'return') break;
      if (!this.needsSingleStep(step, true)) yield* this.runWithin(() => true, true, false);
      else if (step.flow !== 'call') yield 'single';
      else if (yield* this.enterCall(step)) return true;
    }
    return false;
  }

  /** At a function's start: follows thunks, and says whether this has led to code to stop in. With `always`, any code is. */
  private *enterFunction(always = false): Generator<Move, boolean> {
    for (let count = 0; count < MOST_THUNKS && this.isAtThunk(); count++) yield 'single';
    const { ip } = this.thread.now;
    const [place] = this.thread.placesAt(ip);
    if (always || this.thread.isWorthStopping(ip, place)) {
      const body = afterPrologue(this.target, ip);
      if (body !== ip) yield { to: [body] };
      this.returns.discard();
      return true;
    }
    return place?.file ? yield* this.findCallback() : false;
  }

  /** At a call instruction. False when the callee had nothing to stop in, and has returned. */
  private *enterCall({ next }: Step, always = false): Generator<Move, boolean> {
    const { sp } = this.thread.now;
    yield 'single';
    if (yield* this.enterFunction(always)) return true;
    yield this.backTo(next, sp);
    return false;
  }

  /** To the nearest caller that is worth stopping in. If there is none, `orNearest` goes to the direct caller; else the program runs on. */
  *toCaller({ orNearest }: { orNearest: boolean }): Plan {
    const frames = this.target.stacks.take(MOST_CALLERS);
    const callers = frames.filter(({ physical }) => physical !== frames[0]!.physical);
    const caller = callers.find((frame) => this.thread.isFrameWorthStopping(frame)) ?? (orNearest ? callers[0] : undefined);
    const callee = frames.findLast(({ physical }) => caller && physical.context.sp < caller.physical.context.sp);
    const returning = callee && caller?.physical.trust === 'unwind' ? functionAt(this.target, callee.site)?.start : undefined;
    yield caller ? this.backTo(caller.physical.context.ip, caller.physical.context.sp) : { to: [] };
    this.returns.record(returning, this.thread.now);
    return this.thread.hiddenAfterReturn();
  }

  /** The thread has just run the return instruction of the function that starts at `from`. */
  private *afterReturn(from: bigint | undefined): Plan {
    this.returns.discard();
    this.returns.record(from, this.thread.now);
    if (this.thread.isWorthStoppingAt(this.thread.now.ip - 1n)) return this.thread.hiddenAfterReturn();
    return yield* this.toCaller({ orNearest: false });
  }

  /** A funclet has just returned to the runtime. True once the thread has gone on in its function, as it does after a catch block. */
  private *continueAfterCatch(): Generator<Move, boolean> {
    const system = this.thread.isWorthStoppingAt(this.thread.now.ip - 1n) ? undefined : callerOfCatchCallback(this.target);
    if (!system) return false;
    yield this.backTo(system.ip, system.sp);
    const continuation = integerResult(this.thread.now);
    if (!functionAt(this.target, continuation)) return false;
    yield { to: [continuation] };
    return true;
  }

  /** The thread has just jumped to another function, which will return to our caller. */
  private *afterTailCall(into: boolean): Plan {
    if (into && (yield* this.enterFunction())) return this.thread.hiddenAbove(1);
    return yield* this.toCaller({ orNearest: false });
  }

  /** Until the thread has left the range, where it is shown at `depth`; or has entered a call, or left the function. */
  private *leaveRange(range: Range, depth: number, into: boolean, chosenCall?: bigint): Plan {
    const { target } = this;
    let home = functionAt(target, this.thread.now.ip)?.start;
    do {
      const step = stepAt(target, this.thread.now.ip);
      if (step && !this.needsSingleStep(step, into)) {
        yield* this.runWithin(range, into);
      } else if (step?.flow === 'call') {
        const returned = this.returns.expect(step, this.thread.now);
        if (chosenCall !== undefined && chosenCall !== step.address) yield this.backTo(step.next, this.thread.now.sp);
        else if (yield* this.enterCall(step, chosenCall !== undefined)) return this.thread.hiddenAbove(1);
        returned(this.thread.now);
      } else if (step?.flow === 'return') {
        const isFunclet = isInFunclet(target, step.address);
        yield 'single';
        if (!isFunclet || !(yield* this.continueAfterCatch())) return yield* this.afterReturn(isFunclet ? undefined : home);
        home = functionAt(target, this.thread.now.ip)?.start;
      } else {
        yield 'single';
        if (functionAt(target, this.thread.now.ip)?.start !== home) return yield* this.afterTailCall(into);
      }
    } while (range(this.thread.now.ip));
    return this.thread.hiddenAbove(depth);
  }

  *instruction(over: boolean): Plan {
    const step = stepAt(this.target, this.thread.now.ip);
    const runsOver = over && step !== undefined && (step.flow === 'call' || step.repeats);
    yield runsOver ? this.backTo(step.next, this.thread.now.sp) : 'single';
    return 0;
  }

  /** `hidden` is the number of inline frames that the user does not see at present. */
  *out(hidden: number): Plan {
    const origin = this.thread.placesAt(this.thread.now.ip);
    const depth = origin.length - hidden;
    if (depth === 1 && isInFunclet(this.target, this.thread.now.ip)) {
      // The stack shows its function at the call that threw, which will never return.
      return yield* this.leaveRange(() => true, 1, false);
    }
    if (depth === 1) return yield* this.toCaller({ orNearest: true });
    // An inlined call is known by its function, and by the lines of the calls that lead to it.
    const inThisCall = (address: bigint): boolean => {
      const places = this.thread.placesAt(address);
      return origin
        .slice(0, depth)
        .every((place, level) => places[level]?.function === place.function && (level === depth - 1 || places[level]?.line === place.line));
    };
    return yield* this.leaveRange(inThisCall, depth - 1, false);
  }

  private *withoutSource(into: boolean): Plan {
    const hasOwnCaller = this.target.stacks.take(MOST_CALLERS).some((frame) => this.thread.isFrameWorthStopping(frame));
    return yield* hasOwnCaller ? this.toCaller({ orNearest: true }) : this.instruction(!into);
  }

  /** `chosenCall` is the one call instruction to step into. */
  *line(into: boolean, hidden: number, chosenCall?: bigint): Plan {
    const origin = this.thread.placesAt(this.thread.now.ip);
    const depth = origin.length - hidden;
    if (!origin[depth - 1]?.file) return yield* this.withoutSource(into);

    const isOnLine = (places: Place[]): boolean =>
      origin
        .slice(0, depth)
        .every((place, level) => places[level]?.function === place.function && (places[level]?.line ?? place.line) === place.line);
    /** If an inlined call to step into lies at the address: how many frames to hide so that it is the top one. */
    const hiddenInInlinedCall = (address: bigint, places: Place[]): number | undefined => {
      if (!into || chosenCall !== undefined) return undefined;
      const level = places.findIndex((place, index) => index >= depth && this.thread.isWorthStopping(address, place));
      return level < 0 ? undefined : places.length - level - 1;
    };
    const restOfLine = (address: bigint): boolean => {
      const places = this.thread.placesAt(address);
      // Code that the compiler has added belongs to no line.
      if (places.at(-1)?.line === undefined) return true;
      return isOnLine(places) && hiddenInInlinedCall(address, places) === undefined;
    };

    // The call may be inlined right here, with no instruction to run.
    const atOnce = hiddenInInlinedCall(this.thread.now.ip, origin);
    if (atOnce !== undefined) return atOnce;
    const hiddenOutside = yield* this.leaveRange(restOfLine, depth, into, chosenCall);
    const places = this.thread.placesAt(this.thread.now.ip);
    return isOnLine(places) ? (hiddenInInlinedCall(this.thread.now.ip, places) ?? hiddenOutside) : hiddenOutside;
  }
}
