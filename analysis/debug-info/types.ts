// From a type's index in a PDB to its layout. What a type refers to is read when it is first asked for.
import { cString, parsed } from '../formats/bytes';
import type { ReadStream } from '../formats/msf';
import {
  CONSTSYM,
  CV_FUNCATTR,
  CV_PROP,
  Leaf,
  lfArray,
  lfClass,
  lfEnum,
  lfFuncId,
  lfMember,
  lfMFunc,
  lfModifier,
  lfPointer,
  lfProc,
  lfUnion,
  mlMethod,
  RECORD,
} from './codeview';
import { UNKNOWN_TYPE, type Member, type RecordType, type Type } from './model';
import { TypeStream } from './type-stream';

const TPI_STREAM = 2;
const IPI_STREAM = 4;
/** Lower indexes are the built-in types: the low byte says which, and the next says whether it is a pointer to that. */
const FIRST_RECORD_INDEX = 0x1000;
const T_VOID = 0x03;
const T_REAL128 = 0x43;
const POINTER_SIZES: Record<number, number> = { 4: 4, 6: 8 };
const SIGNED_SIZES: Record<number, number> = {
  ...{ 0x10: 1, 0x68: 1, 0x70: 1, 0x11: 2, 0x72: 2, 0x08: 4, 0x12: 4, 0x74: 4 },
  ...{ 0x13: 8, 0x76: 8, 0x40: 4, 0x41: 8 },
};
const UNSIGNED_SIZES: Record<number, number> = {
  ...{ 0x20: 1, 0x30: 1, 0x69: 1, 0x7c: 1, 0x21: 2, 0x71: 2, 0x73: 2, 0x7a: 2 },
  ...{ 0x22: 4, 0x75: 4, 0x7b: 4, 0x23: 8, 0x77: 8 },
};
/** CV_PTR_MODE_LVREF and CV_PTR_MODE_RVREF. */
const REFERENCE_MODES = [1, 4];
const CV_PTR_64 = 0x0c;
/** CV_MTintro and CV_MTpureintro: a method that takes a new slot in the virtual table. */
const INTRODUCING = [4, 6];
/** CV_MTvirtual and CV_MTpurevirt. */
const OVERRIDING = [1, 5];
/** LF_CHAR, LF_SHORT, LF_USHORT, LF_LONG, LF_ULONG, LF_REAL32, LF_REAL64, LF_QUADWORD and LF_UQUADWORD. */
const NUMERIC_SIZES: Record<number, number> = {
  0x8000: 1,
  0x8001: 2,
  0x8002: 2,
  0x8003: 4,
  0x8004: 4,
  0x8005: 4,
  0x8006: 8,
  0x8009: 8,
  0x800a: 8,
};
const LF_NUMERIC = 0x8000;
const LF_PAD0 = 0xf0;
/** A compiler defines a class's unnamed members just after the class. Judged: room for a large class's other types. */
const UNNAMED_TYPE_DISTANCE = 2000;

/** The mprop bits of CV_fldattr_t. */
const methodProperty = (attr: number): number => (attr >> 2) & 7;
const isVirtual = (property: number): boolean => INTRODUCING.includes(property) || OVERRIDING.includes(property);

/** Reads the parts of a record that have no fixed size. */
class Cursor {
  constructor(
    private readonly bytes: Buffer,
    public at: number,
  ) {}

  number(): number {
    const leaf = this.bytes.readUInt16LE(this.at);
    this.at += 2;
    if (leaf < LF_NUMERIC) return leaf;
    const size = NUMERIC_SIZES[leaf] ?? 0;
    // A double holds 48 bits exactly, and no size or offset needs more.
    const value = size && this.bytes.readUIntLE(this.at, Math.min(size, 6));
    this.at += size;
    return value;
  }

  uint32(): number {
    this.at += 4;
    return this.bytes.readUInt32LE(this.at - 4);
  }

  name(): Buffer {
    const end = this.bytes.indexOf(0, this.at);
    const name = this.bytes.subarray(this.at, end < 0 ? undefined : end);
    this.at += name.length + 1;
    return name;
  }
}

/** An S_CONSTANT record. `bytes` are those of its number, as the record has them. */
export function readConstant(record: Buffer): { name: string; typeIndex: number; bytes: Buffer } {
  const cursor = new Cursor(record, CONSTSYM.size);
  cursor.number();
  // A number that does not fit in the leaf follows it.
  const afterLeaf = CONSTSYM.size + 2;
  const bytes = record.subarray(cursor.at > afterLeaf ? afterLeaf : CONSTSYM.size, cursor.at);
  return { name: cursor.name().toString(), typeIndex: CONSTSYM.typind.read(record), bytes };
}

type Fields = Pick<RecordType, 'members' | 'virtualMethods' | 'virtualNames'>;

interface RecordHeader {
  property: number;
  field: number;
  size: number;
  name: Buffer;
  uniqueName?: Buffer;
}

