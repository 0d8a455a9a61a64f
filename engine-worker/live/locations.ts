// From a function's name or a source line to the addresses at which to stop.
import { decodeStep, type Step } from '../../analysis/code/decode';
import { plainPath } from '../../analysis/rust/functions';
import { layout, u32, u64 } from '../../common/layout';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { matchingSymbols } from '../target/symbol-search';
import type { LoadedModule } from '../target/modules';
import { placeOf } from '../target/places';
import { debugInfoAt, functionAt } from '../target/reader';
import { rustFunctions } from '../target/rust-functions';
import type { Target } from '../target/target';

const DEBUG_SYMBOL_SOURCE_ENTRY = layout(64, { Offset: u64(8), StartLine: u32(44) });

/** In bytes, on x86 and x64; other processors' are shorter. */
export const LONGEST_INSTRUCTION = 15;
// These bound work, and are set well above what compilers usually make.
/** Pieces of code for one line: a template or an inlined function has some for each copy. */
const MOST_ENTRIES = 2048;
/** Overloads and instances of one name in one module. */
const MOST_MATCHES = 500;
/** In instructions. */
const LONGEST_PROLOGUE = 64;
const LONGEST_LINE_COPY = 500;

export function stepAt(target: Target, address: bigint): Step | undefined {
  const decoded = decodeStep(target.memory.read(address, LONGEST_INSTRUCTION), address, target.arch);
  return decoded ?? (target.arch === 'arm' ? { address, next: address + 2n, flow: 'jump' } : undefined);
}

/** The instructions in address order, as far as they can be decoded. */
function* stepsFrom(target: Target, address: bigint, most: number): Generator<Step> {
  let step = stepAt(target, address);
  for (let count = 0; step && count < most; count++) {
    yield step;
    step = stepAt(target, step.next);
  }
}

/** Where clang says that the arguments of the function at `start` are all in their homes; or, with none, that a variable begins. */
function whereVariablesBegin(target: Target, start: bigint): bigint | undefined {
  const routine = debugInfoAt(target, start)?.routineAt(start);
  const variables = routine?.variables.filter(({ scope, block }) => scope === routine.body && block.depth === 1) ?? [];
  const beginnings = (parameters: boolean): bigint[] =>
    variables
      .filter(({ isParameter }) => isParameter === parameters)
      .flatMap(({ homes }) => homes[0]?.ranges[0]?.start ?? [])
      .sort((a, b) => Number(a - b));
  return beginnings(true).at(-1) ?? beginnings(false)[0];
}

/** Past a function's prologue, where its arguments can be read. Any other address is left as it is. */
export function afterPrologue(target: Target, address: bigint): bigint {
  const extent = functionAt(target, address);
  const { line, displacement: intoFunction } = placeOf(target, address);
  // On a debug server the PDB cannot be read here, and the lines must do.
  const isEntry = extent ? extent.start === address : Boolean(line) && !intoFunction;
  if (!isEntry || extent?.optimized) return address;
  if (extent?.bodyStart) return address + BigInt(extent.bodyStart);
  // clang does not record the prologue's end. The body's first instruction has a line entry of its own, unless it is on the
  // function's first line; then the variables tell.
  const withVariables = whereVariablesBegin(target, address);
  for (const { flow, next } of stepsFrom(target, address, LONGEST_PROLOGUE)) {
    if ((flow !== 'next' && flow !== 'call') || (extent && next >= extent.start + BigInt(extent.size))) break;
    if (next === withVariables) return next;
    const [found, , displacement] = attempt(() => target.engine.symbols.GetLineByOffsetWide(target.memory.toEngine(next))) ?? [];
    if (found !== line || displacement === 0n) return next;
  }
  return withVariables ?? address;
}

/** A path's parts, the last first. */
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

/** Whether the code runs straight on from one address to the other. */
function fallsInto(target: Target, from: bigint, to: bigint): boolean {
  for (const { flow, next } of stepsFrom(target, from, LONGEST_LINE_COPY)) {
    if (flow === 'jump' || flow === 'return') return false;
    if (next >= to) return next === to;
  }
  return false;
}

/** The paths in the loaded PDBs whose ends are most like `file`. */
function sourcesLike(target: Target, file: string): string[] {
  const wanted = segments(file);
  const [name = '/'] = wanted;
  const sources = programModules(target)
    .flatMap((module) => target.symbolFiles.pdb(module)?.sourceFiles() ?? [])
    .filter((path) => path.toLowerCase().endsWith(name));
  // A debug server's PDBs cannot be read here, so its engine is asked with a wildcard.
  if (target.isRemote && sources.length === 0) return [`*${name}`];
  const best = Math.max(1, ...sources.map((path) => likeness(wanted, path)));
  return [...new Set(sources.filter((path) => likeness(wanted, path) === best))];
}

