// A type that the data model knows. Its parts are read when they are first needed.
import { attempt, query } from '../com/call';
import type { IDebugHostSymbol, IDebugHostType } from '../com/interfaces.generated';
import { builtInType, truncate, type CType, type Member, type TypeKind } from './ctype';
import { each, readVariant, SymbolKind } from './model';

export interface TypeOwner {
  readonly pointerSize: number;
  /** Takes over the reference. */
  adopt(host: IDebugHostType): CType;
}

// The enumerations are those of dbgmodel.h, in its order.

const TYPE_KINDS: (TypeKind | 'intrinsic')[] = [
  'struct', // TypeUDT
  'pointer', // TypePointer
  'int', // TypeMemberPointer
  'array', // TypeArray
  'function', // TypeFunction
  'void', // TypeTypedef
  'enum', // TypeEnum
  'intrinsic', // TypeIntrinsic
  'array', // TypeExtendedArray
];

export const TYPE_INTRINSIC = TYPE_KINDS.indexOf('intrinsic');

type Scalar = Pick<CType, 'kind' | 'signed'>;

const INTRINSIC_KINDS: Scalar[] = [
  { kind: 'void', signed: false }, // IntrinsicVoid
  { kind: 'bool', signed: false }, // IntrinsicBool
  { kind: 'char', signed: true }, // IntrinsicChar
  { kind: 'char', signed: false }, // IntrinsicWChar
  { kind: 'int', signed: true }, // IntrinsicInt
  { kind: 'int', signed: false }, // IntrinsicUInt
  { kind: 'int', signed: true }, // IntrinsicLong
  { kind: 'int', signed: false }, // IntrinsicULong
  { kind: 'float', signed: true }, // IntrinsicFloat
  { kind: 'int', signed: true }, // IntrinsicHRESULT
  { kind: 'char', signed: false }, // IntrinsicChar16
  { kind: 'char', signed: false }, // IntrinsicChar32
];

const PointerKind = { reference: 1, rValueReference: 2 };
const LocationKind = { member: 0, static: 1, constant: 2 };
/** libstdc++'s string is a pointer, a length and this many bytes for short text. */
const GNU_SMALL_STRING_BYTES = 16;
/** In Microsoft's ABI, one of a class's virtual bases always has this place in its table. In MinGW's the nearest is three words away. */
const FIRST_MICROSOFT_SLOT = 4;

function intrinsicOf(name: string, host: IDebugHostType): Scalar {
  // Programs use these two as small numbers.
  if (name === 'signed char' || name === 'unsigned char') return builtInType(name);
  const carrier = Buffer.alloc(2);
  const kind = attempt(() => host.GetIntrinsicType(carrier));
  if (kind === undefined) return builtInType(name ? 'int' : 'void');
  return INTRINSIC_KINDS[kind] ?? builtInType('unsigned int');
}

export class HostType implements CType {
  readonly kind: TypeKind;
  readonly size: number;
  readonly signed?: boolean;
  readonly reference?: boolean;
  private readonly parts: { inner?: CType; members?: Member[]; enumerators?: Map<string, bigint>; constants?: Map<string, bigint> } = {};

  constructor(
    private readonly types: TypeOwner,
    readonly name: string,
    readonly host: IDebugHostType,
  ) {
    const kind = TYPE_KINDS[host.GetTypeKind()] ?? 'void';
    const scalar: Scalar = kind === 'intrinsic' ? intrinsicOf(name, host) : { kind };
    this.kind = scalar.kind;
    this.signed = kind === 'enum' ? (this.inner?.signed ?? true) : scalar.signed;
    if (kind === 'pointer') this.reference = [PointerKind.reference, PointerKind.rValueReference].includes(host.GetPointerKind());
    this.size = Number(attempt(() => host.GetSize()) ?? 0n);
    // clang leaves the definition out of a program that does not instantiate it, and the layout is fixed.
    if (this.size === 0 && name.startsWith('std::__cxx11::basic_string<')) this.size = 2 * types.pointerSize + GNU_SMALL_STRING_BYTES;
  }

  private readInner(): CType | undefined {
    const { host, kind } = this;
    const inner = attempt(() => this.types.adopt(kind === 'function' ? host.GetFunctionReturnType() : host.GetBaseType()));
    return inner ?? (kind === 'enum' ? undefined : builtInType('void'));
  }

