// The origin of a value along one path, and what several paths agree on.
import type { OriginStep } from '../../reports/cause';

export interface Trail {
  steps: OriginStep[];
  /** Why it ends before the value's making. */
  stopped?: string;
  /** The inlined function that made the value. It is the answer if nothing more exact is found. */
  inlinedCall?: OriginStep;
}

/** The path cannot have made this value. */
export const IMPOSSIBLE = 'impossible';
/** The path leads to a point that is being followed already, so it adds nothing. */
export const CIRCULAR = 'circular';

export type Outcome = Trail | typeof IMPOSSIBLE | typeof CIRCULAR;

/** More alternatives than this make a list that nobody reads. */
const MOST_ALTERNATIVES = 4;

export const stop = (stopped: string): Trail => ({ steps: [], stopped });

export function prefixed<T extends Outcome>(steps: OriginStep[], outcome: T): T {
  return typeof outcome === 'object' ? { ...outcome, steps: [...steps, ...outcome.steps] } : outcome;
}

/** Ends an unfinished trail at the inlined call that it led into. */
export function settled(trail: Trail): Trail {
  return trail.stopped && trail.inlinedCall
    ? { steps: [...trail.steps.filter(({ kind }) => kind === 'argument'), trail.inlinedCall] }
    : trail;
}

/** The step that all stand for. Where it was taken on different lines, it has none. */
function commonStep(steps: (OriginStep | undefined)[]): OriginStep | undefined {
  const [first] = steps;
  if (!first || steps.some((step) => step?.kind !== first.kind || step.name !== first.name || step.function !== first.function))
    return undefined;
  const step = steps.some((other) => other!.derived) ? { ...first, derived: true as const } : first;
  return steps.every((other) => other!.line === first.line) ? step : { ...step, line: undefined };
}

function alternative({ kind, name, line }: OriginStep): string {
  const what = { argument: 'an argument', returned: `the result of ${name}`, constant: name, member: `\`${name}\``, global: `\`${name}\`` }[
    kind
  ];
  return line === undefined || kind === 'argument' ? what : `${what} (line ${line})`;
}

export function agree(outcomes: Outcome[]): Outcome {
  const trails = outcomes.filter((outcome) => typeof outcome === 'object');
  const [first, second] = trails;
  if (!first) return outcomes.includes(CIRCULAR) ? CIRCULAR : IMPOSSIBLE;
  if (!second) return first;

  const steps: OriginStep[] = [];
  for (const position of first.steps.keys()) {
    const step = commonStep(trails.map((trail) => trail.steps[position]));
    if (!step) break;
    steps.push(step);
  }
  const inlinedCall = commonStep(trails.map((trail) => trail.inlinedCall));
  const forks = trails.map((trail) => trail.steps[steps.length]);
  const reasons = [...new Set(trails.flatMap(({ stopped }, position) => (stopped && !forks[position] ? [stopped] : [])))];
  const alternatives = [...new Set(forks.flatMap((step) => (step ? [alternative(step)] : [])))];
  if (alternatives.length === 0 && reasons.length <= 1) return { steps, stopped: reasons[0], inlinedCall };
  const listed = [
    ...alternatives.slice(0, MOST_ALTERNATIVES),
    ...(reasons.length || alternatives.length > MOST_ALTERNATIVES ? ['something else'] : []),
  ];
  const stopped = listed.length > 1 ? `It depends on the path taken: it is ${listed.join(', or ')}.` : 'It depends on the path taken.';
  return { steps, stopped, inlinedCall };
}
