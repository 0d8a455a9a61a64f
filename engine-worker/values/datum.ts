import { float80 } from '../../analysis/expression/float80';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import type { IModelObject } from '../com/interfaces.generated';
import type { Value } from '../../protocol';
import type { Target } from '../target/target';
import { CURRENT_CONTEXT, dataModel, displayOf, ObjectKind, readVariant } from './model';
import { builtInType, typesOf, type CType, type Member } from './types';

/** A value that cannot be had. It costs that value, not the tree around it. */
export class Unavailable {
  constructor(
    readonly kind: NonNullable<Value['unavailable']>,
    readonly why: string,
  ) {}
}

interface Storage {
  address?: bigint;
  /** For what is in a register, or was computed. */
  bytes?: Buffer;
  bits?: Member['bits'];
  /** A string literal, or a visualizer's text. */
  text?: string;
  /** An item that a visualizer made up. */
  object?: IModelObject;
  /** A variable in a register, which only the engine can write. */
  variable?: string;
  problem?: Unavailable;
}

export function encode(type: CType, value: bigint | number): Buffer {
  const bytes = Buffer.alloc(Math.max(8, type.size));
  if (type.kind === 'float') bytes[type.size === 4 ? 'writeFloatLE' : 'writeDoubleLE'](Number(value));
  else if (type.kind === 'bool') bytes[0] = Number(Boolean(value));
  else
    bytes.writeBigUInt64LE(BigInt.asUintN(64, typeof value === 'bigint' ? value : Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n));
  return bytes.subarray(0, type.size);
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
    return new Datum(target, known, { bytes: encode(known, typeof value === 'boolean' ? Number(value) : value) });
  }

  static text(target: Target, text: string): Datum {
    return new Datum(target, { name: 'const char *', kind: 'void', size: 0 }, { text });
  }

  /** The object must outlive the result only if it is synthetic. */
  static from(target: Target, object: IModelObject, variable?: string): Datum {
    const kind = object.GetKind();
    const nothing: CType = { name: '', kind: 'void', size: 0 };
    if (kind === ObjectKind.error)
      return new Datum(target, nothing, { problem: new Unavailable('error', displayOf(object) ?? 'it cannot be evaluated') });
    if (kind !== ObjectKind.intrinsic && kind !== ObjectKind.target && kind !== ObjectKind.targetReference)
      return new Datum(target, nothing, { object });
    const type = attempt(() => typesOf(target).adopt(object.GetTypeInfo()));
    const location = attempt(() => object.GetLocation());
    const scalar = kind === ObjectKind.intrinsic ? readVariant((variant) => object.GetIntrinsicValue(variant)) : undefined;
    if (typeof scalar === 'string') return Datum.text(target, scalar);
    if (scalar !== undefined)
      return new Datum(target, type ?? typeFor(scalar), {
        bytes: encode(type ?? typeFor(scalar), typeof scalar === 'boolean' ? Number(scalar) : scalar),
        variable,
      });
    if (!type || !location)
      return new Datum(target, type ?? nothing, { problem: new Unavailable('optimized-away', 'it is not kept at this point') });
    if (location.hostDefined === 0n) return new Datum(target, type, { address: target.memory.fromEngine(location.offset) });
    const bytes = Buffer.alloc(Math.min(type.size, 4096));
    const read = attempt(() => dataModel(target.engine).memory.ReadBytes(CURRENT_CONTEXT, location, bytes, BigInt(bytes.length)));
    return new Datum(
      target,
      type,
      read ? { bytes, variable } : { problem: new Unavailable('optimized-away', 'it is not kept at this point') },
    );
  }

  get address(): bigint | undefined {
    return this.storage.address;
  }

  bytes(size = this.type.size): Buffer {
    const { address, bytes, problem } = this.storage;
    if (problem) throw problem;
    const read = bytes ?? (address === undefined ? undefined : this.target.memory.exact(address, size));
    if (!read || read.length < size)
      throw new Unavailable('memory-missing', address === undefined ? 'it has no storage' : `the memory at ${hex(address)} cannot be read`);
    return read;
  }

  /** Of an integer, character, enum, bool or pointer. */
  get integer(): bigint {
    const { bits } = this.storage;
    if (this.type.kind === 'float') return BigInt(Math.trunc(this.number) || 0);
    const size = Math.min(16, this.type.size);
    const whole = Buffer.concat([this.bytes(size).subarray(0, size)], 16);
    const raw = whole.readBigUInt64LE() | (whole.readBigUInt64LE(8) << 64n);
    return (this.type.signed ? BigInt.asIntN : BigInt.asUintN)(bits?.length ?? size * 8, raw >> BigInt(bits?.offset ?? 0));
  }

  get number(): number {
    if (this.type.kind !== 'float') return Number(this.integer);
    return this.type.size === 4
      ? this.bytes().readFloatLE()
      : this.type.size === 8
        ? this.bytes().readDoubleLE()
        : float80(Buffer.concat([this.bytes()], 10));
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

  of(member: Member): Datum {
    if (member.address !== undefined) return this.at(this.target.memory.fromEngine(member.address), member.type);
    if (!member.virtual) return this.part(member.offset, member.type, member.bits);
    const { table, slot, size } = member.virtual;
    const entries = this.part(table, typesOf(this.target).pointerTo(builtInType('void'))).integer;
    return this.part(table + Number(this.at(entries + BigInt(slot), builtInType(size === 8 ? '__int64' : 'int')).integer), member.type);
  }

  /** A member by name: its own, a base's, or one of an unnamed union. */
  member(name: string): Datum | undefined {
    const members = this.type.members ?? [];
    const own = members.find((member) => member.name === name && !member.base);
    if (own) return this.of(own);
    for (const member of members) {
      const inherited = (member.base || !member.name) && this.of(member).member(name);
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

function typeFor(scalar: bigint | number | boolean): CType {
  return builtInType(
    typeof scalar === 'boolean' ? 'bool' : typeof scalar === 'number' ? 'double' : scalar < 0n ? '__int64' : 'unsigned __int64',
  );
}

/** The offset of a base within a class, where no virtual inheritance is in the way. */
export function baseOffset(derived: CType, base: CType): number | undefined {
  if (derived.name === base.name) return 0;
  for (const member of derived.members ?? []) {
    const inner = member.base && !member.virtual ? baseOffset(member.type, base) : undefined;
    if (inner !== undefined) return member.offset + inner;
  }
  return undefined;
}
