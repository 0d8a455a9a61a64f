// Names and source lines for code addresses.
import { isRuntime } from '../../analysis/diagnosis/ownership';
import { demangleFunction } from '../../analysis/expression/demangle';
import type { ReportFrame } from '../../reports/schema';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import type { TargetWithSymbols } from './with-symbols';

export interface Place {
  function?: string;
  /** From the function's start. */
  displacement?: bigint;
  file?: string;
  line?: number;
}

/** Compilers give these numbers to code that belongs to no line. */
const HIDDEN_LINES = [0, 0xfeefee, 0xf00f00];
/** Past this, the nearest export is probably another function's. */
const NEAR_EXPORT = 0x100n;

function startsFunction(target: TargetWithSymbols, start: bigint, address: bigint, base: bigint): boolean {
  const entry = Buffer.alloc(64);
  const RAW_ENTRY_ONLY = 1;
  const found =
    target.arch === 'x64' && attempt(() => target.engine.symbols.GetFunctionEntryByOffset(address, RAW_ENTRY_ONLY, entry, entry.length));
  if (found) return base + BigInt(entry.readUInt32LE()) === start || address - start < 0x20n;
  // Padding, or another prologue, on the way means that a function without a name has begun.
  return (
    address - start < NEAR_EXPORT &&
    !/^(..)+?(cccc|909090|8bff558bec)/.test(target.memory.read(start, Number(address - start)).toString('hex'))
  );
}

/** `inline` is an inline frame context, which picks one of the functions that share the address. */
export function placeOf(target: TargetWithSymbols, address: bigint, inline?: number): Place {
  return target.whileLoaded(`place ${address} ${inline}`, () => {
    const module = target.modules.at(address);
    const kind = module && target.symbolFiles.load(module);
    if (!module || kind === 'none') return {};
    const { symbols } = target.engine;
    const offset = target.memory.toEngine(address);
    const [qualified, displacement] = attempt(() =>
      inline === undefined ? symbols.GetNameByOffsetWide(offset) : symbols.GetNameByInlineContextWide(offset, inline),
    ) ?? ['', 0n];
    const name = qualified.includes('!') ? qualified.slice(qualified.indexOf('!') + 1) : undefined;
    // A negative displacement means that the name is the next function's.
    if (
      !name ||
      name.includes('<PERF>') ||
      displacement >> 32n ||
      (kind === 'exports' && !startsFunction(target, address - displacement, address, module.base))
    )
      return {};
    const [line, file] = (kind === 'pdb' &&
      attempt(() => (inline === undefined ? symbols.GetLineByOffsetWide(offset) : symbols.GetLineByInlineContextWide(offset, inline)))) || [
      0,
    ];
    return { function: name, displacement, ...(file && !HIDDEN_LINES.includes(line) && { file, line }) };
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
  const { function: name, displacement } = placeOf(target, address);
  if (!module) return undefined;
  return name ? `${module.alias}!${name}${displacement ? `+${hex(displacement)}` : ''}` : `${module.alias}+${hex(address - module.base)}`;
}

/** Just My Code: the user's own is what has source, and is neither the system's nor the runtime's. */
export function isOwnCode(target: TargetWithSymbols, address: bigint, place: Place): boolean {
  return place.file !== undefined && !target.modules.at(address)?.system && !isRuntime(place);
}
