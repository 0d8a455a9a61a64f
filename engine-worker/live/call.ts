// Calls a function in the target, for an expression.
import { exceptionName } from '../../analysis/codes/names';
import { callEndedStop, callFailed, cannotCall, notLive } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { functionAt } from '../target/reader';
import { matchingSymbols, splitSymbol } from '../target/symbol-search';
import type { Target } from '../target/target';
import { addressOf, convert, refuse, scalar } from '../values/arithmetic';
import { Datum } from '../values/datum';
import type { CType } from '../values/ctype';
import { functionTypeAt } from '../values/function-type';
import type { CallFrame } from './calling-convention';
import { CALL_LIMIT_MS, Detour, obstacleToDetour, type Outcome } from './detour';
import { scalarResult } from './return-registers';
import type { Runner } from './runner';
import { stopReason } from './stop-reason';

interface Callable {
  address: bigint;
  returns: CType;
  parameters: CType[];
  self?: Datum;
}

/** Overloads are told apart by their number of parameters alone. */
function findFunction(target: Target, qualified: string, count: number): Callable | undefined {
  const { modules, name } = splitSymbol(target, qualified);
  for (const module of modules) {
    for (const { address } of matchingSymbols(target, module, name)) {
      // The name also matches the places where it was inlined.
      if (functionAt(target, address)?.start !== address) continue;
      const type = functionTypeAt(target, address);
      if (type?.parameters.length === count) return { address, ...type };
    }
  }
  return undefined;
}

function findMethod(self: Datum, name: string, count: number): Callable | undefined {
  const own = findFunction(self.target, `${self.type.name}::${name}`, count);
  if (own) return { ...own, self };
  for (const member of self.type.members ?? []) {
    const inherited = member.base ? findMethod(self.of(member), name, count) : undefined;
    if (inherited) return inherited;
  }
  return undefined;
}

function encodeArgument(frame: CallFrame, argument: Datum, type: CType): Buffer {
  const { text } = argument.storage;
  if (text !== undefined) return frame.integer(frame.push(Buffer.from(`${text}\0`, type.inner?.size === 2 ? 'utf16le' : 'utf8')));
  if (type.reference) return frame.integer(addressOf(convert(argument, type)).integer);
  if (type.kind === 'struct') refuse('a structure cannot be passed by value');
  if (type.size > 8) refuse(`${type.name} cannot be passed by value`);
  const value = convert(scalar(argument), type);
  if (type.kind === 'float') return Buffer.concat([value.bytes()], Math.max(argument.target.memory.pointerSize, type.size));
  return frame.integer(value.integer, type.size);
}

/** The current thread, unless it is in the system's code: it may be waiting there, and would not run the call. */
function threadFor({ target, pump }: Runner, name: string): number {
  const { threads, modules } = target;
  const isWaiting = pump.abandoned.has(threads.current.id);
  const obstacle = isWaiting ? 'the thread is still waiting in a call that was abandoned' : obstacleToDetour(target, pump);
  if (obstacle) throw cannotCall(name, obstacle);
  return modules.at(threads.context().ip)?.system ? pump.eventThread : threads.current.id;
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
  const count = args.length === 1 ? '1 argument' : `${args.length} arguments`;
  const callable =
    (self ? findMethod(self, name, args.length) : findFunction(target, name, args.length)) ??
    refuse(`there is no code for ${name} with ${count}; check its name and parameters, or else it may have been inlined`);
  const { returns } = callable;
  if (returns.kind === 'struct' || returns.size > 8 || (returns.kind === 'float' && target.arch === 'x86'))
    refuse(`${name} returns ${returns.name} by value, which is not supported`);

  const outcome = new Detour(target, runner.pump, threadFor(runner, name)).call((frame) => {
    const slots = args.map((argument, index) => encodeArgument(frame, argument, callable.parameters[index]!));
    return frame.enter(callable.address, slots, callable.self && addressOf(callable.self).integer);
  });
  if (outcome.type !== 'returned') throw failure(runner, name, outcome);
  return scalarResult(target, returns, outcome.context);
}
