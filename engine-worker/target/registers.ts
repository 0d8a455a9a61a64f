import { badArgument } from '../../common/errors/session';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Args, Register } from '../../protocol';
import type { Target } from './target';

const X86_FLAGS = { CF: 0, PF: 2, AF: 4, ZF: 6, SF: 7, TF: 8, IF: 9, DF: 10, OF: 11 };
const FLAGS: Record<string, Record<string, number>> = {
  efl: X86_FLAGS,
  psr: { V: 28, C: 29, Z: 30, N: 31 },
  cpsr: { V: 28, C: 29, Z: 30, N: 31 },
};
const EVERYDAY = /^([re]([a-d]x|[sd]i|[sbi]p)|r\d+|x\d+|fp|lr|sp|pc|efl|c?psr|[c-gs]s|xmm\d+|mxcsr)$/;
const VALUE_TYPE = 28;

const jsonNumber = (value: number): number | string => (Number.isFinite(value) ? value : String(value));

export function float80(bytes: Buffer): number {
  const [mantissa, top] = [bytes.readBigUInt64LE(), bytes.readUInt16LE(8)];
  const exponent = top & 0x7fff;
  const size =
    exponent === 0x7fff ? (BigInt.asUintN(63, mantissa) ? NaN : Infinity) : (Number(mantissa) / 2 ** 63) * 2 ** (exponent - 16383);
  return top >> 15 ? -size : size;
}

function decode(name: string, value: Buffer): Register | undefined {
  const type = value.readUInt32LE(VALUE_TYPE);
  const digits = (size: number): string => `0x${Buffer.from(value.subarray(0, size)).reverse().toString('hex')}`;
  if (type >= C.DEBUG_VALUE_INT8 && type <= C.DEBUG_VALUE_INT64) {
    const number = BigInt(digits(1 << (type - 1)));
    const flags = FLAGS[name] && Object.entries(FLAGS[name]).flatMap(([flag, bit]) => ((number >> BigInt(bit)) & 1n ? [flag] : []));
    return { name, value: hex(number), flags };
  }
  const float =
    type === C.DEBUG_VALUE_FLOAT32
      ? value.readFloatLE()
      : type === C.DEBUG_VALUE_FLOAT64
        ? value.readDoubleLE()
        : type === C.DEBUG_VALUE_FLOAT80
          ? float80(value)
          : undefined;
  if (float !== undefined) return { name, kind: 'float', value: jsonNumber(float) };
  if (type === C.DEBUG_VALUE_VECTOR64) return { name, kind: 'vector', value: digits(8) };
  if (type !== C.DEBUG_VALUE_VECTOR128 && type !== C.DEBUG_VALUE_FLOAT128) return undefined;
  const float32 = [0, 4, 8, 12].map((offset) => jsonNumber(Number(value.readFloatLE(offset).toPrecision(7))));
  return { name, kind: 'vector', value: digits(16), float32, float64: [0, 8].map((offset) => jsonNumber(value.readDoubleLE(offset))) };
}

export function readRegisters(target: Target, { frame, all, names }: Args<'registers'>): Register[] {
  const { registers } = target.engine;
  const known = target.whileLoaded(`registers ${target.arch}`, () =>
    Array.from({ length: registers.GetNumberRegisters() }, (_, index) => {
      const description = Buffer.alloc(32);
      const name = attempt(() => registers.GetDescriptionWide(index, description)) ?? '';
      return { index, name, part: (description.readUInt32LE(4) & C.DEBUG_REGISTER_SUB_REGISTER) !== 0 };
    }),
  );
  const chosen =
    names?.map((name) => {
      const found = known.find((register) => register.name === name.replace(/^[@$]/, '').toLowerCase());
      if (!found) throw badArgument(`${target.arch} has no register ${name}.`, 'Leave `names` out to list them.');
      return found;
    }) ??
    known.filter(({ name, part }) =>
      all
        ? !part || /^(xmm\d+|efl)$/.test(name)
        : (EVERYDAY.test(name) && !(part && /^e(..)$/.test(name) && name !== 'efl')) || (target.arch === 'arm64' && /^d[0-7]$/.test(name)),
    );
  target.stacks.enter(frame);
  const value = Buffer.alloc(32);
  // One at a time: on a minidump, a single absent register fails the whole batch.
  return chosen.flatMap(({ index, name }) =>
    attempt(() => registers.GetValues2(C.DEBUG_REGSRC_FRAME, 1, null, index, value)) === undefined ? [] : (decode(name, value) ?? []),
  );
}
