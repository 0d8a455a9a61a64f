// Which of several variables with one name hides the others. The engine lists them but does not say, so the PDB is asked.
import { scopesAt } from '../../analysis/debug-info/model';
import { innermostFirst as byDeclarations, type Namesake } from '../../analysis/debug-info/shadowing';
import { debugInfoAt } from '../target/reader';
import type { Target } from '../target/target';

function byPdb<T extends Namesake>(target: Target, name: string, namesakes: T[]): T[] | undefined {
  const frame = target.stacks.scope?.frame;
  const routine = frame && debugInfoAt(target, frame.site)?.routineAt(frame.site);
  if (!frame || !routine) return undefined;
  // Counted from the containing function, since an inlined one with no code, such as Rust's `black_box`, has a scope but no frame.
  const depth = target.stacks.levelsAt(frame.site, frame.physical.context).toReversed().indexOf(frame.level);
  const scope = scopesAt(routine, frame.site).toReversed()[depth];
  const declared = routine.variables.filter((variable) => variable.name === name && variable.scope === scope);
  return byDeclarations(namesakes, declared, frame.site);
}

export function innermostFirst<T extends Namesake & { name: string; argument: boolean }>(target: Target, namesakes: T[]): T[] {
  // The engine lists the arguments, and then each block's variables from the innermost outwards. It is wrong only within one block.
  const byEngine = namesakes.toSorted((a, b) => Number(a.argument) - Number(b.argument));
  return byPdb(target, namesakes[0]!.name, byEngine) ?? byEngine;
}
