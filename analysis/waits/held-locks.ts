// Whether a thread holds a lock that records no owner. In each of its frames, the code is followed backwards from where it is,
// to the last call that took the lock or let it go.
import type { FunctionCode } from '../cause/data-flow';
import type { Instruction } from '../cause/instruction';
import { syncCall } from './calls';
import { valueOf, type Invocation } from './invocation';

/** A lock's address, or a kernel mutex's handle. */
export interface Lock {
  value: bigint;
  isHandle: boolean;
}

/** What the paths through some code have last done to the lock. */
type Outcomes = Set<'taken' | 'released' | 'untouched'>;

/** Unoptimised, `std::unique_lock` is five calls away from the system's lock. */
const DEEPEST_HELPER = 6;
/** No more arguments than these are passed in registers. */
const MOST_LOCKS_AT_ONCE = 4;

/** `std::lock` takes as many locks as it has parameters. */
function locksPassed(invocation: Invocation, call: Instruction, name: string): (bigint | undefined)[] {
  if (!name.startsWith('std::lock<')) return [invocation.firstArgument(call)];
  const { routine } = invocation.stack.callees.of(call);
  const parameters = routine?.variables.filter(({ isParameter, scope }) => isParameter && !scope.parent) ?? [];
  const count = Math.min(parameters.length, MOST_LOCKS_AT_ONCE);
  return Array.from({ length: count }, (_, position) => valueOf(invocation.argument(call, position)));
}

const lockUsers = new WeakMap<FunctionCode, boolean>();

/** Asked once for each function. Without it, the search would go down every path of calls. */
function usesLocks(invocation: Invocation, depth: number): boolean {
  const { code } = invocation.activation;
  if (!lockUsers.has(code) && depth > 0) {
    // Marked first, for a function that calls itself.
    lockUsers.set(code, false);
    const leadsToLock = (call: Instruction): boolean => {
      if (syncCall(invocation.calleeName(call))) return true;
      const callee = invocation.enterUnlessLibrary(call);
      return callee !== undefined && usesLocks(callee, depth - 1);
    };
    lockUsers.set(code, invocation.calls.some(leadsToLock));
  }
  // What lies too deep to be read here may yet use one.
  return lockUsers.get(code) ?? true;
}

function effectOf(invocation: Invocation, call: Instruction, lock: Lock, depth: number): Outcomes {
  const name = invocation.calleeName(call) ?? '';
  const known = syncCall(name);
  if (known) {
    const applies = known.action !== 'wait' && (known.kind === 'handle') === lock.isHandle;
    if (!applies || !locksPassed(invocation, call, name).includes(lock.value)) return new Set(['untouched']);
    if (known.action === 'release') return new Set(['released']);
    return new Set(known.action === 'try' ? ['taken', 'untouched'] : ['taken']);
  }

  const callee = depth < DEEPEST_HELPER ? invocation.enterUnlessLibrary(call) : undefined;
  if (!callee || !usesLocks(callee, DEEPEST_HELPER)) return new Set(['untouched']);
  const { graph } = callee.activation.code;
  const exits = [...graph.instructions.filter(({ flow }) => flow === 'return'), ...graph.tailCalls];
  const outcomes = outcomesAfter(callee, exits, lock, depth + 1);
  // A guard's destructor asks whether it owns the lock. If it does not, the lock was let go before.
  if (outcomes.has('released')) outcomes.delete('untouched');
  return outcomes;
}

/** Over all paths from the function's entry through one of `ends`. */
function outcomesAfter(invocation: Invocation, ends: Instruction[], lock: Lock, depth: number): Outcomes {
  const { reader, code } = invocation.activation;
  const { graph } = code;
  reader.checkCancelled();
  const outcomes: Outcomes = new Set();
  const reached = new Set(ends);
  for (const instruction of reached) {
    if (instruction.flow === 'call' || graph.tailCalls.includes(instruction)) {
      const effect = effectOf(invocation, instruction, lock, depth);
      for (const outcome of effect) if (outcome !== 'untouched') outcomes.add(outcome);
      if (!effect.has('untouched')) continue;
    }
    if (instruction === graph.entry) outcomes.add('untouched');
    for (const earlier of graph.before(instruction)) reached.add(earlier);
  }
  return outcomes.size ? outcomes : new Set(['untouched']);
}

/** `frames` are a thread's, innermost first. It `may` hold a lock that it took on some paths and never touched on the others. */
export function holds(frames: Invocation[], lock: Lock): 'does' | 'may' | undefined {
  let mayHold = false;
  for (const frame of frames) {
    const { code, at } = frame.activation;
    const outcomes = outcomesAfter(frame, code.graph.before(at), lock, 0);
    if (frame.isOutOfTime) return undefined;
    if (outcomes.has('released')) return mayHold || outcomes.has('taken') ? 'may' : undefined;
    if (!outcomes.has('untouched')) return 'does';
    mayHold ||= outcomes.has('taken');
  }
  return mayHold ? 'may' : undefined;
}
