// Visual Studio's `$err` and `$exception`.
import { exceptionName } from '../../analysis/codes/names';
import { recordedCrash } from '../../analysis/facts/crash';
import { thrownBy, thrownObject } from '../../analysis/facts/thrown';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { hex } from '../../common/hex';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';
import { refuse } from './arithmetic';
import type { Child } from './containers/view';
import { builtInType } from './ctype';
import { Datum } from './datum';
import { typesOf } from './types';

/** What GetLastError would return on the current thread. */
function lastError(target: Target): Datum {
  const address = target.threads.lastErrorAddress() ?? refuse('this thread has no environment block to hold its last error');
  return new Datum(target, builtInType('unsigned long'), { address });
}

function currentException(target: Target): ExceptionRecord | undefined {
  const { stoppedAt, minidump, threads } = target;
  const thread = threads.current.id;
  if (stoppedAt) return stoppedAt.thread === thread ? stoppedAt.exception : undefined;
  const crash = minidump && recordedCrash(readerOf(target), minidump, thread);
  return crash?.thread === thread ? crash.record : undefined;
}

/** Of a C++ exception: its type, its text, and the object where the PDB defines its type. */
function thrownParts(target: Target, record: ExceptionRecord): Child[] {
  const { types: [typeName] = [], message } = thrownBy(readerOf(target), record) ?? {};
  if (!typeName) return [];
  const parts: Child[] = [['type', Datum.text(target, typeName)]];
  if (message !== undefined) parts.push(['message', Datum.text(target, message)]);
  const type = typesOf(target).find(typeName);
  const address = thrownObject(readerOf(target), record);
  if (type?.size && address) parts.push(['object', new Datum(target, type, { address })]);
  return parts;
}

function exception(target: Target): Datum {
  const record = currentException(target) ?? refuse('this thread is not stopped at an exception');
  const pointer = typesOf(target).pointerTo(builtInType('void'));
  const parameters = record.parameters.map((value, index): Child => [`[${index}]`, Datum.of(target, pointer, value)]);
  return Datum.madeOf(target, 'exception', [
    ...thrownParts(target, record),
    ['name', Datum.text(target, exceptionName(record.code) ?? hex(record.code))],
    ['code', Datum.of(target, 'unsigned long', record.code)],
    ['address', Datum.of(target, pointer, record.address)],
    ['parameters', Datum.madeOf(target, 'parameters', parameters)],
  ]);
}

/** `undefined` for any other name. */
export function pseudoVariable(target: Target, name: string): Datum | undefined {
  if (/^[@$]err$/i.test(name)) return lastError(target);
  return name === '$exception' ? exception(target) : undefined;
}
