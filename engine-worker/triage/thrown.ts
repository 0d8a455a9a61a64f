import { thrownBy as read } from '../../analysis/facts/thrown';
import type { Thrown } from '../../analysis/diagnosis/facts';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';

export const thrownBy = (target: Target, record: ExceptionRecord): Thrown | undefined => read(readerOf(target), record);
