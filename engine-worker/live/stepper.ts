// Steps, as plans that the runner carries out. A line is run at full speed to breakpoints at its exits, so a loop on one
// line costs one stop; and since the plan is ours, it survives a false condition or a break-in on the way.
import type { Step } from '../../analysis/code/decode';
import type { Context } from '../../analysis/stack/context';
import { isOwnCode, placeOf, type Place } from '../target/places';
import { engineWalk, functionAt } from '../target/stack-world';
import type { Target } from '../target/target';
import { placesAt } from './inline-frames';
import { afterPrologue, stepAt } from './locations';

/** One instruction, or a run until the thread is at one of the addresses and `accept` agrees. */
export type Move = 'single' | { to: bigint[]; accept?(): boolean };

/** Ends with the number of inline frames to hide at the place where it stops. */
export type Plan = Generator<Move, number>;

const LONGEST_REGION = 400;
const MOST_THUNKS = 4;
/** Stepping through library code to a callback of the user's gives up after this many calls. */
const MOST_LIBRARY_CALLS = 200;

export class Stepper {
  private libraryCalls = 0;

  constructor(
    private readonly target: Target,
    private readonly justMyCode: boolean,
  ) {}

  private get now(): Context {
    return this.target.whileStopped(`context ${this.target.engine.system.GetCurrentThreadId()}`, () => this.target.threads.context());
  }

  private stopsIn(address: bigint, place: Place | undefined): boolean {
    return place !== undefined && (this.justMyCode ? isOwnCode(this.target, address, place) : place.file !== undefined);
  }

  /** Tells one activation of a function from a recursive one: its caller's stack pointer. */
  private frameEnd(): bigint {
    const { now, target } = this;
    const known = target.stacks.found().find(({ physical }) => physical.context.sp > now.sp);
    if (known?.physical.trust === 'unwind') return known.physical.context.sp;
    return (
      engineWalk(target, now, target.stacks.levelsAt(now.ip, now).length + 1).find(({ context }) => context.sp > now.sp)?.context.sp ??
      now.sp
    );
  }

  private backTo(address: bigint, sp: bigint): Move {
    return { to: [address], accept: () => this.now.sp >= sp };
  }

  /** Runs on within the function while `inside` holds, as far as a call to step into, a return or an unknown jump. */
  private *run(inside: (address: bigint) => boolean, calls: boolean): Generator<Move, void> {
    const { target } = this;
    const start = this.now.ip;
    const extent = functionAt(target, start);
    const [seen, exits, open] = [new Set<bigint>(), [] as bigint[], [start]];
    let mayRecurse = false;
    for (let address; (address = open.pop()) !== undefined;) {
      if (seen.has(address)) continue;
      seen.add(address);
      const step = stepAt(target, address);
      if (address !== start && (!step || seen.size > LONGEST_REGION || !inside(address) || this.needsSingle(step, calls, extent)))
        exits.push(address);
      else if (step)
        open.push(...(step.flow === 'jump' ? [step.target!] : step.flow === 'branch' ? [step.target!, step.next] : [step.next]));
      mayRecurse ||= step?.flow === 'call';
    }
    const { sp } = this.now;
    const end = mayRecurse ? this.frameEnd() : undefined;
    yield { to: exits, accept: () => end === undefined || this.now.sp >= sp || this.frameEnd() >= end };
  }

  private needsSingle(step: Step, calls: boolean, extent = functionAt(this.target, step.address)): boolean {
    const leaves =
      step.target === undefined ||
      (extent !== undefined && (step.target < extent.start || step.target >= extent.start + BigInt(extent.size)));
    return step.flow === 'return' || (step.flow === 'call' && calls) || (step.flow === 'jump' && leaves);
  }

  /** At a function's start: follows thunks, and says whether this has led to code to stop in. */
  private *enter(always = false): Generator<Move, boolean> {
    const { target } = this;
    for (let count = 0; count < MOST_THUNKS && !placeOf(target, this.now.ip).file && stepAt(target, this.now.ip)?.flow === 'jump'; count++)
      yield 'single';
    const { ip } = this.now;
    const place = placesAt(target, ip, this.now)[0];
    if (always || this.stopsIn(ip, place)) {
      if (afterPrologue(target, ip) !== ip) yield { to: [afterPrologue(target, ip)] };
      return true;
    }
    // Library code with source, such as std::function or std::sort, may call the user's.
    while (place?.file && this.libraryCalls < MOST_LIBRARY_CALLS) {
      const step = stepAt(target, this.now.ip);
      if (!step || step.flow === 'return') break;
      if (!this.needsSingle(step, true)) yield* this.run(() => true, true);
      else if (step.flow === 'call' ? yield* this.call(step) : (yield 'single', false)) return true;
      this.libraryCalls++;
    }
    return false;
  }

