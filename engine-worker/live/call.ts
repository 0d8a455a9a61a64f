// Calls a function in the target, for an expression.
import { exceptionName } from '../../analysis/codes/names';
import { callEndedStop, callFailed, cannotCall, notLive } from '../../common/errors/target';
import { hex } from '../../common/hex';
import type { Target } from '../target/target';
import { addressOf, convert, refuse, scalar } from '../values/arithmetic';
import type { Datum } from '../values/datum';
import type { CType } from '../values/ctype';
import type { CallFrame } from './calling-convention';
import { CALL_LIMIT_MS, Detour, obstacleToDetour, type Outcome } from './detour';
import { findCallable, isSameType } from './overloads';
import { scalarResult } from './return-registers';
import type { Runner } from './runner';
import { stopReason } from './stop-reason';

/** For a reference. A number of another type, or one that has no address, is passed as a temporary. */
function addressFor(frame: CallFrame, argument: Datum, type: CType): bigint {
  if (type.kind === 'struct' || type.kind === 'array') return addressOf(convert(argument, type)).integer;
  const isInPlace = isSameType(argument.type, type) && argument.address !== undefined && !argument.storage.bits;
  return isInPlace ? argument.address : frame.push(convert(argument, type).bytes());
}

function encodeArgument(frame: CallFrame, argument: Datum, type: CType): Buffer {
  const { text } = argument.storage;
  if (text !== undefined) return frame.integer(frame.push(Buffer.from(`${text}\0`, type.inner?.size === 2 ? 'utf16le' : 'utf8')));
  if (type.reference) return frame.integer(addressFor(frame, argument, type.inner!));
  if (type.kind === 'struct') refuse('a structure cannot be passed by value');
  if (type.size > 8) refuse(`${type.name} cannot be passed by value`);
  const value = convert(scalar(argument), type);
  if (type.kind === 'float') return Buffer.concat([value.bytes()], Math.max(argument.target.memory.pointerSize, type.size));
  return frame.integer(value.integer, type.size);
}

/**
 * The current thread, unless it is in the system's code: it may be waiting there, and would not run the call. Nor can one that is
 * a byte past a breakpoint, whose hit may still be reported, and would undo the call's registers.
 */
function threadFor({ target, pump }: Runner, name: string): number {
  const { threads, modules } = target;
  const isWaiting = pump.abandoned.has(threads.current.id);
  const obstacle = isWaiting ? 'the thread is still waiting in a call that was abandoned' : obstacleToDetour(target, pump);
  if (obstacle) throw cannotCall(name, obstacle);
  const { ip } = threads.context();
  return modules.at(ip)?.system || pump.engineBreakpoints.hasBeenAt(ip - 1n) ? pump.eventThread : threads.current.id;
}

/** The program may be about to call GetLastError, and nearly any function can change its answer. */
function saveLastError({ memory, threads }: Target, thread: number): () => void {
  const current = threads.current.id;
  threads.select(thread);
  const address = threads.lastErrorAddress();
  threads.select(current);
  const saved = address === undefined ? undefined : memory.exact(address, 4);
  return () => saved && memory.write(address!, saved);
}

function failure(runner: Runner, name: string, outcome: Exclude<Outcome, { type: 'returned' }>): Error {
  switch (outcome.type) {
    case 'raised':
      return callFailed(name, `raised ${exceptionName(outcome.code) ?? hex(outcome.code)}`);
    case 'timeout': {
      const waiting = outcome.waiting ? ' while it was waiting; its thread goes on only when that wait ends' : '';
      return callFailed(name, `did not return within ${CALL_LIMIT_MS / 1000} seconds and was abandoned${waiting}`);
    }
    case 'crashed':
      runner.target.threads.select(runner.pump.eventThread);
      runner.halt(stopReason(runner, outcome.event, { thread: 0, process: 0 }) ?? { reason: 'pause' });
      return callEndedStop(name, 'was abandoned, because another thread has crashed');
    case 'thread-exited':
      runner.halt({ reason: 'pause', thread: runner.pump.threadToShow(undefined) });
      return callEndedStop(name, 'ended its thread');
    case 'exited':
      runner.exit();
      return callEndedStop(name, 'ended the process');
  }
}

export function callInTarget(runner: Runner | undefined, name: string, self: Datum | undefined, args: Datum[]): Datum {
  if (!runner?.execution.canCall || runner.target.isKernel) throw notLive('A call');
  const { target } = runner;
  if (target.isRemoteClient) refuse('a debug server does not offer the types that a call needs');
  const callable = findCallable(target, name, self, args);
  const { returns } = callable;
  if (returns.kind === 'struct' || returns.size > 8 || (returns.kind === 'float' && target.arch === 'x86'))
    refuse(`${name} returns ${returns.name} by value, which is not supported`);

  const thread = threadFor(runner, name);
  const restoreLastError = saveLastError(target, thread);
  const outcome = new Detour(target, runner.pump, thread).call((frame) => {
    const slots = args.map((argument, index) => encodeArgument(frame, argument, callable.parameters[index]!));
    return frame.enter(callable.address, slots, callable.self);
  });
  if (outcome.type !== 'exited' && outcome.type !== 'thread-exited') restoreLastError();
  if (outcome.type !== 'returned') throw failure(runner, name, outcome);
  return scalarResult(target, returns, outcome.context);
}
