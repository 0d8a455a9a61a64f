// With inlining, several functions share one instruction.
import type { Context } from '../../analysis/stack/context';
import type { Breakpoint } from '../../protocol';
import { placeOf, type Place } from '../target/places';
import type { Target } from '../target/target';

/** The functions at an address, the containing one first. */
export function placesAt(target: Target, address: bigint, near: Context): Place[] {
  return target.stacks
    .levelsAt(address, near)
    .map((level) => placeOf(target, address, level))
    .reverse();
}

/** Which of the functions that share the current instruction a breakpoint means; 0 is the innermost. */
export function levelOf(target: Target, { line, expression = '', watch }: Breakpoint): number {
  if (watch) return 0;
  const context = target.threads.context();
  const bareName = expression.replace(/^.*!|[<(].*/g, '');
  const isMeant = ({ function: name = '?', line: at }: Place): boolean =>
    line === undefined ? name.replace(/<.*/, '').endsWith(bareName) : at === line;
  return Math.max(0, placesAt(target, context.ip, context).reverse().findIndex(isMeant));
}