  private *call({ next }: Step, always = false): Generator<Move, boolean> {
    const { sp } = this.now;
    yield 'single';
    if (yield* this.enter(always)) return true;
    yield this.backTo(next, sp);
    return false;
  }

  /** How many inline frames lie above the given depth, or above the innermost one that is worth stopping in. */
  private hiddenAbove(depth: number): number {
    const places = placesAt(this.target, this.now.ip, this.now);
    const visible = places.slice(0, depth).findLastIndex((place) => this.stopsIn(this.now.ip, place)) + 1;
    return places.length - Math.max(1, visible);
  }

  /** To the nearest caller that is worth stopping in, or with `any` to the nearest of all. */
  private *toCaller(any: boolean): Plan {
    const { stacks } = this.target;
    const frames = stacks.take(200);
    const callers = frames.filter(({ physical }) => physical !== frames[0]!.physical);
    const caller = callers.find((frame) => this.stopsIn(frame.site, stacks.place(frame))) ?? (any ? callers[0] : undefined);
    // With nothing of the user's to return to, the program just runs on.
    yield caller ? this.backTo(caller.physical.context.ip, caller.physical.context.sp) : { to: [] };
    return this.afterReturn();
  }

  private afterReturn(): number {
    return this.hiddenAbove(placesAt(this.target, this.now.ip - 1n, this.now).length);
  }

  *instruction(over: boolean): Plan {
    const step = stepAt(this.target, this.now.ip);
    yield over && step && (step.flow === 'call' || step.repeats) ? this.backTo(step.next, this.now.sp) : 'single';
    return 0;
  }

  *out(hidden: number): Plan {
    const origin = placesAt(this.target, this.now.ip, this.now);
    const depth = origin.length - hidden;
    if (depth === 1) return yield* this.toCaller(true);
    return yield* this.through(
      (address) =>
        origin.slice(0, depth).every((place, level) => {
          const other = placesAt(this.target, address, this.now)[level];
          return other?.function === place.function && (level === depth - 1 || other?.line === place.line);
        }),
      depth - 1,
      false,
    );
  }

  /** `chosen` is the one call instruction to step into. */
  *line(into: boolean, hidden: number, chosen?: bigint): Plan {
    const { target } = this;
    const origin = placesAt(target, this.now.ip, this.now);
    const depth = origin.length - hidden;
    if (!origin[depth - 1]?.file) {
      const hasOwnCaller = target.stacks.take(200).some((frame) => this.stopsIn(frame.site, target.stacks.place(frame)));
      return yield* hasOwnCaller ? this.toCaller(true) : this.instruction(!into);
    }
    const sameLine = (places: Place[]): boolean =>
      origin
        .slice(0, depth)
        .every((place, level) => places[level]?.function === place.function && (places[level]?.line ?? place.line) === place.line);
    const inlinedAt = (address: bigint, places: Place[]): number =>
      into && chosen === undefined ? places.findIndex((place, level) => level >= depth && this.stopsIn(address, place)) : -1;
    // The call may be inlined right here, with no instruction to run.
    if (inlinedAt(this.now.ip, origin) >= 0) return origin.length - inlinedAt(this.now.ip, origin) - 1;
    const inside = (address: bigint): boolean => {
      const places = placesAt(target, address, this.now);
      return places.at(-1)?.line === undefined || (sameLine(places) && inlinedAt(address, places) < 0);
    };
    const hide = yield* this.through(inside, depth, into, chosen);
    const places = placesAt(target, this.now.ip, this.now);
    return sameLine(places) && inlinedAt(this.now.ip, places) >= 0 ? places.length - inlinedAt(this.now.ip, places) - 1 : hide;
  }

  private *through(inside: (address: bigint) => boolean, depth: number, into: boolean, chosen?: bigint): Plan {
    const { target } = this;
    const home = functionAt(target, this.now.ip)?.start;
    do {
      const step = stepAt(target, this.now.ip);
      if (step && !this.needsSingle(step, into)) yield* this.run(inside, into);
      else if (step?.flow === 'call' && chosen !== undefined && chosen !== step.address) yield this.backTo(step.next, this.now.sp);
      else if (step?.flow === 'call') {
        if (yield* this.call(step, chosen !== undefined)) return this.hiddenAbove(1);
      } else {
        yield 'single';
        const { ip } = this.now;
        if (step?.flow === 'return')
          return placesAt(target, ip - 1n, this.now).some((place) => this.stopsIn(ip, place))
            ? this.afterReturn()
            : yield* this.toCaller(false);
        // A jump to another function is a call that will return to our caller.
        if (functionAt(target, ip)?.start !== home)
          return into && (yield* this.enter()) ? this.hiddenAbove(1) : yield* this.toCaller(false);
      }
    } while (inside(this.now.ip));
    return this.hiddenAbove(depth);
  }
}