  get inner(): CType | undefined {
    this.parts.inner ??= this.readInner();
    return this.parts.inner;
  }

  /** What `read` makes of each child of one kind. Those that the engine fails on are left out. */
  private children<T>(kind: number, read: (symbol: IDebugHostSymbol) => T | undefined): T[] {
    using enumerator = attempt(() => this.host.EnumerateChildren(kind, null));
    const found: T[] = [];
    for (using symbol of enumerator ? each(() => enumerator.GetNext()) : []) {
      const child = attempt(() => read(symbol));
      if (child !== undefined) found.push(child);
    }
    return found;
  }

  private virtualPlaceOf(symbol: IDebugHostSymbol): Member['virtual'] {
    using base = attempt(() => query(symbol, 'IDebugHostBaseClass2'));
    const place = attempt(() => (base?.IsVirtual() ? base.GetVirtualBaseOffsetLocation() : undefined));
    if (!place) return undefined;
    const [table, slot, size] = place;
    const signed = (value: bigint): number => Number(BigInt.asIntN(64, value));
    return size ? { table: signed(table), slot: signed(slot), size: Number(size) } : undefined;
  }

  private baseOf(symbol: IDebugHostSymbol): Member {
    using base = query(symbol, 'IDebugHostBaseClass');
    const type = this.types.adopt(symbol.GetType());
    const offset = Number(attempt(() => base.GetOffset()) ?? 0n);
    return { name: type.name, type, base: true, offset, virtual: this.virtualPlaceOf(symbol) };
  }

  private fieldOf(symbol: IDebugHostSymbol): Member | undefined {
    using field = query(symbol, 'IDebugHostField');
    const name = symbol.GetName() ?? '';
    const location = field.GetLocationKind();
    if (location !== LocationKind.member && location !== LocationKind.static) return undefined;
    const host = symbol.GetType();
    const [offset, length] = attempt(() => host.GetBitField()) ?? [0, 0];
    const type = this.types.adopt(host);
    if (location === LocationKind.static) return { name, type, offset: 0, address: field.GetLocation().offset };
    return { name, type, offset: Number(field.GetOffset()), bits: length ? { offset, length } : undefined };
  }

  /** In MinGW's ABI, a virtual base's offset is a whole word that lies before the virtual table. The PDB gives only how far. */
  private bases(): Member[] {
    const bases = this.children(SymbolKind.baseClass, (symbol) => this.baseOf(symbol));
    if (bases.some(({ virtual }) => virtual?.slot === FIRST_MICROSOFT_SLOT)) return bases;
    const size = this.types.pointerSize;
    return bases.map((base) => (base.virtual ? { ...base, virtual: { table: 0, slot: -base.virtual.slot, size } } : base));
  }

  get members(): Member[] {
    if (this.kind !== 'struct') return [];
    this.parts.members ??= [...this.bases(), ...this.children(SymbolKind.field, (symbol) => this.fieldOf(symbol))];
    return this.parts.members;
  }

  private enumeratorOf(symbol: IDebugHostSymbol): [name: string, value: bigint] {
    using field = query(symbol, 'IDebugHostField');
    const value = BigInt(readVariant((variant) => field.GetValue(variant)) ?? 0);
    return [symbol.GetName() ?? '', truncate(this, this.size * 8, value)];
  }

  private constantOf(symbol: IDebugHostSymbol): [name: string, value: bigint] | undefined {
    using field = query(symbol, 'IDebugHostField');
    const value = field.GetLocationKind() === LocationKind.constant ? readVariant((variant) => field.GetValue(variant)) : undefined;
    return typeof value === 'bigint' ? [symbol.GetName() ?? '', value] : undefined;
  }

  get constants(): Map<string, bigint> {
    this.parts.constants ??= new Map(this.children(SymbolKind.field, (symbol) => this.constantOf(symbol)));
    return this.parts.constants;
  }

  get enumerators(): Map<string, bigint> {
    this.parts.enumerators ??= new Map(this.kind === 'enum' ? this.children(SymbolKind.field, (symbol) => this.enumeratorOf(symbol)) : []);
    return this.parts.enumerators;
  }
}
