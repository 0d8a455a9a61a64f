// From a function's name or a source line to the addresses at which to stop.
import { decodeStep, type Step } from '../../analysis/code/decode';
import { records } from '../../analysis/formats/bytes';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { matchingSymbols } from '../target/symbol-search';
import type { LoadedModule } from '../target/modules';
import { placeOf } from '../target/places';
import { functionAt } from '../target/stack-world';
import type { Target } from '../target/target';

const [ENTRY_SIZE, MOST_ENTRIES] = [64, 2048];
const LONGEST_PROLOGUE = 64;

export function stepAt(target: Target, address: bigint): Step | undefined {
  const decoded = decodeStep(target.memory.read(address, 15), address, target.arch);
  return decoded ?? (target.arch === 'arm' ? { address, next: address + 2n, flow: 'jump' } : undefined);
}

/** Past a function's prologue, where its arguments can be read. Any other address is left as it is. */
export function afterPrologue(target: Target, address: bigint): bigint {
  const extent = functionAt(target, address);
  const { line, displacement: intoFunction } = placeOf(target, address);
  // On a debug server the PDB cannot be read here, and the lines must do.
  if (extent ? extent.start !== address || extent.optimized : !line || intoFunction) return address;
  if (extent?.bodyStart) return address + BigInt(extent.bodyStart);
  // clang does not record the prologue's end, but gives the body's first instruction a line entry of its own.
  for (
    let step = stepAt(target, address), count = 0;
    step && count < LONGEST_PROLOGUE && (step.flow === 'next' || step.flow === 'call');
    step = stepAt(target, step.next), count++
  ) {
    const [found, , displacement] = attempt(() => target.engine.symbols.GetLineByOffsetWide(target.memory.toEngine(step.next))) ?? [];
    if (found !== line || displacement === 0n) return step.next;
  }
  return address;
}

const segments = (path: string): string[] =>
  path
    .toLowerCase()
    .split(/[\\/]/)
    .filter((part) => part && part !== '.')
    .reverse();

/** How many parts at the end of two paths are the same. */
function likeness(wanted: string[], path: string): number {
  const given = segments(path);
  const differs = wanted.findIndex((part, index) => part !== given[index]);
  return differs < 0 ? wanted.length : differs;
}

const programModules = (target: Target): LoadedModule[] =>
  target.modules.all.filter((module) => !module.system || !target.symbolFiles.isDeferred(module));

function fallsInto(target: Target, from: bigint, to: bigint): boolean {
  let step = stepAt(target, from);
  for (let count = 0; step && step.next < to && count < 500 && step.flow !== 'jump' && step.flow !== 'return'; count++)
    step = stepAt(target, step.next);
  return step?.next === to && step.flow !== 'jump' && step.flow !== 'return';
}

/** The first code of a line, or of the next line that has any, in every function and inlined copy that holds it. */
export function lineAddresses(target: Target, file: string, line: number): { addresses: bigint[]; line?: number; known: boolean } {
  const wanted = segments(file);
  const sources = programModules(target)
    .flatMap((module) => target.symbolFiles.pdb(module)?.sourceFiles() ?? [])
    .filter((path) => path.toLowerCase().endsWith(wanted[0] ?? '/'));
  const best = Math.max(1, ...sources.map((path) => likeness(wanted, path)));
  const paths = new Set(
    target.isRemote && sources.length === 0 ? [`*${wanted[0]}`] : sources.filter((path) => likeness(wanted, path) === best),
  );
  const table = Buffer.alloc(ENTRY_SIZE * MOST_ENTRIES);
  const lookUp = (path: string, number: number, flags: number): { address: bigint; line: number }[] => {
    const count =
      attempt(() =>
        target.engine.symbols.GetSourceEntriesByLineWide(number, path, flags | C.DEBUG_GSEL_NO_SYMBOL_LOADS, table, MOST_ENTRIES),
      ) ?? 0;
    return [...records(table, 0, count, ENTRY_SIZE)].map((entry) => ({
      address: target.memory.fromEngine(entry.readBigUInt64LE(8)),
      line: entry.readUInt32LE(44),
    }));
  };
  const nearest = Math.min(
    ...[...paths]
      .flatMap((path) => lookUp(path, line, C.DEBUG_GSEL_ALLOW_HIGHER | C.DEBUG_GSEL_NEAREST_ONLY))
      .map((entry) => entry.line)
      .filter((found) => found >= line),
  );
  const entries = Number.isFinite(nearest)
    ? [...paths]
        .flatMap((path) => [...lookUp(path, nearest, 0), ...lookUp(path, nearest, C.DEBUG_GSEL_INLINE_CALLSITE)])
        .filter((entry) => entry.line === nearest)
    : [];
  const addresses: bigint[] = [];
  let previous: bigint | undefined;
  for (const address of [...new Set(entries.map((entry) => entry.address))].sort((a, b) => (a < b ? -1 : 1))) {
    const extent = functionAt(target, address);
    const sameFunction = previous !== undefined && extent && functionAt(target, previous)?.start === extent.start;
    // The optimiser copies lines, and each copy needs a breakpoint; later pieces of one copy do not.
    if (!sameFunction || (extent.optimized && !fallsInto(target, previous!, address))) addresses.push(afterPrologue(target, address));
    previous = address;
  }
  return { addresses, line: addresses.length ? nearest : undefined, known: paths.size > 0 };
}

/** Every overload, instance and inlined copy of a function. `undefined` when the text is not a function's name. */
export function functionAddresses(target: Target, text: string): bigint[] | undefined {
  const [, qualifier, name] =
    /^(?:([^!<(]+)!)?([\p{L}_~`*][\p{L}\p{N}_:~`' *?]*(?:<.*>[\w:~]*)?(?:(?<=operator)\S+?)?)(?:\(.*\))?$/u.exec(text) ?? [];
  if (!name || /^poi\(/.test(text)) return undefined;
  const named = qualifier === undefined ? undefined : target.modules.named(qualifier);
  target.symbolFiles.fetch([named]);
  const search = (modules: LoadedModule[], patterns: string[]): bigint[] => {
    const found = patterns.flatMap((pattern) =>
      modules.flatMap((module) => (target.symbolFiles.load(module) === 'none' ? [] : matchingSymbols(target, module, pattern, 500))),
    );
    const isCode = (address: bigint): boolean => functionAt(target, address) !== undefined || (target.memory.isExecutable(address) ?? true);
    return [
      ...new Set(
        found
          .map(({ address }) => address)
          .filter(isCode)
          .map((address) => afterPrologue(target, address)),
      ),
    ];
  };
  const modules = qualifier === undefined ? target.modules.all.filter(({ system }) => !system) : named ? [named] : [];
  const attempts = [
    () => search(modules, [name]),
    () => search(modules, [`${name}<*>`, `*::${name}`]),
    () =>
      qualifier === undefined
        ? search(
            target.modules.all.filter(({ system }) => system),
            [name],
          )
        : [],
  ];
  return attempts.reduce<bigint[]>((found, next) => (found.length ? found : next()), []);
}
