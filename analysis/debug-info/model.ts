// What a PDB says about functions, variables and types, with no trace of its file format.

/** `end` is the first address past it. */
export interface Range {
  start: bigint;
  end: bigint;
}

export const covers = (ranges: readonly Range[], address: bigint): boolean =>
  ranges.some(({ start, end }) => address >= start && address < end);

export interface PointerType {
  kind: 'pointer';
  size: number;
  isReference: boolean;
  readonly target: Type;
}

export interface RecordType {
  kind: 'record';
  name: string;
  /** 0 for a type that the PDB declares and never defines. */
  size: number;
  readonly members: Member[];
  /** The virtual methods that it introduces, each at its offset in the virtual table. */
  readonly virtualMethods: Member[];
  /** The names of all the virtual methods that it declares, overrides too. */
  readonly virtualNames: string[];
}

export type Type =
  | PointerType
  | RecordType
  | { kind: 'array'; size: number; readonly element: Type }
  | { kind: 'function'; size: 0; readonly returns: Type }
  | { kind: 'scalar'; size: number; isSigned: boolean; isLongDouble?: true }
  | { kind: 'void' | 'unknown'; size: 0 };

export const UNKNOWN_TYPE: Type = { kind: 'unknown', size: 0 };

export interface Member {
  /** Absent for a base class. */
  name?: string;
  offset: number;
  readonly type: Type;
}

/** A function's own body, or one copy of a function that was inlined into it. */
export interface Scope {
  readonly name: string;
  ranges: Range[];
  parent?: Scope;
  readonly returns: Type;
}

/** x86 code with no frame pointer addresses its variables from the slot of its return address. */
export const VIRTUAL_FRAME = 'vframe';

/** Where a variable is kept, and for which code. Registers have their 64-bit names on both architectures. */
export interface Home {
  register: string;
  /** Present when the variable is in memory, this far from where the register points. */
  offset?: number;
  /** Present when only a part of the variable is here: the part's offset in it. */
  piece?: number;
  ranges: Range[];
  /** The compiler gave one home for the whole scope. Optimised code may keep other values there. */
  wholeScope?: boolean;
}

export interface Variable {
  name: string;
  readonly type: Type;
  isParameter: boolean;
  scope: Scope;
  /** The block that declares it. The function's body has depth 1. */
  block: { depth: number; ranges: Range[] };
  homes: Home[];
}

export interface Global {
  name: string;
  address: bigint;
  readonly type: Type;
}

export interface Routine {
  start: bigint;
  /** Its first range holds `start`. Profile-guided optimisation moves cold code into further ones. */
  body: Scope;
  /** Each comes after the one that it was inlined into. */
  inlined: Scope[];
  /** In the order of their declarations. */
  variables: Variable[];
  statics: Global[];
  /** Absent where the compiler does not say. */
  optimized?: boolean;
  neverReturns: boolean;
  /** Whether it returns a class by value that Microsoft's ABI passes through a hidden pointer, however small it is. */
  returnsClass(): boolean;
  /** How far into its class's object a method's `this` points: an override gets its base's part. Absent if it has no `this`. */
  thisOffset(): number | undefined;
  /** The addresses at which the line table has an entry, in order. Each starts an instruction. */
  lines(): { address: bigint; line: number }[];
}

/** The scopes that hold an address, innermost first. */
export function scopesAt(routine: Routine, address: bigint): Scope[] {
  const scopes: Scope[] = [];
  const innermost = routine.inlined.findLast(({ ranges }) => covers(ranges, address)) ?? routine.body;
  for (let scope: Scope | undefined = innermost; scope; scope = scope.parent) scopes.push(scope);
  return scopes;
}
