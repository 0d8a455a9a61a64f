// Writing a value to memory, to a variable that is in a register, or to a register.
import { friendlyName } from '../../analysis/expression/type-names';
import { rustTypeName } from '../../analysis/rust/names';
import { notLive, unreadable } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt, ComError } from '../com/call';
import { DEBUG_VALUE_INT64 } from '../com/constants.generated';
import { DEBUG_VALUE } from '../com/structures';
import type { Target } from '../target/target';
import { convert, refuse } from './arithmetic';
import { builtInType, type Member } from './ctype';
import { encode, type Datum } from './datum';
import { evaluateByEngine } from './engine-names';
import { inRustFrame } from './rust/types';

/** The data model does not assign to a register. False when the name is not one. */
function setRegister({ engine: { registers, symbols } }: Target, name: string, value: Datum): boolean {
  const index = name.startsWith('@') ? attempt(() => registers.GetIndexByNameWide(name.slice(1))) : undefined;
  if (index === undefined) return false;
  // With a frame's scope set, the engine would refuse.
  symbols.ResetScope();
  registers.SetValue(index, DEBUG_VALUE.encode({ I64: value.integer, Type: DEBUG_VALUE_INT64 }));
  return true;
}

function asLiteral(value: Datum): string {
  const { kind, name } = value.type;
  if (kind === 'float') return value.number.toExponential();
  return kind === 'pointer' ? `(${name})${hex(value.integer)}` : String(value.integer);
}

function storeInRegister({ target, storage: { variable } }: Datum, value: Datum): void {
  // A caller's register is wherever a callee has saved it. The engine would write the thread's own, which belongs to the innermost frame.
  if (variable && target.stacks.scope?.frame.isCaller) refuse("it is in a register, and only the innermost frame's can be changed");
  if (!variable) refuse('that is not a variable');
  try {
    if (!setRegister(target, variable, value)) evaluateByEngine(target, `${variable} = ${asLiteral(value)}`);
  } catch (error) {
    if (error instanceof ComError) refuse(error.detail ?? 'it is not kept in a place that can be written');
    throw error;
  }
  target.changed();
}

/** The whole word of a bit field, with the field replaced. */
function withBitField(place: Datum, { offset, length }: NonNullable<Member['bits']>, value: bigint): Buffer {
  const word = { ...builtInType('unsigned __int64'), size: place.type.size };
  const mask = ((1n << BigInt(length)) - 1n) << BigInt(offset);
  const others = place.part(0, word).integer & ~mask;
  return encode(word, others | ((value << BigInt(offset)) & mask));
}

function storeText({ target, type }: Datum, address: bigint, text: string): void {
  const bytes = Buffer.from(`${text}\0`, type.inner!.size === 2 ? 'utf16le' : 'utf8');
  if (bytes.length > type.size) refuse(`the text does not fit in ${type.name}`);
  target.memory.write(address, bytes);
}

/** Rust cuts no number to fit, and its code relies on an enum having one of its variants. */
function checkForRust(given: Datum, { type, integer }: Datum): void {
  const name = rustTypeName(type.name);
  if (type.kind === 'enum' && ![...type.enumerators!.values()].includes(integer)) refuse(`${name} has no variant with that number`);
  if (type.kind === 'int' && given.integer !== integer) refuse(`${given.integer} does not fit in ${name}`);
}

/** Returns the place with its new value. */
export function store(place: Datum, value: Datum): Datum {
  const { target, type, address, storage } = place;
  target.beforeWrite?.('Assigning');
  if (!target.isLive) throw notLive('Assignment');
  if (storage.problem) throw storage.problem;
  if (address !== undefined && !target.memory.exact(address, 1)) throw unreadable(hex(address));
  if (type.kind === 'array' && type.inner?.kind === 'char' && value.storage.text !== undefined && address !== undefined) {
    storeText(place, address, value.storage.text);
    return place;
  }
  // A standard type, and in Rust any, may own memory, which a copy of its bytes would share.
  if (type.kind === 'struct' && (value.type.name !== type.name || type.name.startsWith('std::') || inRustFrame(target))) {
    refuse(`${(inRustFrame(target) ? rustTypeName : friendlyName)(type.name)} cannot be assigned as a whole; set its members or elements`);
  }
  if (type.kind === 'array') refuse('an array cannot be assigned as a whole; set its elements');
  const converted = type.kind === 'struct' ? value : convert(value, type);
  if (inRustFrame(target)) checkForRust(value, converted);
  if (address === undefined) {
    storeInRegister(place, converted);
    return converted;
  }
  target.memory.write(address, storage.bits ? withBitField(place, storage.bits, converted.integer) : converted.bytes());
  return place;
}
