// Names that C++ finds in a class or a namespace: static members, and what the namespaces around a function declare.
import { enclosingScopes } from '../../analysis/expression/enclosing-scopes';
import { attempt, query } from '../com/call';
import type { LoadedModule } from '../target/modules';
import { debugInfoAt } from '../target/reader';
import { splitSymbol } from '../target/symbol-search';
import type { Target } from '../target/target';
import { sourceThis } from './captures';
import { BUILT_IN, type CType } from './ctype';
import { Datum } from './datum';
import { bindByEngine } from './engine-names';
import { localNamed } from './locals';
import { typesOf } from './types';

export const UNNAMED = "`anonymous namespace'";

/** By its full name. This finds those with quotes in their names too, which the engine's evaluator cannot read. */
export function dataNamed(target: Target, module: LoadedModule, name: string): Datum | undefined {
  const types = typesOf(target);
  using host = types.hostModule(module);
  using symbol = attempt(() => host?.FindSymbolByName(name));
  using data = symbol && attempt(() => query(symbol, 'IDebugHostData'));
  if (!data) return undefined;
  return attempt(() => new Datum(target, types.adopt(data.GetType()), { address: target.memory.fromEngine(data.GetLocation().offset) }));
}

/** `shop::Red`, of a plain `enum` in that namespace. A PDB records such an enumerator without its namespace. */
function unscopedEnumerator(target: Target, scope: string, name: string): Datum | undefined {
  const { modules, name: namespace } = splitSymbol(target, scope);
  for (const module of modules.filter(({ base }) => target.symbolFiles.hasLoadedPdb(base))) {
    const found = bindByEngine(target, `${module.alias}!${name}`);
    if (found?.type.enumerators?.has(name) && enclosingScopes(found.type.name)[0] === namespace) return found;
  }
  return undefined;
}

/** `Color::Red`. */
export function enumerator(target: Target, name: string): Datum | undefined {
  const at = name.lastIndexOf('::');
  if (at <= 0) return undefined;
  const scope = name.slice(0, at);
  const ownName = name.slice(at + 2);
  const type = typesOf(target).find(scope);
  if (!type) return unscopedEnumerator(target, scope, ownName);
  const value = type.enumerators?.get(ownName);
  return value === undefined ? undefined : Datum.of(target, type, value);
}

function declaredIn(target: Target, module: LoadedModule, scope: string, name: string): Datum | undefined {
  // Most scopes lack the name, and a breakpoint's condition would ask each of them at every hit.
  const known = target.whileLoaded(`declared ${module.base} ${scope}::${name}`, () => ({ isAbsent: false }));
  if (known.isAbsent) return undefined;
  const qualified = `${module.alias}!${scope}::${name}`;
  const bound = bindByEngine(target, qualified);
  const found =
    (bound?.storage.problem ? undefined : bound) ??
    dataNamed(target, module, `${scope}::${name}`) ??
    dataNamed(target, module, `${scope}::${UNNAMED}::${name}`) ??
    (name.includes('::') ? enumerator(target, qualified) : undefined);
  known.isAbsent = !found;
  return found;
}

/** A class's name, and then those of its bases. */
function lineageOf(type: CType | undefined, seen = new Set<string>()): string[] {
  if (!type || seen.has(type.name)) return [];
  seen.add(type.name);
  return [type.name, ...(type.members ?? []).flatMap((member) => (member.base ? lineageOf(member.type, seen) : []))];
}

function firstIn(target: Target, module: LoadedModule, scopes: string[], name: string): Datum | undefined {
  for (const scope of scopes) {
    const found = declaredIn(target, module, scope, name);
    if (found) return found;
  }
  return undefined;
}

/** `object.name` for a static member or a constant, of its class or a base. */
export function staticMember({ target, type }: Datum, name: string): Datum | undefined {
  using host = attempt(() => type.host?.GetContainingModule());
  const base = attempt(() => host?.GetBaseLocation().offset);
  const module = base === undefined ? undefined : target.modules.at(target.memory.fromEngine(base));
  return module && firstIn(target, module, lineageOf(type), name);
}

/** Of the frame that was last entered, innermost first. The global scope is not among them. */
function frameScopes(target: Target): { module: LoadedModule; scopes: string[] } | undefined {
  const frame = target.stacks.scope?.frame;
  const module = frame && target.modules.at(frame.site);
  if (!frame || !module) return undefined;
  return target.whileLoaded(`scopes ${frame.site} ${frame.level}`, () => {
    // Some versions of MSVC give a lambda a name that does not say where it is. Its captured object still does.
    const self = localNamed(target, 'this');
    const owner = self && sourceThis(self).type.inner?.name;
    const around = [...enclosingScopes(target.stacks.place(frame).function ?? ''), ...(owner ? enclosingScopes(`${owner}::`) : [])];
    const scopes = around.flatMap((scope) => [scope, ...lineageOf(typesOf(target).find(`${module.alias}!${scope}`))]);
    return { module, scopes: [...new Set(scopes)] };
  });
}

/** A static variable of the function hides the names around it. The engine knows it by its bare name. */
export function isFunctionStatic(target: Target, name: string): boolean {
  const site = target.stacks.scope?.frame.site;
  const routine = site === undefined ? undefined : debugInfoAt(target, site)?.routineAt(site);
  return routine?.statics.some((variable) => variable.name === name) ?? false;
}

/** A variable, a constant or an enumerator in the classes and namespaces around the current function. */
export function inEnclosingScope(target: Target, name: string): Datum | undefined {
  const { module, scopes = [] } = frameScopes(target) ?? {};
  return module && firstIn(target, module, scopes, name);
}

/** A type as the current function's source would name it. */
export function typeInScope(target: Target, text: string): CType | undefined {
  const types = typesOf(target);
  const name = text.replace(/^\s*((const|volatile|struct|class|union|enum)\s+)*/, '');
  if (name.startsWith('::')) return types.find(name.slice(2));
  if (name.includes('!') || name.startsWith('std::') || BUILT_IN.has(name.replace(/[\s*&]+$/, ''))) return types.find(name);
  const { module, scopes = [] } = frameScopes(target) ?? {};
  for (const scope of scopes) {
    const found = types.find(`${module!.alias}!${scope}::${name}`) ?? types.find(`${module!.alias}!${scope}::${UNNAMED}::${name}`);
    if (found) return found;
  }
  return types.find(name);
}
