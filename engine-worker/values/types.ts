// C++ types, read once from the data model and kept as plain objects.
import { splitTemplate, withoutQualifiers } from '../../analysis/expression/type-names';
import { attempt, query } from '../com/call';
import type { IDebugHostModule, IDebugHostSymbol, IDebugHostType } from '../com/interfaces.generated';
import { splitSymbol } from '../target/symbol-search';
import type { LoadedModule } from '../target/modules';
import type { Target } from '../target/target';
import { Arena, CURRENT_CONTEXT, each, findDataModel, readVariant, SymbolKind } from './model';
import { plainType } from './without-model';

export type TypeKind = 'void' | 'bool' | 'char' | 'int' | 'float' | 'enum' | 'pointer' | 'array' | 'struct' | 'function';

export interface Member {
  name: string;
  type: CType;
  offset: number;
  bits?: { offset: number; length: number };
  base?: boolean;
  /** A virtual base: its offset is in a table that the object points to. */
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
  host?: IDebugHostType;
}

const builtIn = (kind: TypeKind, size: number, signed: boolean, ...names: string[]): [string, CType][] =>
  names.map((name) => [name, { name, kind, size, signed }]);

export const BUILT_IN = new Map<string, CType>([
  ...builtIn('void', 0, false, 'void'),
  ...builtIn('bool', 1, false, 'bool'),
  ...builtIn('char', 1, true, 'char'),
  ...builtIn('char', 1, false, 'char8_t'),
  ...builtIn('char', 2, false, 'wchar_t', 'char16_t'),
  ...builtIn('char', 4, false, 'char32_t'),
  ...builtIn('int', 1, true, 'signed char', 'int8_t'),
  ...builtIn('int', 1, false, 'unsigned char', 'uint8_t', 'BYTE'),
  ...builtIn('int', 2, true, 'short', 'int16_t'),
  ...builtIn('int', 2, false, 'unsigned short', 'uint16_t', 'WORD'),
  ...builtIn('int', 4, true, 'int', 'long', 'int32_t', 'signed int'),
  ...builtIn('int', 4, false, 'unsigned', 'unsigned int', 'unsigned long', 'uint32_t', 'DWORD'),
  ...builtIn('int', 8, true, '__int64', 'long long', 'int64_t'),
  ...builtIn('int', 8, false, 'unsigned __int64', 'unsigned long long', 'uint64_t'),
  ...builtIn('float', 4, true, 'float'),
  ...builtIn('float', 8, true, 'double'),
]);

export const builtInType = (name: string): CType => BUILT_IN.get(name)!;

export function alignmentOf(type: CType): number {
  if (type.kind === 'array') return alignmentOf(type.inner!);
  if (type.kind !== 'struct') return Math.max(1, type.size);
  const fields = type.members!.filter(({ address }) => address === undefined);
  const widest = fields.length || type.size <= 1 ? Math.max(1, ...fields.map((member) => alignmentOf(member.type))) : 8;
  return Math.min(widest, type.size & -type.size || 1);
}

export const alignUp = (offset: number, alignment: number): number => Math.ceil(offset / alignment) * alignment;

const KINDS: TypeKind[] = ['struct', 'pointer', 'int', 'array', 'function', 'void', 'enum', 'int', 'array'];
const INTRINSICS: [TypeKind, signed: boolean][] = [
  ['void', false],
  ['bool', false],
  ['char', true],
  ['char', false],
  ['int', true],
  ['int', false],
  ['int', true],
  ['int', false],
  ['float', true],
  ['int', true],
  ['char', false],
  ['char', false],
];
const [MEMBER, STATIC] = [0, 1];

/** A type that the data model knows. Its parts are read when they are first needed. */
class HostType implements CType {
  readonly kind: TypeKind;
  readonly size: number;
  readonly signed?: boolean;
  readonly reference?: boolean;
  private parts: { inner?: CType; members?: Member[]; enumerators?: Map<string, bigint> } = {};

