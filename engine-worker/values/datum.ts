import { float80, toFloat80 } from '../../analysis/expression/float80';
import { FirstChanceError, messageOf } from '../../common/errors/error';
import { hex } from '../../common/hex';
import { attempt, ComError } from '../com/call';
import type { IModelObject } from '../com/interfaces.generated';
import type { Location } from '../com/types';
import { link } from '../io/link';
import type { Value } from '../../protocol';
import type { Target } from '../target/target';
import { builtInType, opaqueType, pathToBase, truncate, type CType, type Member } from './ctype';
import { CURRENT_CONTEXT, dataModel, displayOf, ObjectKind, readVariant } from './model';
import { typesOf } from './types';

/** A value that cannot be had. It costs that value, not the tree around it. */
export class Unavailable {
  constructor(
    readonly kind: NonNullable<Value['unavailable']>,
    readonly why: string,
  ) {}
}

/** A name, a member or a type that does not exist. Only here does it help to check the spelling. */
export class NotFound extends Unavailable {
  constructor(why: string) {
    super('error', why);
  }
}

/** ERROR_READ_FAULT, as an HRESULT. */
const READ_FAULT = 0x8007001e;

/** Whatever went wrong while one value was read costs only that value. What concerns the whole request, as an interrupt does, is thrown on. */
export function asUnavailable(problem: unknown): Unavailable {
  if (problem instanceof Unavailable) return problem;
  if (problem instanceof FirstChanceError) throw problem;
  link.checkCancelled();
  if (problem instanceof ComError && problem.hresult === READ_FAULT) return new Unavailable('memory-missing', 'its memory cannot be read');
  if (problem instanceof ComError) return new Unavailable('error', problem.detail ?? `the engine cannot read it (${hex(problem.hresult)})`);
  return new Unavailable('error', `reading it failed unexpectedly: ${messageOf(problem)}`);
}

export const notKept = (): Unavailable => new Unavailable('optimized-away', 'it is not kept at this point');

export const lostRegister = (): Unavailable =>
  new Unavailable('optimized-away', 'it is in a register whose value in this frame is not known');

/** Only a small value can be in registers; this keeps a damaged type's size from being allocated. */
const LARGEST_REGISTER_VALUE = 4096;

interface Storage {
  address?: bigint;
  /** For what is in a register, or was computed. */
  bytes?: Buffer;
  bits?: Member['bits'];
  /** A string literal, or a visualizer's text. */
  text?: string;
  /** A string literal's bytes. */
  narrow?: Buffer;
  /** An item that a visualizer made up. */
  object?: IModelObject;
  /** For what is in a register: the name by which the engine can write it. */
  variable?: string;
  /** The members of a structure that exists only in the debugger. */
  parts?: [name: string, datum: Datum][];
  /** It was reached through a pointer or a reference, so it may be the base of a larger object. */
  isIndirect?: boolean;
  problem?: Unavailable;
}

/** As C++ converts a number to an integer. What has no integer part gives 0. */
const toInteger = (value: number): bigint => (Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n);

/** In bytes: that of `__int128`. */
const WIDEST_INTEGER = 16;

export function encode(type: CType, value: bigint | number | boolean): Buffer {
  const bytes = Buffer.alloc(Math.max(WIDEST_INTEGER, type.size));
  if (type.kind === 'float' && type.size === 4) bytes.writeFloatLE(Number(value));
  else if (type.kind === 'float' && type.size === 8) bytes.writeDoubleLE(Number(value));
  else if (type.kind === 'float') toFloat80(Number(value)).copy(bytes);
  else if (type.kind === 'bool') bytes.writeUInt8(Number(value) === 0 ? 0 : 1);
  else {
    const integer = typeof value === 'bigint' ? value : toInteger(Number(value));
    bytes.writeBigUInt64LE(BigInt.asUintN(64, integer));
    bytes.writeBigUInt64LE(BigInt.asUintN(64, integer >> 64n), 8);
  }
  return bytes.subarray(0, type.size);
}

/** For a value that the data model gives no type. */
function typeFor(scalar: bigint | number | boolean): CType {
  if (typeof scalar === 'boolean') return builtInType('bool');
  if (typeof scalar === 'number') return builtInType('double');
  return builtInType(scalar < 0n ? '__int64' : 'unsigned __int64');
}

function storageAt(target: Target, type: CType, location: Location, variable: string | undefined): Storage {
  if (location.hostDefined === 0n) return { address: target.memory.fromEngine(location.offset) };
  const bytes = Buffer.alloc(Math.min(type.size, LARGEST_REGISTER_VALUE));
  const count = attempt(() => dataModel(target.engine).memory.ReadBytes(CURRENT_CONTEXT, location, bytes, BigInt(bytes.length)));
  // A structure may have only its first members in registers.
  return count ? { bytes: bytes.subarray(0, Number(count)), variable } : { problem: notKept() };
}

/** A typed value in the target. Nothing is read until it is asked for. */
export class Datum {
  constructor(
    readonly target: Target,
    readonly type: CType,
    readonly storage: Storage,
  ) {}

  static of(target: Target, type: CType | string, value: bigint | number | boolean): Datum {
    const known = typeof type === 'string' ? builtInType(type) : type;
    return new Datum(target, known, { bytes: encode(known, value) });
  }

  static text(target: Target, text: string, narrow?: Buffer): Datum {
    return new Datum(target, opaqueType('const char *'), { text, narrow });
  }

  static madeOf(target: Target, typeName: string, parts: Storage['parts']): Datum {
    return new Datum(target, { name: typeName, kind: 'struct', size: 0, members: [] }, { parts });
  }