function recordHeader(record: Buffer): RecordHeader | undefined {
  const leaf = RECORD.rectyp.read(record);
  if (![Leaf.CLASS, Leaf.STRUCTURE, Leaf.INTERFACE, Leaf.UNION].includes(leaf)) return undefined;
  const fixed = leaf === Leaf.UNION ? lfUnion : lfClass;
  const { property, field } = fixed.decode(record);
  const cursor = new Cursor(record, fixed.size);
  const size = cursor.number();
  const name = cursor.name();
  return { property, field, size, name, uniqueName: property & CV_PROP.hasuniquename ? cursor.name() : undefined };
}

function builtIn(index: number): Type {
  const kind = index & 0xff;
  const pointerSize = POINTER_SIZES[index >> 8];
  if (pointerSize) return { kind: 'pointer', size: pointerSize, isReference: false, target: builtIn(kind) };
  if (index === T_VOID) return { kind: 'void', size: 0 };
  if (index === T_REAL128) return { kind: 'scalar', size: 16, isSigned: true, isLongDouble: true };
  const size = SIGNED_SIZES[index] ?? UNSIGNED_SIZES[index];
  return size ? { kind: 'scalar', size, isSigned: index in SIGNED_SIZES } : UNKNOWN_TYPE;
}

export class Types {
  private readonly known = new Map<number, Type>();
  private readonly streams = new Map<number, TypeStream>();

  constructor(private readonly read: ReadStream) {}

  private stream(index: number): TypeStream {
    if (!this.streams.has(index)) this.streams.set(index, new TypeStream(this.read, index));
    return this.streams.get(index)!;
  }

  at(index: number): Type {
    if (index < FIRST_RECORD_INDEX) return builtIn(index);
    if (!this.known.has(index)) {
      // Marked first, so that a damaged record that refers to itself ends there.
      this.known.set(index, UNKNOWN_TYPE);
      this.known.set(index, parsed(() => this.parse(index)) ?? UNKNOWN_TYPE);
    }
    return this.known.get(index)!;
  }

  /** Adds a `type` that is read when it is first used. */
  typed<T extends object>(owner: T, index: number): T & { readonly type: Type } {
    return Object.defineProperty(owner, 'type', { get: () => this.at(index), enumerable: true }) as T & { type: Type };
  }

  returnedBy(functionIndex: number): Type {
    const type = this.at(functionIndex);
    return type.kind === 'function' ? type.returns : UNKNOWN_TYPE;
  }

  returnsClass(functionIndex: number): boolean {
    const attributes = parsed(() => {
      const record = this.stream(TPI_STREAM).record(functionIndex);
      return record && (RECORD.rectyp.read(record) === Leaf.MFUNCTION ? lfMFunc : lfProc).funcattr.read(record);
    });
    return ((attributes ?? 0) & CV_FUNCATTR.cxxreturnudt) !== 0;
  }

  thisOffset(functionIndex: number): number | undefined {
    return parsed(() => {
      const record = this.stream(TPI_STREAM).record(functionIndex);
      const method = record && RECORD.rectyp.read(record) === Leaf.MFUNCTION ? lfMFunc.decode(record) : undefined;
      return method?.thistype ? method.thisadjust : undefined;
    });
  }

  /** A function that was inlined, by its index in the stream of ids. */
  inlinee(id: number): { name: string; returns: Type } | undefined {
    return parsed(() => {
      const record = this.stream(IPI_STREAM).record(id);
      if (!record || ![Leaf.FUNC_ID, Leaf.MFUNC_ID].includes(RECORD.rectyp.read(record))) return undefined;
      return { name: cString(record, lfFuncId.size), returns: this.returnedBy(lfFuncId.type.read(record)) };
    });
  }

  private parse(index: number): Type | undefined {
    const record = this.stream(TPI_STREAM).record(index);
    if (!record) return undefined;
    const at = (other: number): Type => this.at(other);
    switch (RECORD.rectyp.read(record)) {
      case Leaf.MODIFIER:
      case Leaf.BITFIELD:
        return at(lfModifier.type.read(record));
      case Leaf.ENUM:
        return at(lfEnum.utype.read(record));
      case Leaf.PROCEDURE:
      case Leaf.MFUNCTION: {
        const { type } = lfModifier.decode(record);
        return {
          kind: 'function',
          size: 0,
          get returns() {
            return at(type);
          },
        };
      }
      case Leaf.POINTER: {
        const { utype, attr } = lfPointer.decode(record);
        return {
          kind: 'pointer',
          size: (attr & 0x1f) === CV_PTR_64 ? 8 : 4,
          isReference: REFERENCE_MODES.includes((attr >> 5) & 7),
          get target() {
            return at(utype);
          },
        };
      }
      case Leaf.ARRAY:
        return { kind: 'array', size: new Cursor(record, lfArray.size).number(), element: at(lfArray.elemtype.read(record)) };
      default: {
        const header = recordHeader(record);
        return header && this.recordType(header.property & CV_PROP.fwdref ? (this.definitionOf(header, index) ?? header) : header);
      }
    }
  }

