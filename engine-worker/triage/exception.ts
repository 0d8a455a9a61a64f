import { describeException } from '../../analysis/diagnosis/exception-rules';
import { exceptionFacts, recordFacts } from '../../analysis/facts/exception';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import type { Context } from '../../analysis/stack/context';
import type { ReportException } from '../../reports/schema';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import { managedStop } from './managed';

/** An exception as a stop reports it. With `brief`, nothing is looked up: opening a dump must not wait for symbols. */
export function exceptionStop(target: Target, record: ExceptionRecord, context: Context | undefined, brief = false): ReportException {
  if (brief) return describeException(recordFacts(record, target.memory.pointerSize));
  return { ...describeException(exceptionFacts(readerOf(target), record, context)), ...managedStop(target, record) };
}