  /** The object must outlive the result only if it is synthetic. */
  static from(target: Target, object: IModelObject, variable?: string): Datum {
    const kind = object.GetKind();
    if (kind === ObjectKind.error) {
      return new Datum(target, opaqueType(), { problem: new Unavailable('error', displayOf(object) ?? 'it cannot be evaluated') });
    }
    if (kind !== ObjectKind.intrinsic && kind !== ObjectKind.target && kind !== ObjectKind.targetReference) {
      return new Datum(target, opaqueType(), { object });
    }
    // What a visualizer computes has no type.
    const hostType = attempt(() => object.GetTypeInfo());
    const type = hostType && attempt(() => typesOf(target).adopt(hostType));
    const scalar = kind === ObjectKind.intrinsic ? readVariant((variant) => object.GetIntrinsicValue(variant)) : undefined;
    if (typeof scalar === 'string') return Datum.text(target, scalar);
    if (scalar !== undefined) {
      const scalarType = type ?? typeFor(scalar);
      return new Datum(target, scalarType, { bytes: encode(scalarType, scalar), variable });
    }
    const location = attempt(() => object.GetLocation());
    if (!type || !location) return new Datum(target, type ?? opaqueType(), { problem: notKept() });
    return new Datum(target, type, storageAt(target, type, location, variable));
  }

  get address(): bigint | undefined {
    return this.storage.address;
  }

  bytes(size = this.type.size): Buffer {
    const { address, bytes, problem } = this.storage;
    if (problem) throw problem;
    const read = bytes ?? (address === undefined ? undefined : this.target.memory.exact(address, size));
    if (read && read.length >= size) return read;
    if (bytes) throw notKept();
    throw new Unavailable('memory-missing', address === undefined ? 'it has no storage' : `the memory at ${hex(address)} cannot be read`);
  }

  /** Of an integer, character, enum, bool or pointer. */
  get integer(): bigint {
    const { type, storage } = this;
    if (type.kind === 'float') return toInteger(this.number);
    const size = Math.min(WIDEST_INTEGER, type.size);
    const padded = Buffer.concat([this.bytes(size).subarray(0, size)], WIDEST_INTEGER);
    const whole = padded.readBigUInt64LE() | (padded.readBigUInt64LE(8) << 64n);
    const { offset, length } = storage.bits ?? { offset: 0, length: size * 8 };
    return truncate(type, length, whole >> BigInt(offset));
  }

  get number(): number {
    if (this.type.kind !== 'float') return Number(this.integer);
    if (this.type.size === 4) return this.bytes().readFloatLE();
    return this.type.size === 8 ? this.bytes().readDoubleLE() : float80(this.bytes());
  }

  /** Another type's value, `offset` bytes into this one. */
  part(offset: number, type: CType, bits?: Member['bits']): Datum {
    const { address, bytes, problem } = this.storage;
    return new Datum(this.target, type, {
      address: address === undefined ? undefined : address + BigInt(offset),
      bytes: bytes?.subarray(offset),
      bits,
      problem,
    });
  }

  /** A value elsewhere in the same target. */
  at(address: bigint, type: CType): Datum {
    return new Datum(this.target, type, { address });
  }

  get pointee(): Datum {
    return this.at(this.integer, this.type.inner ?? builtInType('void'));
  }

  /** What a reference refers to; anything else is itself. */
  get referent(): Datum {
    return this.type.reference ? this.pointee : this;
  }

  /** One of its type's members. */
  of(member: Member): Datum {
    if (member.address !== undefined) return this.at(this.target.memory.fromEngine(member.address), member.type);
    if (!member.virtual) return this.part(member.offset, member.type, member.bits);
    const { table, slot, size } = member.virtual;
    const entries = this.part(table, typesOf(this.target).pointerTo(builtInType('void'))).integer;
    const fromTable = this.at(entries + BigInt(slot), builtInType(size === 8 ? '__int64' : 'int')).integer;
    return this.part(table + Number(fromTable), member.type);
  }

  /** The part of it that is a base with such a name, or itself. */
  base(isWanted: (name: string) => boolean): Datum | undefined {
    return pathToBase(this.type, isWanted)?.reduce<Datum>((datum, member) => datum.of(member), this);
  }

  /** The same value, which is shown as the whole object if it proves to be a base of one. */
  get asIndirect(): Datum {
    return new Datum(this.target, this.type, { ...this.storage, isIndirect: true });
  }

  /** A member by name: its own, a base's, or one of an unnamed union. */
  member(name: string): Datum | undefined {
    if (this.storage.parts) return this.storage.parts.find(([label]) => label === name)?.[1];
    // A member of a virtual base is hidden by one of any class that derives from that, whichever comes first.
    return this.memberAmong(name, false) ?? this.memberAmong(name, true);
  }

  private memberAmong(name: string, withVirtualBases: boolean): Datum | undefined {
    const members = this.type.members ?? [];
    const own = members.find((member) => member.name === name && !member.base);
    if (own) return this.of(own);
    for (const member of members.filter(({ base, name, virtual }) => (base || !name) && (withVirtualBases || !virtual))) {
      const inherited = this.of(member).memberAmong(name, withVirtualBases);
      if (inherited) return inherited;
    }
    return undefined;
  }

  /** Follows the first of several dotted paths that exists: layouts differ between versions of a library. */
  find(...paths: string[]): Datum | undefined {
    for (const path of paths) {
      const found = path.split('.').reduce<Datum | undefined>((datum, name) => datum?.member(name), this);
      if (found) return found;
    }
    return undefined;
  }
}
