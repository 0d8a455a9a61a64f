// What decides whether a breakpoint that is reached stops the target, and what it logs.
import { messageOf } from '../../common/errors/error';
import { badBreakpoint } from '../../common/errors/target';
import type { BreakpointSpec } from '../../protocol';
import type { Target } from '../target/target';
import { Describer } from '../values/describe';
import { Evaluator } from '../values/evaluate';

const HIT_CONDITION = /^\s*(>=|<=|==?|>|<|%)?\s*(\d+)\s*$/;
/** An escaped brace, or an expression in braces. */
const PLACEHOLDER = /\\([{}])|\{([^{}]+)\}/g;

/** A breakpoint's expressions are evaluated without being asked for, so they may change nothing. */
export function evaluating<T>(target: Target, work: (evaluator: Evaluator, describer: Describer) => T): T {
  using describer = new Describer(target, { editor: true });
  return work(new Evaluator(target, describer.arena, 'none'), describer);
}

/** Only their form can be checked now. The names in a condition are looked up at each hit. */
export function checkConditions(target: Target, { hits, condition }: BreakpointSpec): void {
  if (hits !== undefined && !HIT_CONDITION.test(hits))
    throw badBreakpoint(`the hit count ${JSON.stringify(hits)} is not valid`, 'Write 5, >=5, >5, ==5, <5, <=5 or %5.');
  if (condition) evaluating(target, (evaluator) => evaluator.parse(condition));
}

export function meetsHitCondition(hits: string | undefined, count: number): boolean {
  const [, operator = '>=', digits = '0'] = HIT_CONDITION.exec(hits ?? '') ?? [];
  const limit = Number(digits);
  switch (operator) {
    case '>=':
      return count >= limit;
    case '>':
      return count > limit;
    case '<=':
      return count <= limit;
    case '<':
      return count < limit;
    case '%':
      return count % limit === 0;
    default:
      return count === limit;
  }
}

function textOf(target: Target, expression: string): string {
  return evaluating(target, (evaluator, describer) => {
    try {
      const { value, display = '' } = describer.value({ name: '', ...evaluator.run(expression) }, 0);
      const isString = typeof value === 'string' && display.endsWith('"');
      return isString ? value : display;
    } catch (error) {
      return `<${messageOf(error)}>`;
    }
  });
}

export function fillInMessage(target: Target, message: string): string {
  return message.replace(PLACEHOLDER, (_, brace: string | undefined, expression: string) => brace ?? textOf(target, expression));
}