function lineEntries(target: Target, paths: string[], line: number, flags: number): { address: bigint; line: number }[] {
  const table = Buffer.alloc(DEBUG_SYMBOL_SOURCE_ENTRY.size * MOST_ENTRIES);
  return paths.flatMap((path) => {
    const count = attempt(() =>
      target.engine.symbols.GetSourceEntriesByLineWide(line, path, flags | C.DEBUG_GSEL_NO_SYMBOL_LOADS, table, MOST_ENTRIES),
    );
    const entries = DEBUG_SYMBOL_SOURCE_ENTRY.decodeAll(table, Math.min(count ?? 0, MOST_ENTRIES));
    return entries
      .map(({ Offset, StartLine }) => ({ address: target.memory.fromEngine(Offset), line: StartLine }))
      .filter(({ address }) => !target.modules.at(address)?.unloaded);
  });
}

/** A line's code is in pieces. The optimiser copies lines, and each copy needs a breakpoint; later pieces of one copy do not. */
function startsOfCopies(target: Target, pieces: bigint[]): bigint[] {
  const sorted = [...new Set(pieces)].sort((a, b) => (a < b ? -1 : 1));
  return sorted.filter((address, index) => {
    const previous = sorted[index - 1];
    const extent = functionAt(target, address);
    if (previous === undefined || !extent || functionAt(target, previous)?.start !== extent.start) return true;
    return extent.optimized && !fallsInto(target, previous, address);
  });
}

export interface LineAddresses {
  addresses: bigint[];
  /** The line that they belong to. */
  line?: number;
  /** The PDBs' paths for the file; none if no loaded module has it. */
  paths: string[];
}

/** The first code of a line, or of the next line that has any, in every function and inlined copy that holds it. */
export function lineAddresses(target: Target, file: string, line: number): LineAddresses {
  const paths = sourcesLike(target, file);
  const following = lineEntries(target, paths, line, C.DEBUG_GSEL_ALLOW_HIGHER | C.DEBUG_GSEL_NEAREST_ONLY);
  const nearest = Math.min(...following.map((entry) => entry.line).filter((found) => found >= line));
  if (!Number.isFinite(nearest)) return { addresses: [], paths };
  const pieces = [...lineEntries(target, paths, nearest, 0), ...lineEntries(target, paths, nearest, C.DEBUG_GSEL_INLINE_CALLSITE)]
    .filter((entry) => entry.line === nearest)
    .map(({ address }) => address);
  const addresses = startsOfCopies(target, pieces).map((address) => afterPrologue(target, address));
  return { addresses, line: addresses.length > 0 ? nearest : undefined, paths };
}

/** An optional `module!`; a name with its scopes, wildcards, template arguments or operator; then parameters, which are ignored. */
const FUNCTION_NAME = /^(?:([^!<(]+)!)?([\p{L}_~`*][\p{L}\p{N}_:~`' *?]*(?:<.*>[\w:~]*)?(?:(?<=operator)\S+?)?)(?:\(.*\))?$/u;

function searchFunctions(target: Target, modules: LoadedModule[], patterns: string[]): bigint[] {
  const withSymbols = modules.filter((module) => target.symbolFiles.load(module) !== 'none');
  const matches = patterns.flatMap((pattern) => withSymbols.flatMap((module) => matchingSymbols(target, module, pattern, MOST_MATCHES)));
  const isCode = (address: bigint): boolean => functionAt(target, address) !== undefined || (target.memory.isExecutable(address) ?? true);
  const entries = matches.map(({ address }) => address).filter(isCode);
  return [...new Set(entries.map((address) => afterPrologue(target, address)))];
}

/** The exact name if there is one; else the instances of a template, and functions of that name in any scope. */
function searchByName(target: Target, modules: LoadedModule[], name: string): bigint[] {
  const exact = searchFunctions(target, modules, [name]);
  // In a Rust program, the function that is called just `main` is the compiler's.
  if (exact.length > 0 && name !== 'main') return exact;
  const inRust = rustFunctions(target, modules, name).map((address) => afterPrologue(target, address));
  if (inRust.length > 0) return inRust;
  return exact.length > 0 ? exact : searchFunctions(target, modules, [`${name}<*>`, `*::${name}`]);
}

/** Every overload, instance and inlined copy of a function. `undefined` when the text is not a function's name. */
export function functionAddresses(target: Target, text: string): bigint[] | undefined {
  const [, moduleName, name] = FUNCTION_NAME.exec(plainPath(text)) ?? [];
  if (!name || text.startsWith('poi(')) return undefined;
  if (moduleName !== undefined) {
    const module = target.modules.named(moduleName);
    target.symbolFiles.fetch([module]);
    return module ? searchByName(target, [module], name) : [];
  }
  const ownModules = target.modules.all.filter(({ system }) => !system);
  const own = searchByName(target, ownModules, name);
  if (own.length > 0) return own;
  const systemModules = target.modules.all.filter(({ system }) => system);
  return searchFunctions(target, systemModules, [name]);
}
