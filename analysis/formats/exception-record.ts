import { layout, pointerOf, u32 } from '../../common/layout';
import { parsed } from './bytes';

export interface ExceptionRecord {
  code: number;
  address: bigint;
  parameters: bigint[];
}

export const EXCEPTION_MAXIMUM_PARAMETERS = 15;

function declare(pointerSize: number) {
  const pointer = pointerOf(pointerSize);
  const information = 8 + 3 * pointerSize;
  return layout(information + EXCEPTION_MAXIMUM_PARAMETERS * pointerSize, {
    ExceptionCode: u32(0),
    ExceptionFlags: u32(4),
    ExceptionRecord: pointer(8),
    ExceptionAddress: pointer(8 + pointerSize),
    NumberParameters: u32(8 + 2 * pointerSize),
    /** The first of them. */
    ExceptionInformation: pointer(information),
  });
}

/** By pointer size. Dump files and the engine use the 64-bit one for every target. */
export const EXCEPTION_RECORD = { 4: declare(4), 8: declare(8) };

/** The bytes may end after the last parameter in use. */
export function parseExceptionRecord(bytes: Buffer, pointerSize: 4 | 8): ExceptionRecord | undefined {
  const { ExceptionCode, ExceptionAddress, NumberParameters, ExceptionInformation } = EXCEPTION_RECORD[pointerSize];
  return parsed(() => {
    const length = Math.min(EXCEPTION_MAXIMUM_PARAMETERS, NumberParameters.read(bytes));
    return {
      code: ExceptionCode.read(bytes),
      address: ExceptionAddress.read(bytes),
      parameters: Array.from({ length }, (_, index) => ExceptionInformation.read(bytes, index * pointerSize)),
    };
  });
}

/** A 32-bit program's record, from a 64-bit one in whose upper halves the writer left rubbish. */
export function narrowed({ code, address, parameters }: ExceptionRecord, pointerSize: number): ExceptionRecord {
  const plain = (value: bigint): bigint => BigInt.asUintN(pointerSize * 8, value);
  return { code, address: plain(address), parameters: parameters.map(plain) };
}