  /** Types refer to a class by its declaration. The definition is another record, filed under the hash of its name. */
  private definitionOf(declared: RecordHeader, declaredAt: number): RecordHeader | undefined {
    const stream = this.stream(TPI_STREAM);
    const keyOf = ({ uniqueName, name }: RecordHeader): Buffer => uniqueName ?? name;
    const found: RecordHeader[] = [];
    // An unnamed type is filed under the hash of its whole record, which the declaration does not give.
    const candidates =
      declared.uniqueName && declared.name.toString().endsWith('<unnamed-tag>')
        ? Array.from({ length: UNNAMED_TYPE_DISTANCE }, (_, distance) => declaredAt + distance)
        : stream.withHashOf(declared.property & CV_PROP.scoped ? keyOf(declared) : declared.name);
    for (const index of candidates) {
      const record = stream.record(index);
      const header = record && recordHeader(record);
      if (header && !(header.property & CV_PROP.fwdref) && keyOf(header).equals(keyOf(declared))) found.push(header);
    }
    // Two source files may each have a type of this name, and nothing says which one is meant.
    return found.every(({ size }) => size === found[0]!.size) ? found[0] : undefined;
  }

  private recordType({ name, size, field }: RecordHeader): RecordType {
    let fields: Fields | undefined;
    const readFields = (): NonNullable<typeof fields> => (fields ??= this.fieldList(field, name.toString()));
    return {
      kind: 'record',
      name: name.toString(),
      size,
      get members() {
        return readFields().members;
      },
      get virtualMethods() {
        return readFields().virtualMethods;
      },
      get virtualNames() {
        return readFields().virtualNames;
      },
    };
  }

  /** `index` is that of an LF_METHODLIST. Up to the first virtual method, its entries have one size. */
  private hasVirtualOverload(index: number): boolean {
    const list = this.stream(TPI_STREAM).record(index) ?? Buffer.alloc(0);
    return mlMethod.decodeAll(list.subarray(RECORD.size)).some(({ attr }) => isVirtual(methodProperty(attr)));
  }

  private fieldList(first: number, className: string): Fields {
    const members: Member[] = [];
    const virtualMethods: Member[] = [];
    const virtualNames: string[] = [];
    // A long list goes on in another record. A set visits what is added to it, once.
    const lists = new Set([first]);
    // With MinGW's ABI no method says which slot it takes. In a class with no base they take the slots in order.
    let itanium: { slotSize: number; next: number } | undefined;
    const readMethod = (cursor: Cursor, property: number, index: number): void => {
      const offset = INTRODUCING.includes(property) ? cursor.uint32() : undefined;
      const name = cursor.name().toString();
      if (isVirtual(property)) virtualNames.push(name);
      if (offset !== undefined) virtualMethods.push(this.typed({ offset, name }, index));
      else if (itanium && OVERRIDING.includes(property)) {
        virtualMethods.push(this.typed({ offset: itanium.next, name }, index));
        itanium.next += itanium.slotSize * (name.startsWith('~') ? 2 : 1);
      }
    };
    const readList = (list: Buffer): void => {
      const cursor = new Cursor(list, RECORD.size);
      while (cursor.at + lfMember.size <= list.length) {
        const { leaf, attr, index } = lfMember.decode(list, cursor.at);
        cursor.at += lfMember.size;
        if (leaf === Leaf.MEMBER) members.push(this.typed({ offset: cursor.number(), name: cursor.name().toString() }, index));
        else if (leaf === Leaf.BCLASS) members.push(this.typed({ offset: cursor.number() }, index));
        else if (leaf === Leaf.ONEMETHOD) readMethod(cursor, methodProperty(attr), index);
        else if (leaf === Leaf.VFUNCTAB && members.every(({ name }) => name)) itanium = { slotSize: this.at(index).size, next: 0 };
        else if (leaf === Leaf.METHOD) {
          // Overloads are listed elsewhere. Unless they are constructors, they may take slots too.
          const name = cursor.name().toString();
          if (!className.includes(name)) itanium = undefined;
          if (this.hasVirtualOverload(index)) virtualNames.push(name);
        } else if (leaf === Leaf.STMEMBER || leaf === Leaf.NESTTYPE) cursor.name();
        else if (leaf === Leaf.VBCLASS || leaf === Leaf.IVBCLASS) {
          // A virtual base has no fixed offset.
          cursor.uint32();
          cursor.number();
          cursor.number();
        } else if (leaf === Leaf.INDEX) lists.add(index);
        else if (leaf !== Leaf.VFUNCTAB) return;
        while ((list[cursor.at] ?? 0) > LF_PAD0) cursor.at++;
      }
    };
    for (const index of lists) parsed(() => readList(this.stream(TPI_STREAM).record(index) ?? Buffer.alloc(0)));
    return { members, virtualMethods, virtualNames };
  }
}
