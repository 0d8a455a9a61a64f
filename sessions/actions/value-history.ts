// How an expression's value has changed, from moment to moment of a program's history.
import { FirstChanceError } from '../../common/errors/error';
import { needsHistory } from '../../common/errors/history';
import { interrupted } from '../../common/errors/session';
import type { Args, Operation, Result, StackFrame, Stop, Value, Where } from '../../protocol';
import type { Handle } from '../handle';
import { sessionOf } from '../session';
import type { CallOptions } from '../worker/job';

export interface ValueChange {
  position: string;
  value: Value['value'];
  /** Where the program was at the first moment that has this value. The write came between the moment before and this one. */
  function?: string;
  file?: string;
  line?: number;
  thread: number;
}

export interface ValueHistory {
  /** Oldest first. The first is the oldest value that is known. */
  changes: ValueChange[];
  /** There was not time for the moments before this one. */
  since?: string;
}

/** Leaves the rest of a call's 45 seconds for the moment that is being read. */
const TIME_LIMIT = 30_000;
/** The frame that an expression belongs to is looked for this deep. */
const MOST_FRAMES = 200;
/** A variable with no pointer on the way to it. */
const PLAIN_NAME = /^[\w:!.]+$/;
/** The expression means nothing at that moment. */
const NO_VALUE = ['bad-expression', 'memory-missing', 'no-thread', 'no-frame'];

type Run = <Op extends Operation>(op: Op, args: Args<Op>) => Promise<Result<Op>>;

/** What the expression means to the caller. */
interface Subject {
  expression: string;
  value?: Value;
  /** When it depends on the caller's frame. `height` counts the calls of that function below it, which tells recursive ones apart. */
  scope?: { thread: number; function?: string; height: number };
}

async function unlessMeaningless<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof FirstChanceError && NO_VALUE.includes(error.code)) return undefined;
    throw error;
  }
}

async function evaluate(run: Run, expression: string, where: Where): Promise<Value> {
  const { value } = await run('evaluate', { expression, ...where, depth: 0, editor: true, effects: 'none' });
  return value;
}

/** The numbers of a function's frames, the outermost first. */
const framesOf = (frames: StackFrame[], name: string | undefined): number[] =>
  frames.flatMap((frame, index) => (frame.function === name ? [index] : [])).reverse();

async function subjectOf(run: Run, expression: string, where: Where): Promise<Subject> {
  const value = await unlessMeaningless(evaluate(run, expression, where));
  if (!value) return { expression };
  const { variables } = await run('locals', { ...where, depth: 0 });
  const words = expression.split(/\W+/);
  const { frames, thread } = await run('backtrace', { thread: where.thread, limit: MOST_FRAMES, lazy: true });
  // A bare name may be a member of `this`.
  if (!variables.some(({ name }) => words.includes(name) || name === 'this')) return { expression, value };
  const frame = where.frame ?? 0;
  const name = frames[frame]?.function;
  return { expression, value, scope: { thread, function: name, height: framesOf(frames, name).indexOf(frame) } };
}

/** In the caller's function if that is on the stack. Otherwise where the moment stopped, if the expression names the same object there. */
async function valueAt(run: Run, { expression, value, scope }: Subject): Promise<Value | undefined> {
  if (scope) {
    const stack = await unlessMeaningless(run('backtrace', { thread: scope.thread, limit: MOST_FRAMES, lazy: true }));
    const frame = framesOf(stack?.frames ?? [], scope.function)[scope.height];
    if (frame !== undefined) return unlessMeaningless(evaluate(run, expression, { thread: scope.thread, frame }));
  }
  const found = await unlessMeaningless(evaluate(run, expression, {}));
  if (!found || !value) return found;
  const isSameObject = found.address === value.address;
  // A local variable of that function may hide the global that the caller means.
  const mustBeSame = scope !== undefined || PLAIN_NAME.test(expression);
  if (scope && found.address === undefined) return undefined;
  return mustBeSame && !isSameObject ? undefined : found;
}

/** A global number is all in its own bytes, so only the moments at which those have changed need to be opened. */
async function momentsWorthReading(run: Run, moments: Stop[], { expression, value, scope }: Subject): Promise<Stop[]> {
  const isGlobalNumber = !scope && PLAIN_NAME.test(expression) && typeof value?.value === 'number';
  if (!isGlobalNumber || !value.address || !value.size) return moments;
  const { digests } = await run('moment_digests', { address: value.address, size: value.size });
  return moments.filter((_, index) => digests[index] !== digests[index - 1]);
}

function changeAt({ position, frame, thread }: Stop, { value, display }: Value): ValueChange {
  return { position: position!, value: value ?? display, function: frame?.function, file: frame?.file, line: frame?.line, thread };
}

/** Nobody's position changes. */
export function valueHistory(handle: Handle, expression: string, where: Where, options: CallOptions): Promise<ValueHistory> {
  const session = sessionOf(handle.session);
  return handle.inTurn('moments', options, async () => {
    const { history } = session;
    if (!history) throw needsHistory('The history of a value');
    const deadline = Date.now() + TIME_LIMIT;
    const here: Run = (op, args) => session.run(op, args, options);
    const { moments } = await history.whereabouts(options);
    const subject = session.state === 'stopped' ? await subjectOf(here, expression, where) : { expression };
    const toRead = await momentsWorthReading(here, moments, subject);

    const values: ValueChange[] = [];
    let since: string | undefined;
    try {
      for (const [done, moment] of toRead.toReversed().entries()) {
        if (options.signal?.aborted) throw interrupted();
        options.onProgress?.({ message: 'Reading moments', done, total: toRead.length });
        const value = await valueAt((op, args) => history.viewer.run(moment.position!, op, args, options), subject);
        if (value && !value.unavailable) values.unshift(changeAt(moment, value));
        if (Date.now() < deadline || moment === toRead[0]) continue;
        since = moment.position;
        break;
      }
    } finally {
      if (!session.job) await history.viewer.hide();
      if (session.state === 'exited') await history.viewer.releaseFiles();
    }
    // It has a value at no moment, and the present's error says why.
    if (values.length === 0 && session.state === 'stopped') await evaluate(here, expression, where);
    return { changes: values.filter(({ value }, index) => index === 0 || value !== values[index - 1]!.value), since };
  });
}
