// What an expression means to its caller, and how the same thing is found at another moment.
import { FirstChanceError } from '../../common/errors/error';
import type { Args, Contents, Operation, Result, StackFrame, Where } from '../../protocol';

/** The frame that an expression belongs to is looked for this deep. */
const MOST_FRAMES = 200;
/** A variable with no pointer on the way to it. */
const PLAIN_NAME = /^[\w:!.]+$/;
/** The variable that `*list->head` or `table[3].key` starts from, and what stands before it. */
const FIRST_NAME = /^(\**)(?=[A-Za-z_][\w:]*(?:$|[.[]|->))/;
/** The expression means nothing at that moment. */
const NO_VALUE = ['bad-expression', 'memory-missing', 'no-thread', 'no-frame'];

/** Runs an operation at one moment. */
export type Run = <Op extends Operation>(op: Op, args: Args<Op>) => Promise<Result<Op>>;

export interface Subject {
  expression: string;
  /** As the caller sees it, if it does. */
  seen?: Contents;
  thread?: number;
  /** When it depends on the caller's frame. `height` counts the calls of that function below it, which tells recursive ones apart. */
  scope?: { function?: string; height: number };
}

async function unlessMeaningless<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof FirstChanceError && NO_VALUE.includes(error.code)) return undefined;
    throw error;
  }
}

const read = (run: Run, expression: string, where: Where): Promise<Contents | undefined> =>
  unlessMeaningless(run('contents', { expression, ...where }));

const isSameObject = (one?: Contents, other?: Contents): boolean => one?.place !== undefined && one.place.address === other?.place?.address;

/** The numbers of a function's frames, the outermost first. */
const framesOf = (frames: StackFrame[], name: string | undefined): number[] =>
  frames.flatMap((frame, index) => (frame.function === name ? [index] : [])).reverse();

export async function subjectOf(run: Run, expression: string, where: Where): Promise<Subject> {
  const seen = await read(run, expression, where);
  if (!seen) return { expression };
  const { variables } = await run('locals', { ...where, depth: 0 });
  const { frames, thread } = await run('backtrace', { thread: where.thread, limit: MOST_FRAMES, lazy: true });
  const words = expression.split(/\W+/);
  if (!variables.some(({ name }) => words.includes(name))) {
    // Written so, a global is not hidden by another function's local.
    const global = expression.replace(FIRST_NAME, '$1::');
    // Otherwise a bare name is a member of `this`, or of the function's namespace.
    const isGlobal =
      global === expression ? !variables.some(({ name }) => name === 'this') : isSameObject(seen, await read(run, global, where));
    if (isGlobal) return { expression: global, seen, thread };
  }
  const frame = where.frame ?? 0;
  const name = frames[frame]?.function;
  return { expression, seen, thread, scope: { function: name, height: framesOf(frames, name).indexOf(frame) } };
}

/** It is always at one address, and all in the bytes there. */
export const isFixedScalar = ({ expression, seen, scope }: Subject): boolean =>
  !scope && PLAIN_NAME.test(expression) && seen?.isScalar === true;

/** In the caller's function if that is on the stack. Otherwise where the moment stopped, if the expression names the same object there. */
async function find(run: Run, { expression, seen, thread, scope }: Subject): Promise<Contents | undefined> {
  if (scope) {
    const stack = await unlessMeaningless(run('backtrace', { thread, limit: MOST_FRAMES, lazy: true }));
    const frame = framesOf(stack?.frames ?? [], scope.function)[scope.height];
    if (frame !== undefined) return read(run, expression, { thread, frame });
  }
  const found = await read(run, expression, {});
  const mustBeSame = scope !== undefined || (seen?.place !== undefined && PLAIN_NAME.test(expression));
  if (!mustBeSame || isSameObject(found, seen)) return found;
  // Each thread has its own copy of a thread-local variable.
  const inThread = scope ? undefined : await read(run, expression, { thread });
  return isSameObject(inThread, seen) ? inThread : undefined;
}

/** `undefined` where it does not exist, or is not kept. */
export async function contentsAt(run: Run, subject: Subject): Promise<Contents | undefined> {
  const found = await find(run, subject);
  return found?.value.unavailable ? undefined : found;
}
