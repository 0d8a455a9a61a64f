// The engine's answers to what analysis/ asks about a target.
import { DebugInfo } from '../../analysis/debug-info/debug-info';
import { scopesAt } from '../../analysis/debug-info/model';
import type { GeneratedFunction } from '../../analysis/formats/function-tables';
import { Context } from '../../analysis/stack/context';
import type { FunctionExtent, PhysicalFrame, Place, TargetReader } from '../../analysis/target-reader';
import { layout, u32 } from '../../common/layout';
import { attempt, textIn } from '../com/call';
import { link } from '../io/link';
import { fromEngine } from '../win32/load-engine';
import { fromSym, placeOf, symbolAt } from './places';
import { unwindRemembering } from './remembered-callers';
import type { Threads } from './threads';
import { DEBUG_STACK_FRAME_EX, engineWalk, isInlineRecord } from './unwinder';
import type { TargetWithSymbols } from './with-symbols';

type ReaderNeeds = TargetWithSymbols & { readonly threads: Threads };

/** What GetFunctionEntryByOffset gives on x64, with offsets from the image's base. The size leaves room for any architecture's entry. */
const RUNTIME_FUNCTION = layout(64, { BeginAddress: u32(0) });
/** No real frame has this many functions inlined into it. */
const MOST_INLINE_FRAMES = 1000;

const undecorateName = fromEngine('dbghelp.dll', 'uint32 UnDecorateSymbolNameW(str16, void *, uint32, uint32)');
const UNDNAME_32_BIT_DECODE = 0x800;
const UNDNAME_NO_ARGUMENTS = 0x2000;

function undecorateType(name: string): string {
  const text = Buffer.alloc(2048);
  // With these flags it takes the name for a type's.
  if (!undecorateName(name, text, text.length / 2, UNDNAME_32_BIT_DECODE | UNDNAME_NO_ARGUMENTS)) return name;
  return textIn(text).replace(/\b(class|struct|enum|union) | __ptr64/g, '');
}

/** A function in several pieces has several entries; the engine follows their chain to the first. */
function functionEntry({ engine }: ReaderNeeds, address: bigint): Buffer | undefined {
  const entry = RUNTIME_FUNCTION.encode();
  const size = attempt(() => engine.symbols.GetFunctionEntryByOffset(address, 0, entry, entry.length));
  return size === undefined ? undefined : entry;
}

export function functionAt({ modules, symbolFiles }: TargetWithSymbols, address: bigint): FunctionExtent | undefined {
  const module = modules.at(address);
  const procedure = module && symbolFiles.pdb(module)?.procedureAt(Number(address - module.base));
  return procedure && { ...procedure, start: module.base + BigInt(procedure.rva) };
}

function symFunctionAt(target: TargetWithSymbols, address: bigint): FunctionExtent | undefined {
  return fromSym(target, address, (sym, rva) => {
    const found = sym.functionAt(rva);
    return found && { start: address - BigInt(rva - found.rva), size: found.size, bodyStart: 0 };
  });
}

export function debugInfoAt(target: TargetWithSymbols, address: bigint): DebugInfo | undefined {
  const { arch, modules, symbolFiles } = target;
  const module = modules.at(address);
  if (!module || (arch !== 'x86' && arch !== 'x64')) return undefined;
  return target.whileLoaded(`debug info ${module.base} ${arch}`, () => {
    const pdb = symbolFiles.pdb(module);
    return pdb && new DebugInfo(pdb, module.base, arch);
  });
}

function placesAt(target: TargetWithSymbols, address: bigint): Place[] {
  return target.whileLoaded(`places ${address}`, () => {
    const routine = debugInfoAt(target, address)?.routineAt(address);
    const depth = routine ? scopesAt(routine, address).length : 1;
    // Only a walk gives the engine's names for inlined functions. It needs no stack for those at its first address.
    const records =
      depth === 1 ? [] : engineWalk(target, Context.blank(target.arch).with({ ip: address }), depth).map(({ record }) => record);
    const outermost = records.findIndex((record) => !isInlineRecord(record));
    if (outermost < 0) return [placeOf(target, address)];
    return records.slice(0, outermost + 1).map((record) => placeOf(target, address, DEBUG_STACK_FRAME_EX.InlineFrameContext.read(record)));
  });
}

function functionStart(target: ReaderNeeds, address: bigint): bigint | undefined {
  const known = functionAt(target, address);
  return known?.start ?? unwindEntryStart(target, address);
}

