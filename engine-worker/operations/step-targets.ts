// The calls on the current line, of which the user may pick one to step into.
import type { Step } from '../../analysis/code/decode';
import { hex } from '../../common/hex';
import type { Result } from '../../protocol';
import { fixedCallee } from '../live/callees';
import { placesAt } from '../live/inline-frames';
import { stepAt } from '../live/locations';
import { placeOf, symbolAt } from '../target/places';
import type { Target } from '../target/target';

/** Judged: no line that a person has written compiles to more, and code without lines has to end somewhere. */
const MOST_INSTRUCTIONS = 400;

function calleeName(target: Target, call: Step): string {
  const callee = fixedCallee(target, call);
  if (callee === undefined) return 'indirect call';
  return placeOf(target, callee).function ?? symbolAt(target, callee) ?? hex(callee);
}

export function stepTargets(target: Target): Result<'step_targets'> {
  const context = target.threads.context();
  const depth = placesAt(target, context.ip, context).length - target.hiddenFrames(target.threads.current.id);
  const lineAt = (address: bigint): number | undefined => placesAt(target, address, context)[depth - 1]?.line;
  const targets: Result<'step_targets'>['targets'] = [];
  let step = stepAt(target, context.ip);
  for (let count = 0; step && step.flow !== 'return' && count < MOST_INSTRUCTIONS; count++) {
    const line = lineAt(step.address);
    // Code that the compiler has added belongs to no line, and does not end this one.
    if (line !== undefined && line !== lineAt(context.ip)) break;
    if (step.flow === 'call') targets.push({ address: hex(step.address), name: calleeName(target, step) });
    step = stepAt(target, step.next);
  }
  return { targets };
}