  constructor(
    private readonly types: Types,
    readonly name: string,
    readonly host: IDebugHostType,
  ) {
    const hostKind = host.GetTypeKind();
    this.kind = KINDS[hostKind] ?? 'void';
    this.size = Number(attempt(() => host.GetSize()) ?? 0n);
    if (this.kind === 'pointer') this.reference = [1, 2].includes(host.GetPointerKind());
    if (this.kind === 'enum') this.signed = this.inner?.signed ?? true;
    if (hostKind === 7) [this.kind, this.signed] = INTRINSICS[attempt(() => host.GetIntrinsicType(Buffer.alloc(2))) ?? 4] ?? ['int', false];
    if (this.kind === 'char' && /^(un)?signed char$/.test(name)) [this.kind, this.signed] = ['int', name[0] === 's'];
    // clang leaves the definition out of a program that does not instantiate it, and the layout is fixed.
    if (this.size === 0 && name.startsWith('std::__cxx11::basic_string<')) this.size = 2 * types.pointerSize + 16;
  }

  get inner(): CType | undefined {
    const inner = (): IDebugHostType => (this.kind === 'function' ? this.host.GetFunctionReturnType() : this.host.GetBaseType());
    return (this.parts.inner ??= attempt(() => this.types.adopt(inner())) ?? (this.kind === 'enum' ? undefined : builtInType('void')));
  }

  private children(kind: number): IDebugHostSymbol[] {
    using enumerator = attempt(() => this.host.EnumerateChildren(kind, null));
    return enumerator ? [...each(() => enumerator.GetNext())] : [];
  }

  private baseOf(symbol: IDebugHostSymbol): Member {
    using base = query(symbol, 'IDebugHostBaseClass');
    using newer = attempt(() => query(symbol, 'IDebugHostBaseClass2'));
    const type = this.types.adopt(symbol.GetType());
    const [table, slot, size] = (attempt(() => newer?.IsVirtual() && newer.GetVirtualBaseOffsetLocation()) || []).map((value) =>
      Number(BigInt.asIntN(64, BigInt(value))),
    );
    return {
      name: type.name,
      type,
      base: true,
      offset: Number(attempt(() => base.GetOffset()) ?? 0n),
      ...(size && { virtual: { table: table!, slot: slot!, size } }),
    };
  }

  private fieldOf(symbol: IDebugHostSymbol): Member | undefined {
    using field = query(symbol, 'IDebugHostField');
    const [name = '', location] = [symbol.GetName(), field.GetLocationKind()];
    if (location !== MEMBER && location !== STATIC) return undefined;
    const host = symbol.GetType();
    const [offset = 0, length = 0] = attempt(() => host.GetBitField()) ?? [];
    const type = this.types.adopt(host);
    if (location === STATIC) return { name, type, offset: 0, address: field.GetLocation().offset };
    return { name, type, offset: Number(field.GetOffset()), ...(length && { bits: { offset, length } }) };
  }

  get members(): Member[] {
    const read = (kind: number, convert: (symbol: IDebugHostSymbol) => Member | undefined): Member[] =>
      this.children(kind).flatMap((child) => {
        using symbol = child;
        return attempt(() => convert(symbol)) ?? [];
      });
    return (this.parts.members ??=
      this.kind === 'struct'
        ? [...read(SymbolKind.baseClass, (symbol) => this.baseOf(symbol)), ...read(SymbolKind.field, (symbol) => this.fieldOf(symbol))]
        : []);
  }

  get enumerators(): Map<string, bigint> {
    const entry = (child: IDebugHostSymbol): [string, bigint] => {
      using symbol = child;
      using field = query(symbol, 'IDebugHostField');
      const value = BigInt(readVariant((variant) => field.GetValue(variant)) ?? 0);
      return [symbol.GetName() ?? '', (this.signed ? BigInt.asIntN : BigInt.asUintN)(this.size * 8, value)];
    };
    return (this.parts.enumerators ??= new Map(this.kind === 'enum' ? this.children(SymbolKind.field).map(entry) : []));
  }
}

/** The types of one target. Values hold on to them, so they last as long as it does. */
export class Types implements Disposable {
  private readonly arena = new Arena();

  constructor(private readonly target: Target) {}

  /** A module may be rebuilt and loaded again at the same address. */
  private get known(): Map<string, CType> {
    return this.target.whileLoaded('known types', () => new Map<string, CType>());
  }

  get pointerSize(): number {
    return this.target.memory.pointerSize;
  }

