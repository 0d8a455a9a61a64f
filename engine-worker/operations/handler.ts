import { noTarget, targetExited } from '../../common/errors/session';
import type { Engine } from '../engine';
import type { EtwTrace } from '../etw/trace';
import type { Launched } from '../open/launch';
import type { Args, Operation, Page, Result, Where } from '../../protocol';
import type { Target } from '../target/target';

/** What the worker holds between requests. */
export interface Slot {
  engine: Engine;
  target?: Target;
  etw?: EtwTrace;
  /** A program that runs with no debugger. */
  plain?: Launched;
}

export type Handler<Op extends Operation> = (args: Args<Op>, slot: Slot) => Result<Op>;
export type Handlers<Table> = { [Op in keyof Table & Operation]: Handler<Op> };

export function targetIn({ target }: Slot): Target {
  if (target?.runner?.exited) throw targetExited(target.runner.exitCode);
  if (!target?.present) throw noTarget();
  return target;
}

/**
 * A handler that needs a target. The thread is set from its arguments every time, so no operation depends on
 * what an earlier one left behind, or disturbs a later one.
 */
export function onTarget<A extends object, R>(handler: (target: Target, args: A) => R): (args: A, slot: Slot) => R {
  return (args, slot) => {
    const target = targetIn(slot);
    target.threads.select((args as Where).thread);
    return handler(target, args);
  };
}

export function pageOf<T>(items: T[], { start = 0, limit = Infinity }: Page): T[] {
  return items.slice(start, start + limit);
}
