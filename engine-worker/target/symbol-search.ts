// Symbols by name, with wildcards.
import { noSuchModule } from '../../common/errors/target';
import { matchesWildcard } from '../../common/text';
import { attempt } from '../com/call';
import { link } from '../io/link';
import type { LoadedModule } from './modules';
import { loadProgramSymbols } from './operands';
import type { Target } from './target';

/** Bounds the memory and time that a pattern such as `*` can take. */
const MOST_MATCHES = 100_000;

export function matchingSymbols(
  target: Target,
  module: LoadedModule,
  pattern: string,
  limit = MOST_MATCHES,
): { name: string; address: bigint }[] {
  const { symbols } = target.engine;
  const search = attempt(() => symbols.StartSymbolMatchWide(`${module.alias}!${pattern}`));
  const found: { name: string; address: bigint }[] = [];
  if (search === undefined) return found;
  try {
    for (let match; found.length < limit && (match = attempt(() => symbols.GetNextSymbolMatchWide(search)));) {
      link.checkCancelled();
      found.push({ name: match[0].slice(match[0].indexOf('!') + 1), address: target.memory.fromEngine(match[1]) });
    }
  } finally {
    symbols.EndSymbolMatch(search);
  }
  return found;
}

/** The modules that `[module!]name` means, and the name. */
export function splitSymbol(target: Target, symbol: string): { modules: LoadedModule[]; name: string } {
  const [, qualifier, name = symbol] = /^([^!<(]+)(?<!operator)!(.*)$/.exec(symbol) ?? [];
  if (qualifier === undefined || /[*?]/.test(qualifier)) {
    loadProgramSymbols(target);
    const all = target.modules.all.toSorted((a, b) => Number(a.system) - Number(b.system));
    return {
      modules:
        qualifier === undefined
          ? all.filter((module) => !target.symbolFiles.isDeferred(module))
          : all.filter(({ alias }) => matchesWildcard(qualifier, alias)),
      name,
    };
  }
  const module = target.modules.named(qualifier);
  if (!module) throw noSuchModule(qualifier);
  target.symbolFiles.fetch([module]);
  return { modules: [module], name };
}
