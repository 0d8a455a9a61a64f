// A frame's registers, by the engine's names for them.
import { float80 } from '../../analysis/expression/float80';
import { badArgument } from '../../common/errors/session';
import { hex } from '../../common/hex';
import type { Args, Register } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { DEBUG_REGISTER_DESCRIPTION, DEBUG_VALUE } from '../com/structures';
import type { Stacks } from './stacks';
import type { TargetState } from './state';

type RegistersNeeds = TargetState & { readonly stacks: Stacks };

export interface RegisterName {
  index: number;
  name: string;
  /** It lies inside another register, as eax does in rax. */
  isPart: boolean;
  /** In bytes. */
  size: number;
}

const ARM_FLAGS = { V: 28, C: 29, Z: 30, N: 31 };
/** For each status register, the bits of its flags. */
const FLAGS: Record<string, Record<string, number>> = {
  efl: { CF: 0, PF: 2, AF: 4, ZF: 6, SF: 7, TF: 8, IF: 9, DF: 10, OF: 11 },
  psr: ARM_FLAGS,
  cpsr: ARM_FLAGS,
};
const EVERYDAY = /^([re]([a-d]x|[sd]i|[sbi]p)|r\d+|x\d+|fp|lr|sp|pc|efl|c?psr|[c-gs]s|xmm\d+|mxcsr)$/;

/** In bytes, by DEBUG_VALUE's type. */
const VALUE_SIZES: Record<number, number> = {
  [C.DEBUG_VALUE_INT8]: 1,
  [C.DEBUG_VALUE_INT16]: 2,
  [C.DEBUG_VALUE_INT32]: 4,
  [C.DEBUG_VALUE_INT64]: 8,
  [C.DEBUG_VALUE_FLOAT32]: 4,
  [C.DEBUG_VALUE_FLOAT64]: 8,
  [C.DEBUG_VALUE_FLOAT80]: 10,
  [C.DEBUG_VALUE_FLOAT128]: 16,
  [C.DEBUG_VALUE_VECTOR64]: 8,
  [C.DEBUG_VALUE_VECTOR128]: 16,
};

/** Every register of the target's architecture, in the order of the engine's indexes. */
export function registerNames(target: TargetState): RegisterName[] {
  const { registers } = target.engine;
  return target.whileLoaded(`registers ${target.arch}`, () =>
    Array.from({ length: registers.GetNumberRegisters() }, (_, index) => {
      const description = DEBUG_REGISTER_DESCRIPTION.encode();
      const name = attempt(() => registers.GetDescriptionWide(index, description)) ?? '';
      const { Type, Flags, SubregLength } = DEBUG_REGISTER_DESCRIPTION.decode(description);
      const isPart = (Flags & C.DEBUG_REGISTER_SUB_REGISTER) !== 0;
      return { index, name, isPart, size: isPart ? SubregLength / 8 : (VALUE_SIZES[Type] ?? 0) };
    }),
  );
}

/** True for a register that, in the entered frame, may hold a leftover of a function that the frame called. */
export function isLostRegister(target: RegistersNeeds, name: string): boolean {
  const known = target.stacks.scope?.registers;
  return known !== undefined && !known.has(name) && registerNames(target).some((register) => register.name === name);
}

/** In the entered frame. `type` is that of a DEBUG_VALUE. */
export function registerValue({ engine }: TargetState, index: number): { type: number; bytes: Buffer } | undefined {
  const value = DEBUG_VALUE.encode();
  if (attempt(() => engine.registers.GetValues2(C.DEBUG_REGSRC_FRAME, 1, null, index, value)) === undefined) return undefined;
  const type = DEBUG_VALUE.Type.read(value);
  const size = VALUE_SIZES[type];
  return size === undefined ? undefined : { type, bytes: DEBUG_VALUE.RawBytes.read(value).subarray(0, size) };
}

/** JSON has no NaN or infinity. */
const jsonNumber = (value: number): number | string => (Number.isFinite(value) ? value : String(value));

const hexDigits = (bytes: Buffer): string => `0x${Buffer.from(bytes).reverse().toString('hex')}`;

function flagsIn(name: string, value: bigint): string[] | undefined {
  const flags = FLAGS[name];
  return flags && Object.keys(flags).filter((flag) => (value >> BigInt(flags[flag]!)) & 1n);
}

function describe(name: string, type: number, bytes: Buffer): Register {
  switch (type) {
    case C.DEBUG_VALUE_FLOAT32:
      return { name, kind: 'float', value: jsonNumber(bytes.readFloatLE()) };
    case C.DEBUG_VALUE_FLOAT64:
      return { name, kind: 'float', value: jsonNumber(bytes.readDoubleLE()) };
    case C.DEBUG_VALUE_FLOAT80:
      return { name, kind: 'float', value: jsonNumber(float80(bytes)) };
    case C.DEBUG_VALUE_VECTOR64:
      return { name, kind: 'vector', value: hexDigits(bytes) };
    case C.DEBUG_VALUE_VECTOR128:
    case C.DEBUG_VALUE_FLOAT128: {
      // A float has seven significant digits.
      const float32 = [0, 4, 8, 12].map((lane) => jsonNumber(Number(bytes.readFloatLE(lane).toPrecision(7))));
      const float64 = [0, 8].map((lane) => jsonNumber(bytes.readDoubleLE(lane)));
      return { name, kind: 'vector', value: hexDigits(bytes), float32, float64 };
    }
    default: {
      const value = BigInt(hexDigits(bytes));
      return { name, value: hex(value), flags: flagsIn(name, value) };
    }
  }
}

function named(target: TargetState, name: string): RegisterName {
  const wanted = name.replace(/^[@$]/, '').toLowerCase();
  const found = registerNames(target).find((register) => register.name === wanted);
  if (!found) throw badArgument(`${target.arch} has no register ${name}.`, 'Name no registers to list them.');
  return found;
}

/** The engine calls xmm a part of ymm, and efl a part of rflags. */
const isWhole = ({ name, isPart }: RegisterName): boolean => !isPart || /^(xmm\d+|efl)$/.test(name);

function isEveryday({ arch }: TargetState, { name, isPart }: RegisterName): boolean {
  // On x64, eax is only the low half of rax.
  if (isPart && /^e(?!fl)..$/.test(name)) return false;
  // ARM64 passes floating-point arguments in d0 to d7.
  return EVERYDAY.test(name) || (arch === 'arm64' && /^d[0-7]$/.test(name));
}

export function readRegisters(
  target: RegistersNeeds,
  { frame, all, names }: Args<'registers'>,
): { registers: Register[]; unavailable?: string[] } {
  const chosen =
    names?.map((name) => named(target, name)) ??
    registerNames(target).filter((register) => (all ? isWhole(register) : isEveryday(target, register)));
  target.stacks.enter(frame);
  const registers: Register[] = [];
  const unavailable: string[] = [];
  // One at a time: on a minidump, a single absent register fails the whole batch.
  for (const { index, name } of chosen) {
    const value = registerValue(target, index);
    if (!value) continue;
    if (isLostRegister(target, name)) unavailable.push(name);
    else registers.push(describe(name, value.type, value.bytes));
  }
  return { registers, unavailable: unavailable.length ? unavailable : undefined };
}
