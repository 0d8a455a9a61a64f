// Names and source lines for code addresses.
import type { SymFile } from '../../analysis/breakpad/sym-file';
import { isRuntime } from '../../analysis/diagnosis/ownership';
import { demangleFunction } from '../../analysis/expression/demangle';
import type { Place } from '../../analysis/target-reader';
import type { ReportFrame } from '../../reports/schema';
import { hex } from '../../common/hex';
import { layout, u32 } from '../../common/layout';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { LoadedModule } from './modules';
import type { TargetWithSymbols } from './with-symbols';

export type { Place };

/** Compilers give these numbers to code that belongs to no line. */
const HIDDEN_LINES = [0, 0xfeefee, 0xf00f00];
/** With no unwind data to go by: past this, the nearest export is more likely another function than the one that we are in. */
const NEAR_EXPORT = 0x100n;
/** An export may be a short stub with no unwind data, which falls or jumps into the function after it. */
const LONGEST_STUB = 0x20n;
/** In hex: int3 or nop padding, or x86's `mov edi,edi; push ebp; mov ebp,esp`, at a byte boundary after the first. */
const FUNCTION_BOUNDARY = /^(..)+?(cccc|909090|8bff558bec)/;
/** `jmp [address]`, with which a stub passes a call on to a DLL. */
const IMPORT_STUB = { opcode: 'ff25', size: 6n };
/** How MSVC's mangling names an unnamed namespace: by a hash of the source file's path. */
const UNNAMED_NAMESPACE = /(?<![\w@?])\??A0x[\da-f]{1,8}(?=::)/gi;

const RUNTIME_FUNCTION = layout(12, { BeginAddress: u32(0) });

/** The start of the x64 function that holds `address`, by its unwind data. */
export function unwindStart({ arch, engine }: TargetWithSymbols, module: LoadedModule, address: bigint): bigint | undefined {
  if (arch !== 'x64') return undefined;
  const entry = RUNTIME_FUNCTION.encode();
  const size = attempt(() => engine.symbols.GetFunctionEntryByOffset(address, C.DEBUG_GETFNENT_RAW_ENTRY_ONLY, entry, entry.length));
  return size ? module.base + BigInt(RUNTIME_FUNCTION.BeginAddress.read(entry)) : undefined;
}

/** With exports alone, the engine names an address after the nearest one, even when a function without a name lies between. */
function isInExport(target: TargetWithSymbols, module: LoadedModule, address: bigint, displacement: bigint): boolean {
  const exported = address - displacement;
  const start = unwindStart(target, module, address);
  if (start !== undefined) return start === exported || displacement < LONGEST_STUB;
  return displacement < NEAR_EXPORT && !FUNCTION_BOUNDARY.test(target.memory.read(exported, Number(displacement)).toString('hex'));
}

export const isImportStub = ({ memory }: TargetWithSymbols, address: bigint): boolean =>
  memory.read(address, IMPORT_STUB.opcode.length / 2).toString('hex') === IMPORT_STUB.opcode;

/** A static function of a library with no debug information is named after the public symbol before it, which may be an import's stub. */
function isPastImportStub(target: TargetWithSymbols, address: bigint, displacement: bigint): boolean {
  return displacement >= IMPORT_STUB.size && isImportStub(target, address - displacement);
}

function functionOf({ engine: { symbols } }: TargetWithSymbols, offset: bigint, inline?: number): Place | undefined {
  const [qualified, displacement] = attempt(() =>
    inline === undefined ? symbols.GetNameByOffsetWide(offset) : symbols.GetNameByInlineContextWide(offset, inline),
  ) ?? ['', 0n];
  const name = qualified.includes('!') ? qualified.slice(qualified.indexOf('!') + 1) : undefined;
  // A negative displacement means that the name is the next function's. `<PERF>` marks code that was moved after linking.
  if (!name || name.includes('<PERF>') || displacement >> 32n) return undefined;
  return { function: name.replace(UNNAMED_NAMESPACE, "`anonymous namespace'"), displacement };
}

function lineOf({ engine: { symbols } }: TargetWithSymbols, offset: bigint, inline?: number): Place | undefined {
  const [line, file] = attempt(() =>
    inline === undefined ? symbols.GetLineByOffsetWide(offset) : symbols.GetLineByInlineContextWide(offset, inline),
  ) ?? [0, ''];
  return file && !HIDDEN_LINES.includes(line) ? { file, line } : undefined;
}

/** Asks the Breakpad symbol file of the module that holds `address`, if it has one. */
export function fromSym<T>(
  { modules, symbolFiles }: TargetWithSymbols,
  address: bigint,
  ask: (sym: SymFile, rva: number) => T,
): T | undefined {
  const module = modules.at(address);
  const sym = module && symbolFiles.sym(module);
  return sym && ask(sym, Number(address - module.base));
}

/** From the innermost inlined function out. */
export const symPlacesAt = (target: TargetWithSymbols, address: bigint): Place[] =>
  target.whileLoaded(`sym places ${address}`, () => fromSym(target, address, (sym, rva) => sym.placesAt(rva)) ?? []);

/** `inline` picks one of the functions that share the address: an inline frame context, or an index into `symPlacesAt`. */
export function placeOf(target: TargetWithSymbols, address: bigint, inline?: number): Place {
  return target.whileLoaded(`place ${address} ${inline}`, () => {
    const inSym = symPlacesAt(target, address).at(inline ?? -1);
    if (inSym) return inSym;
    const module = target.modules.at(address);
    const symbols = module && target.symbolFiles.load(module);
    if (!module || symbols === 'none') return {};
    const offset = target.memory.toEngine(address);
    const named = functionOf(target, offset, inline);
    if (!named) return {};
    if (symbols !== 'pdb') return isInExport(target, module, address, named.displacement!) ? named : {};
    const line = lineOf(target, offset, inline);
    return !line && isPastImportStub(target, address, named.displacement!) ? {} : { ...named, ...line };
  });
}

export function frameAt(target: TargetWithSymbols, address: bigint, place: Place): Omit<ReportFrame, 'inline' | 'trust'> {
  const module = target.modules.at(address);
  return {
    address: hex(address),
    module: module?.name,
    offset: module && hex(address - module.base),
    function: place.function && !place.file ? demangleFunction(place.function) : place.function,
    file: place.file,
    line: place.line,
    unloaded: module?.unloaded,
  };
}

/** `app!parse+0x12`, else `app+0x429e`. */
export function symbolAt(target: TargetWithSymbols, address: bigint): string | undefined {
  const module = target.modules.at(address);
  if (!module) return undefined;
  const { function: name, displacement } = placeOf(target, address);
  if (!name) return `${module.alias}+${hex(address - module.base)}`;
  return displacement ? `${module.alias}!${name}+${hex(displacement)}` : `${module.alias}!${name}`;
}

/** Just My Code: the user's own is what has source, and is neither the system's nor the runtime's. */
export function isOwnCode(target: TargetWithSymbols, address: bigint, place: Place): boolean {
  return place.file !== undefined && !target.modules.at(address)?.system && !isRuntime(place);
}
