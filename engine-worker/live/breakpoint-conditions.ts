// What decides whether a breakpoint that is reached stops the target, and what it logs.
import { messageOf } from '../../common/errors/error';
import { badBreakpoint } from '../../common/errors/target';
import type { BreakpointSpec } from '../../protocol';
import { debugInfoAt } from '../target/reader';
import type { Target } from '../target/target';
import { Describer } from '../values/describe';
import { Evaluator } from '../values/evaluate';
import { resolveName } from '../values/names';
import { LOG_KEYWORDS, type Hit } from './log-keywords';

const HIT_CONDITION = /^\s*(>=|<=|==?|>|<|%)?\s*(\d+)\s*$/;
/** An escaped brace or dollar sign, an expression in braces, or a keyword. */
const PLACEHOLDER = /\\([{}$])|\{([^{}]+)\}|(\$[A-Z]+\b)/g;
/** A literal, or a name that is not a member's. */
const LITERAL_OR_NAME = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![\w.:$@]|->)[A-Za-z_]\w*/g;

/** A breakpoint's expressions are evaluated without being asked for, so they may change nothing. */
export function evaluating<T>(target: Target, work: (evaluator: Evaluator, describer: Describer) => T): T {
  using describer = new Describer(target, { editor: true });
  return work(new Evaluator(target, describer.arena, 'none'), describer);
}

/** Only their form can be checked now. The names in a condition are looked up at each hit. */
export function checkConditions(target: Target, { hits, condition }: BreakpointSpec): void {
  if (hits !== undefined && !HIT_CONDITION.test(hits))
    throw badBreakpoint(`the hit count ${JSON.stringify(hits)} is not valid`, 'Write 5, >=5, >5, ==5, <5, <=5 or %5.');
  if (!condition) return;
  const parse = (isRust: boolean): unknown => evaluating(target, (evaluator) => evaluator.parse(condition, isRust));
  // The language is that of the code that is hit, which may not be loaded yet.
  try {
    parse(true);
  } catch {
    parse(false);
  }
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

/** The names that a breakpoint's condition and message use. */
function namesIn({ condition = '', log = '' }: BreakpointSpec): string[] {
  const expressions = [condition, ...[...log.matchAll(PLACEHOLDER)].map(([, , expression = '']) => expression)];
  return expressions.flatMap((expression) => expression.match(LITERAL_OR_NAME) ?? []);
}

/**
 * A line with a lambda has code in two functions: the lambda, and the one that makes it. A breakpoint that names a variable
 * of only one of them is meant for that one. The frame must have been entered.
 */
export function isMeantForAnotherFunction(target: Target, spec: BreakpointSpec, addresses: bigint[]): boolean {
  if (spec.file === undefined || addresses.length < 2) return false;
  const { ip } = target.threads.context();
  return target.whileLoaded(`meant for another ${ip} ${spec.condition} ${spec.log}`, () => {
    const variablesAt = (address: bigint): string[] =>
      debugInfoAt(target, address)
        ?.routineAt(address)
        ?.variables.map(({ name }) => name) ?? [];
    const here = variablesAt(ip);
    const missing = namesIn(spec).filter((name) => /^\w+$/.test(name) && !here.includes(name) && !resolveName(target, name));
    return missing.some((name) => addresses.some((address) => variablesAt(address).includes(name)));
  });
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

export function fillInMessage(hit: Hit, message: string): string {
  const keyword = (name: string): string | undefined => (Object.hasOwn(LOG_KEYWORDS, name) ? LOG_KEYWORDS[name]!(hit) : undefined);
  return message.replace(PLACEHOLDER, (whole, escaped?: string, expression?: string) => {
    if (escaped !== undefined) return escaped;
    if (expression !== undefined) return keyword(expression.trim()) ?? textOf(hit.target, expression);
    return keyword(whole) ?? whole;
  });
}
