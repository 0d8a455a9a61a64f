// C++ types as plain objects, and those that the language itself has.
import type { IDebugHostType } from '../com/interfaces.generated';

export type TypeKind = 'void' | 'bool' | 'char' | 'int' | 'float' | 'enum' | 'pointer' | 'array' | 'struct' | 'function';

export interface Member {
  name: string;
  type: CType;
  offset: number;
  bits?: { offset: number; length: number };
  base?: boolean;
  /** A virtual base. The pointer at offset `table` leads to a table, whose entry of `size` bytes at `slot` has the base's offset. */
  virtual?: { table: number; slot: number; size: number };
  /** Of a static member. */
  address?: bigint;
}

export interface CType {
  name: string;
  kind: TypeKind;
  size: number;
  signed?: boolean;
  reference?: boolean;
  /** What a pointer points to, an array holds, or a function returns. */
  readonly inner?: CType;
  readonly members?: Member[];
  readonly enumerators?: Map<string, bigint>;
  /** The members that are constants, and so have no storage. */
  readonly constants?: Map<string, bigint>;
  /** The data model's own object for it. */
  host?: IDebugHostType;
}

const BUILT_IN_TYPES: (Omit<CType, 'name'> & { names: string[] })[] = [
  { kind: 'void', size: 0, signed: false, names: ['void'] },
  { kind: 'bool', size: 1, signed: false, names: ['bool'] },
  { kind: 'char', size: 1, signed: true, names: ['char'] },
  { kind: 'char', size: 1, signed: false, names: ['char8_t'] },
  { kind: 'char', size: 2, signed: false, names: ['wchar_t', 'char16_t'] },
  { kind: 'char', size: 4, signed: false, names: ['char32_t'] },
  { kind: 'int', size: 1, signed: true, names: ['signed char', 'int8_t'] },
  { kind: 'int', size: 1, signed: false, names: ['unsigned char', 'uint8_t', 'BYTE'] },
  { kind: 'int', size: 2, signed: true, names: ['short', 'int16_t'] },
  { kind: 'int', size: 2, signed: false, names: ['unsigned short', 'uint16_t', 'WORD'] },
  { kind: 'int', size: 4, signed: true, names: ['int', 'long', 'int32_t', 'signed int'] },
  { kind: 'int', size: 4, signed: false, names: ['unsigned', 'unsigned int', 'unsigned long', 'uint32_t', 'DWORD'] },
  { kind: 'int', size: 8, signed: true, names: ['__int64', 'long long', 'int64_t'] },
  { kind: 'int', size: 8, signed: false, names: ['unsigned __int64', 'unsigned long long', 'uint64_t'] },
  // The engine calls these two by Rust's names, in any language.
  { kind: 'int', size: 16, signed: true, names: ['__int128', '__int128_t', 'i128'] },
  { kind: 'int', size: 16, signed: false, names: ['unsigned __int128', '__uint128_t', 'u128'] },
  { kind: 'float', size: 4, signed: true, names: ['float'] },
  { kind: 'float', size: 8, signed: true, names: ['double'] },
];

export const BUILT_IN = new Map<string, CType>(
  BUILT_IN_TYPES.flatMap(({ names, ...type }) => names.map((name) => [name, { name, ...type }] as const)),
);

/** MinGW's, of which the x87's ten bytes are used. Microsoft's is a `double`. */
export const LONG_DOUBLE: CType = { name: 'long double', kind: 'float', size: 16, signed: true };

export const builtInType = (name: string): CType => BUILT_IN.get(name)!;

/** For a value of which no more is known than its type's name, if that. */
export const opaqueType = (name = ''): CType => ({ name, kind: 'void', size: 0 });

/** Cuts an integer to a number of bits, and gives it the type's sign. */
export function truncate({ signed }: CType, bits: number, value: bigint): bigint {
  return signed ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
}

/** A PDB does not record it, so it is worked out as a compiler does by default. */
export function alignmentOf(type: CType): number {
  if (type.kind === 'array') return alignmentOf(type.inner!);
  if (type.kind !== 'struct') return Math.max(1, type.size);
  const fields = type.members!.filter(({ address }) => address === undefined);
  // A class with a size and no fields lacks its definition, or holds only a pointer to its virtual table.
  const widest = fields.length || type.size <= 1 ? Math.max(1, ...fields.map((member) => alignmentOf(member.type))) : 8;
  // A size is a multiple of the alignment, which gives packed structures away.
  const largestPowerOfTwoInSize = type.size & -type.size || 1;
  return Math.min(widest, largestPowerOfTwoInSize);
}

export const alignUp = (offset: number, alignment: number): number => Math.ceil(offset / alignment) * alignment;

/** No real class has this many levels of bases; a damaged PDB can make one its own base. */
export const DEEPEST_BASE = 32;

/** The bases that lead from a class to the first one with such a name; none if that is the class itself. */
export function pathToBase(derived: CType, isWanted: (name: string) => boolean, depth = 0): Member[] | undefined {
  if (isWanted(derived.name)) return [];
  for (const member of depth < DEEPEST_BASE ? (derived.members ?? []) : []) {
    const rest = member.base ? pathToBase(member.type, isWanted, depth + 1) : undefined;
    if (rest) return [member, ...rest];
  }
  return undefined;
}

export const derivesFrom = (derived: CType, base: CType): boolean => pathToBase(derived, (name) => name === base.name) !== undefined;

/** The class itself counts too. */
export const hasUndefinedBase = (type: CType, depth = 0): boolean =>
  type.size === 0 ||
  (depth < DEEPEST_BASE && (type.members ?? []).some((member) => member.base && hasUndefinedBase(member.type, depth + 1)));

/** The offset of a base within a class, where no virtual inheritance is in the way. */
export function baseOffset(derived: CType, base: CType): number | undefined {
  const path = pathToBase(derived, (name) => name === base.name);
  return path?.every((member) => !member.virtual) ? path.reduce((sum, { offset }) => sum + offset, 0) : undefined;
}
