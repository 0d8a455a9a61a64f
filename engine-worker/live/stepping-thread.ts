// Where the thread that is being stepped stands, and whether the user would want it to stop there.
import type { Context } from '../../analysis/stack/context';
import { isOwnCode, type Place } from '../target/places';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';
import { engineWalk } from '../target/unwinder';
import { placesAt } from './inline-frames';
import { isInFunclet } from './unwinding';

export class SteppingThread {
  constructor(
    private readonly target: Target,
    private readonly justMyCode: boolean,
  ) {}

  /** The thread's registers, which are others after each `yield`. */
  get now(): Context {
    return this.target.whileStopped(`context ${this.target.engine.system.GetCurrentThreadId()}`, () => this.target.threads.context());
  }

  placesAt(address: bigint): Place[] {
    return placesAt(this.target, address, this.now);
  }

  isWorthStopping(address: bigint, place: Place | undefined): boolean {
    if (!place) return false;
    return this.justMyCode ? isOwnCode(this.target, address, place) : place.file !== undefined;
  }

  isWorthStoppingAt(address: bigint): boolean {
    return this.placesAt(address).some((place) => this.isWorthStopping(address, place));
  }

  isFrameWorthStopping(frame: Frame): boolean {
    return this.isWorthStopping(frame.site, this.target.stacks.place(frame));
  }

  /** The caller's stack pointer, which tells one activation of a function from a recursive one. */
  frameEnd(): bigint {
    const { now, target } = this;
    const known = target.stacks.found().find(({ physical }) => physical.context.sp > now.sp);
    if (known?.physical.trust === 'unwind') return known.physical.context.sp;
    return this.endOfFrame(now);
  }

  /** The same for any frame's registers. */
  endOfFrame(frame: Context): bigint {
    const walked = engineWalk(this.target, frame, this.target.stacks.levelsAt(frame.ip, frame).length + 1);
    return walked.find(({ context }) => context.sp > frame.sp)?.context.sp ?? frame.sp;
  }

  /** An address in the youngest frame that the step may end in. */
  floor(out: boolean, hidden: number): bigint {
    const { ip, sp } = this.now;
    const leavesFrame = out && this.placesAt(ip).length - hidden === 1 && !isInFunclet(this.target, ip);
    return leavesFrame ? this.frameEnd() : sp;
  }

  /** How many inline frames lie above the given depth, or above the innermost one that is worth stopping in. */
  hiddenAbove(depth: number): number {
    const places = this.placesAt(this.now.ip);
    const visible = places.slice(0, depth).findLastIndex((place) => this.isWorthStopping(this.now.ip, place)) + 1;
    return places.length - Math.max(1, visible);
  }

  /** A return address may begin an inlined call. The thread is shown in the function that made the call which has returned. */
  hiddenAfterReturn(): number {
    return this.hiddenAbove(this.placesAt(this.now.ip - 1n).length);
  }
}
