import { describeException } from '../../analysis/diagnosis/exception-rules';
import { exceptionFacts, recordFacts } from '../../analysis/facts/exception';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import type { Context } from '../../analysis/stack/context';
import type { ReportException } from '../../reports/schema';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';

/** An exception as a stop reports it. With `brief`, nothing is looked up: opening a dump must not wait for symbols. */
export function exceptionStop(target: Target, record: ExceptionRecord, context: Context | undefined, brief = false): ReportException {
  return describeException(brief ? recordFacts(record, target.memory.pointerSize) : exceptionFacts(readerOf(target), record, context));
}
