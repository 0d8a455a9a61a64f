import { memoryOperands } from '../../analysis/code/decode';
import { ACCESS_VIOLATION, judgeException, type ExceptionFacts } from '../../analysis/diagnosis/exceptions';
import type { ExceptionRecord } from '../../analysis/formats/minidump';
import type { ReportException } from '../../reports/schema';
import type { Context } from '../../analysis/stack/context';
import type { Target } from '../target/target';
import { thrownBy } from './thrown';

const isCanonical = (address: bigint): boolean => address >> 47n === 0n || address >> 47n === 0x1ffffn;

/** An exception record, with what the target's memory and registers add to it. */
export function exceptionFacts(target: Target, record: ExceptionRecord, context: Context | undefined): ExceptionFacts {
  const facts: ExceptionFacts = { record, thrown: thrownBy(target, record), pointerSize: target.memory.pointerSize, sp: context?.sp };
  // The processor does not report a non-canonical address; the system says -1, and "read".
  if (record.code === ACCESS_VIOLATION && record.parameters[1] === 2n ** 64n - 1n && context?.arch === 'x64') {
    const operands = memoryOperands(target.memory.read(context.ip, 15), context);
    facts.operand = operands.find(({ address }) => !isCanonical(address)) ?? (operands.length === 1 ? operands[0] : undefined);
  }
  return facts;
}

/** An exception as a stop reports it. With `brief`, nothing is looked up: opening a dump must not wait for symbols. */
export function exceptionStop(
  target: Target,
  record: ExceptionRecord,
  context: Context | undefined,
  brief = false,
): ReportException | undefined {
  return judgeException(brief ? { record, pointerSize: target.memory.pointerSize } : exceptionFacts(target, record, context)).exception;
}
