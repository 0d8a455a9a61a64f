import { noTarget, targetExited } from '../../common/errors/session';
import type { Args, Operation, Result, Where } from '../../protocol';
import type { Runner } from '../live/runner';
import type { Slot } from '../open/kinds';
import type { Target } from '../target/target';

export type Handler<Op extends Operation> = (args: Args<Op>, slot: Slot) => Result<Op>;
export type Handlers<Table> = { [Op in keyof Table & Operation]: Handler<Op> };

export function targetIn({ target, runner }: Slot): Target {
  if (runner?.exited) throw targetExited(runner.exitCode);
  if (!target?.present) throw noTarget();
  return target;
}

/**
 * A handler that needs a target. The thread is set from its arguments every time, so no operation depends on
 * what an earlier one left behind, or disturbs a later one.
 */
export function onTarget<A extends object, R>(handler: (target: Target, args: A, runner?: Runner) => R): (args: A, slot: Slot) => R {
  return (args, slot) => {
    const target = targetIn(slot);
    target.threads.select((args as Where).thread);
    return handler(target, args, slot.runner);
  };
}