/** The start of the x64 function that holds `address`, by its unwind data alone. */
export function unwindEntryStart(target: ReaderNeeds, address: bigint): bigint | undefined {
  if (target.arch !== 'x64') return undefined;
  const entry = functionEntry(target, address);
  const module = target.modules.at(address);
  return entry && module && module.base + BigInt(RUNTIME_FUNCTION.BeginAddress.read(entry));
}

function generatedFunctionAt({ arch, minidump }: TargetWithSymbols, address: bigint): GeneratedFunction | undefined {
  return arch === 'x64' ? minidump?.functionTables?.functionAt(address) : undefined;
}

/** It is in no module, and has unwind data of its own, as a just-in-time compiler registers it. */
export function isJitCode(target: ReaderNeeds, address: bigint): boolean {
  if (target.modules.at(address) || target.arch === 'x86' || target.isKernel) return false;
  return (generatedFunctionAt(target, address) ?? functionEntry(target, address)) !== undefined;
}

function isExecutable(target: ReaderNeeds, address: bigint): boolean | undefined {
  const { modules, memory, symbolFiles } = target;
  const module = modules.at(address);
  if (!module && generatedFunctionAt(target, address)) return true;
  const sections = module && (symbolFiles.pdb(module)?.sections ?? symbolFiles.image(module)?.sections);
  if (!module || !sections?.length) return memory.isExecutable(address) ?? fromSym(target, address, (sym, rva) => sym.isCode(rva));
  const rva = Number(address - module.base);
  return sections.some((section) => section.executable && rva >= section.rva && rva < section.rva + section.size);
}

function canUnwind(target: ReaderNeeds, address: bigint): boolean {
  const { arch, modules, symbolFiles } = target;
  const module = modules.at(address);
  // Generated code may have registered unwind data of its own.
  if (!module) return arch !== 'x86' && functionEntry(target, address) !== undefined;
  return arch === 'x86' ? symbolFiles.load(module) === 'pdb' : symbolFiles.hasUnwindData(module);
}

function unwind(target: ReaderNeeds, context: Context, count: number): PhysicalFrame[] {
  // Inline frames use up the count, so a walk that gave nothing else is repeated with more room.
  for (let room = count; ; room *= 4) {
    const walked = engineWalk(target, context, room);
    const physical = walked.filter(({ record }) => !isInlineRecord(record));
    if (physical.length > 1 || walked.length < room || room > MOST_INLINE_FRAMES) return physical;
  }
}

/** A question about a thread makes it the engine's current one. */
export function readerOf(target: ReaderNeeds): TargetReader {
  const { memory, modules, symbolFiles, threads } = target;

  /** Loading a module's symbols is what maps its image file. */
  function mapImageAt(address: bigint): ReturnType<typeof modules.at> {
    const module = modules.at(address);
    if (module) symbolFiles.load(module);
    return module;
  }

  return {
    get arch() {
      return target.arch;
    },
    read: (address, size) => memory.read(address, size),
    readCode(address, size) {
      mapImageAt(address);
      return memory.read(address, size);
    },
    isExecutable: (address) => isExecutable(target, address),

    moduleAt: (address) => modules.at(address),
    moduleNamed: (name) => modules.named(name),
    imageAt(address) {
      const module = mapImageAt(address);
      return module && symbolFiles.image(module);
    },

    threadIds: () => threads.all.map(({ id }) => id),
    contextOf(thread) {
      threads.select(thread);
      return attempt(() => threads.context());
    },
    stackEnd(thread, sp) {
      threads.select(thread);
      return threads.stackEnd(sp);
    },

    fetchSymbols(address) {
      symbolFiles.fetch([modules.at(address)]);
    },
    placeOf: (address) => placeOf(target, address),
    symbolAt: (address) => symbolAt(target, address),
    functionAt: (address) => functionAt(target, address) ?? symFunctionAt(target, address),
    functionStart: (address) => functionStart(target, address),
    undecorateType,

    routineAt: (address) => debugInfoAt(target, address)?.routineAt(address),
    globalAt: (address) => debugInfoAt(target, address)?.globalAt(address),
    threadLocalAt: (code, offset) => debugInfoAt(target, code)?.threadLocalAt(offset),
    placesAt: (address) => placesAt(target, address),

    canUnwind: (address) => canUnwind(target, address),
    unwindRulesAt: (address) => target.whileLoaded(`rules ${address}`, () => fromSym(target, address, (sym, rva) => sym.rulesAt(rva))),
    parameterSizeAt: (address) => fromSym(target, address, (sym, rva) => sym.parameterSizeAt(rva)),
    generatedFunctionAt: (address) => generatedFunctionAt(target, address),
    unwind: (context, count) => unwindRemembering(target, (from, most) => unwind(target, from, most), context, count),

    checkCancelled: () => link.checkCancelled(),
  };
}
