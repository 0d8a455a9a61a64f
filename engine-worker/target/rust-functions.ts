// Rust's functions by their paths.
import { partsOf } from '../../analysis/diagnosis/function-names';
import { isFunctionAt } from '../../analysis/rust/functions';
import { isRustSource } from '../../analysis/rust/names';
import type { LoadedModule } from './modules';
import { isOwnCode, placeOf } from './places';
import { debugInfoAt } from './reader';
import { matchingSymbols } from './symbol-search';
import type { Target } from './target';

function hasRust(target: Target, module: LoadedModule): boolean {
  if (target.symbolFiles.load(module) !== 'pdb') return false;
  return target.whileLoaded(`has rust ${module.base}`, () => target.symbolFiles.pdb(module)?.sourceFiles().some(isRustSource) ?? false);
}

/** The entry of every instance. The standard library's count only where the program has none: `push` seldom means `Vec`'s. */
export function rustFunctions(target: Target, modules: LoadedModule[], path: string): bigint[] {
  const name = partsOf(path).at(-1)!;
  const found = modules
    .filter((module) => hasRust(target, module))
    .flatMap((module) => matchingSymbols(target, module, `*::${name}*`))
    .filter(({ name: symbol, address }) => isFunctionAt(path, symbol, () => debugInfoAt(target, address)?.routineAt(address)))
    .map(({ address }) => address)
    .filter((address) => isRustSource(placeOf(target, address).file));
  const own = found.filter((address) => isOwnCode(target, address, placeOf(target, address)));
  return [...new Set(own.length > 0 ? own : found)];
}