  /** Takes over the reference. */
  adopt(host: IDebugHostType): CType {
    const name = attempt(() => host.GetName()) ?? '';
    using module = attempt(() => host.GetContainingModule());
    // Unnamed types share a name, and so may local ones.
    const key = /<(unnamed|anonymous|lambda)|`/.test(name)
      ? undefined
      : `${attempt(() => module?.GetBaseLocation().offset)} ${name} ${attempt(() => host.GetSize())}`;
    const known = key && this.known.get(key);
    if (known) return (host.release(), known);
    const type = new HostType(this, name, this.arena.keep(host));
    if (key) this.known.set(key, type);
    return type;
  }

  pointerTo(inner: CType, reference = false): CType {
    return { name: `${inner.name} ${reference ? '&' : '*'}`, kind: 'pointer', size: this.pointerSize, inner, reference };
  }

  arrayOf(inner: CType, count: number): CType {
    return { name: `${inner.name} [${count}]`, kind: 'array', size: inner.size * count, inner };
  }

  hostModule({ base }: LoadedModule): IDebugHostModule | undefined {
    const { engine, memory } = this.target;
    return attempt(() =>
      findDataModel(engine)?.symbols.FindModuleByLocation(CURRENT_CONTEXT, { hostDefined: 0n, offset: memory.toEngine(base) }),
    );
  }

  private lookUp(name: string, near?: CType): CType | undefined {
    const inModule = (module: IDebugHostModule | undefined, plain: string): CType | undefined => {
      using _module = module;
      const spellings = new Set([plain, plain.replace(/,\s+/g, ',').replace(/>(?=>)/g, '> ')]);
      return [...spellings].reduce<CType | undefined>(
        (found, spelling) => found ?? (module && attempt(() => this.adopt(module.FindTypeByName(spelling)))),
        undefined,
      );
    };
    if (near?.host)
      return inModule(
        attempt(() => near.host!.GetContainingModule()),
        name,
      );
    const { modules, name: plain } = splitSymbol(this.target, name);
    for (const module of modules) {
      if (this.target.symbolFiles.load(module) !== 'pdb') continue;
      const found = findDataModel(this.target.engine)
        ? inModule(this.hostModule(module), plain)
        : plainType(this.target, this, this.target.memory.toEngine(module.base), plain);
      if (found) return found;
    }
    return undefined;
  }

  /** A type as it is written in source, with qualifiers, pointers and array bounds. `near` picks the module. */
  find(text: string, near?: CType): CType | undefined {
    const name = withoutQualifiers(text).replace(/\s+/g, ' ');
    const [, element, count] = /^(.*?)\s*\[(\d+)\]$/.exec(name) ?? [];
    if (element || /[*&]$/.test(name)) {
      const inner = this.find(element ?? name.replace(/\s*(\*|&&?)$/, ''), near);
      return inner && (element ? this.arrayOf(inner, Number(count)) : this.pointerTo(inner, name.endsWith('&')));
    }
    const sized = /^(size_t|uintptr_t)$/.test(name) ? `uint${this.pointerSize * 8}_t` : name;
    const spelled = name.replace(/^std::(w?)string$/, (_, wide: string) => {
      const char = wide ? 'wchar_t' : 'char';
      const tail = `basic_string<${char},std::char_traits<${char}>,std::allocator<${char}> >`;
      return this.lookUp(`std::${tail}`, near) ? `std::${tail}` : `std::__cxx11::${tail}`;
    });
    return (
      BUILT_IN.get(sized.replace(/^std::/, '')) ?? this.target.whileLoaded(`type ${near?.name} ${name}`, () => this.lookUp(spelled, near))
    );
  }

  /** A template argument that is a type. */
  argument(type: CType, index: number): CType | undefined {
    const text = splitTemplate(type.name).args[index];
    const byModel = (): CType | undefined => {
      using symbol = type.host?.GetGenericArgumentAt(BigInt(index));
      return symbol && this.adopt(query(symbol, 'IDebugHostType'));
    };
    return text === undefined ? undefined : (this.find(text, type) ?? attempt(byModel));
  }

  [Symbol.dispose](): void {
    this.arena[Symbol.dispose]();
  }
}

export const typesOf = (target: Target): Types => target.untilClosed('types', () => new Types(target));
