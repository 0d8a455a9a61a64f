// A target's types, found by name or taken from the data model, and kept.
import { splitTemplate, withoutQualifiers } from '../../analysis/expression/type-names';
import { attempt, query } from '../com/call';
import type { IDebugHostModule, IDebugHostType } from '../com/interfaces.generated';
import type { LoadedModule } from '../target/modules';
import { splitSymbol } from '../target/symbol-search';
import type { Target } from '../target/target';
import { BUILT_IN, LONG_DOUBLE, type CType } from './ctype';
import { HostType, TYPE_INTRINSIC } from './host-type';
import { Arena, CURRENT_CONTEXT, findDataModel, locationOf } from './model';
import { typeByName } from './without-model';

/** The types of one target. Values hold on to them, so they last until a module is unloaded. */
export class Types implements Disposable {
  private readonly arena = new Arena();
  /** By module, name and size. Unnamed and local types share those, as may one of a PDB that has been loaded in another's place. */
  private readonly known = new Map<string, HostType[]>();

  constructor(private readonly target: Target) {}

  get pointerSize(): number {
    return this.target.memory.pointerSize;
  }

  /** Takes over the reference. */
  adopt(host: IDebugHostType): CType {
    const name = attempt(() => host.GetName()) ?? '';
    // The engine knows nothing of this type but its size.
    if (!name && attempt(() => host.GetTypeKind() === TYPE_INTRINSIC && Number(host.GetSize()) === LONG_DOUBLE.size)) {
      host.release();
      return LONG_DOUBLE;
    }
    using module = attempt(() => host.GetContainingModule());
    const key = `${attempt(() => module?.GetBaseLocation().offset)} ${name} ${attempt(() => host.GetSize())}`;
    const namesakes = this.known.get(key) ?? [];
    this.known.set(key, namesakes);
    const same = namesakes.find((type) => attempt(() => type.host.CompareAgainst(host, 0)));
    if (same) {
      host.release();
      return same;
    }
    const type = new HostType(this, name, this.arena.keep(host));
    namesakes.unshift(type);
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
    return attempt(() => findDataModel(engine)?.symbols.FindModuleByLocation(CURRENT_CONTEXT, locationOf(memory.toEngine(base))));
  }

  /** Releases the module. */
  private lookUpIn(given: IDebugHostModule | undefined, name: string): CType | undefined {
    using module = given;
    if (!module) return undefined;
    const asInPdb = name.replace(/,\s+/g, ',').replace(/>(?=>)/g, '> ');
    for (const spelling of new Set([name, asInPdb])) {
      const found = attempt(() => this.adopt(module.FindTypeByName(spelling)));
      if (found) return found;
    }
    return undefined;
  }

  private lookUp(qualified: string, near?: CType): CType | undefined {
    const { engine, memory, symbolFiles } = this.target;
    if (near?.host) {
      const module = attempt(() => near.host!.GetContainingModule());
      return this.lookUpIn(module, qualified);
    }
    const { modules, name } = splitSymbol(this.target, qualified);
    for (const module of modules) {
      if (symbolFiles.load(module) !== 'pdb') continue;
      const found = findDataModel(engine)
        ? this.lookUpIn(this.hostModule(module), name)
        : typeByName(engine.symbols, this, memory.toEngine(module.base), name);
      if (found) return found;
    }
    return undefined;
  }

  /** `std::string` is a typedef, which a PDB seldom holds. */
  private lookUpString(char: string, near?: CType): CType | undefined {
    const name = `basic_string<${char},std::char_traits<${char}>,std::allocator<${char}> >`;
    return this.lookUp(`std::${name}`, near) ?? this.lookUp(`std::__cxx11::${name}`, near);
  }

  private named(name: string, near?: CType): CType | undefined {
    const builtInName = name.replace(/^std::/, '').replace(/^(size_t|uintptr_t)$/, `uint${this.pointerSize * 8}_t`);
    return (
      BUILT_IN.get(builtInName) ??
      this.target.whileLoaded(`type ${near?.name} ${name}`, () => {
        if (name === 'std::string') return this.lookUpString('char', near);
        if (name === 'std::wstring') return this.lookUpString('wchar_t', near);
        return this.lookUp(name, near);
      })
    );
  }

  /** A type as it is written in source, with qualifiers, pointers and array bounds. `near` picks the module. */
  find(text: string, near?: CType): CType | undefined {
    const name = withoutQualifiers(text).replace(/\s+/g, ' ');
    const array = /^(?<element>.+?)\s*\[(?<count>\d+)\]$/.exec(name)?.groups;
    if (array) {
      const element = this.find(array.element!, near);
      return element && this.arrayOf(element, Number(array.count));
    }
    if (/[*&]$/.test(name)) {
      const pointee = this.find(name.replace(/\s*(\*|&&?)$/, ''), near);
      return pointee && this.pointerTo(pointee, name.endsWith('&'));
    }
    return this.named(name, near);
  }

  /** A template argument that is a type. */
  argument(type: CType, index: number): CType | undefined {
    const text = splitTemplate(type.name).args[index];
    if (text === undefined) return undefined;
    const byModel = (): CType | undefined => {
      using symbol = type.host?.GetGenericArgumentAt(BigInt(index));
      return symbol && this.adopt(query(symbol, 'IDebugHostType'));
    };
    return this.find(text, type) ?? attempt(byModel);
  }

  [Symbol.dispose](): void {
    this.arena[Symbol.dispose]();
  }
}

export const typesOf = (target: Target): Types => target.untilUnloaded('types', () => new Types(target));
