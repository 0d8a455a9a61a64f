// Keeps a step from running away when the code that it waits to come back from never returns.
import { functionAt } from '../target/reader';
import type { Target } from '../target/target';
import { firstStatement } from './handler-body';
import type { Plan, Stepper } from './stepper';
import { unwindingFunctions, type Landing, type LandingReader } from './unwinding';
import type { WellKnownAddresses } from './well-known-addresses';

const REMARKS: Partial<Record<Landing['kind'], string>> = {
  catch: 'An exception was thrown during the step, and has been caught.',
  funclet: 'An exception was thrown during the step, and has been caught.',
  longjmp: 'longjmp was called during the step.',
};

export class StepAcrossUnwinding {
  /** Why the step has ended where the user may not expect it. */
  remark?: string;
  private functions?: Map<bigint, LandingReader>;

  constructor(
    private readonly target: Target,
    private readonly stepper: Stepper,
    private readonly wellKnown: WellKnownAddresses,
  ) {}

  /** What a deeper frame catches is no business of the step. A frame's stack pointer may have sunk since, as a prologue makes it. */
  private reaches({ frame }: Landing, floor: bigint): boolean {
    return frame.sp >= floor || this.stepper.thread.endOfFrame(frame) > floor;
  }

  /** Follows `plan`, unless the stack is unwound to the frame that holds the stack address `floor`, or to an older one. */
  *follow(plan: Plan, floor: bigint): Plan {
    const { target, stepper } = this;
    for (let next = plan.next(); ; next = plan.next()) {
      if (next.done) return next.value;
      const move = next.value;
      if (move === 'single') {
        yield move;
        continue;
      }
      this.functions ??= unwindingFunctions(target, this.wellKnown);
      const { functions } = this;
      let landing: Landing | undefined;
      const accept = (): boolean => {
        const { now } = stepper.thread;
        if (move.to.includes(now.ip)) return move.accept?.() ?? true;
        const found = functions.get(now.ip)?.(target, now);
        landing = found && this.reaches(found, floor) ? found : undefined;
        return landing !== undefined;
      };
      yield { to: [...move.to, ...functions.keys()], accept };
      if (landing) return yield* this.follow(this.land(landing), landing.frame.sp);
    }
  }

  private *land({ kind, addresses }: Landing): Plan {
    const { target, stepper } = this;
    stepper.returns.discard();
    this.remark = REMARKS[kind];
    yield { to: addresses };
    const { ip } = stepper.thread.now;
    // The code that enters a handler may belong to no line.
    const isOwn = [ip, functionAt(target, ip)?.start ?? ip].some((address) => stepper.thread.isWorthStoppingAt(address));
    if (!isOwn) return yield* stepper.toCaller({ orNearest: false });
    const statement = firstStatement(target, ip, kind);
    if (statement !== ip) yield { to: [statement] };
    return stepper.thread.hiddenAfterReturn();
  }
}
