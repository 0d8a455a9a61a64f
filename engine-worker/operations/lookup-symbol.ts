import { badArgument } from '../../common/errors/session';
import { hex } from '../../common/hex';
import { pageOf } from '../../common/page';
import type { Args, Page, Result } from '../../protocol';
import { attempt } from '../com/call';
import type { LoadedModule } from '../target/modules';
import { addressOf, checkOperand } from '../target/operands';
import { placeOf, symbolAt } from '../target/places';
import { matchingSymbols, splitSymbol } from '../target/symbol-search';
import type { Target } from '../target/target';

type Found = Result<'lookup_symbol'>;

function byAddress(target: Target, address: bigint): Found {
  const module = target.modules.at(address);
  if (!module) return { symbols: [], total: 0 };
  target.symbolFiles.fetch([module]);
  const { function: name, displacement = 0n, file, line } = placeOf(target, address);
  const symbol = { name: name ?? symbolAt(target, address)!, module: module.name, address: hex(address) };
  return { symbols: [{ ...symbol, displacement: name && hex(displacement), file, line }], total: 1 };
}

/** A variable has a type, and a function a place in the source. */
function describe(target: Target, module: LoadedModule, name: string, address: bigint): Found['symbols'][number] {
  const { symbols } = target.engine;
  const symbol = { name, module: module.name, address: hex(address) };
  const type = attempt(() => symbols.GetTypeNameWide(module.base, symbols.GetOffsetTypeId(target.memory.toEngine(address))[0]));
  if (type && type !== '<function>') return { ...symbol, type };
  const { file, line } = placeOf(target, address);
  return { ...symbol, file, line };
}

function byName(target: Target, pattern: string, page: Page): Found {
  const { modules, name } = splitSymbol(target, checkOperand(pattern));
  const matches = modules.flatMap((module) => matchingSymbols(target, module, name).map((match) => ({ ...match, module })));
  const symbols = pageOf(matches, page).map((match) => describe(target, match.module, match.name, match.address));
  return { symbols, total: matches.length };
}

export function lookupSymbol(target: Target, { symbol, address, frame, ...page }: Args<'lookup_symbol'>): Found {
  if (symbol !== undefined && address === undefined) return byName(target, symbol, page);
  if (symbol === undefined && address !== undefined) return byAddress(target, addressOf(target, address, frame));
  throw badArgument('Exactly one of `symbol` and `address` is needed.', 'Give a name with wildcards, or an address.');
}
