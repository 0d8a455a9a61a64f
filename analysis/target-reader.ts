// All that analysis/ knows of a target. The worker answers from the engine; a test answers from a few made-up bytes.
import type { Field } from '../common/layout';
import type { Architecture, Trust } from '../reports/schema';
import type { UnwindRules } from './breakpad/rules';
import type { Global, Routine } from './debug-info/model';
import type { GeneratedFunction } from './formats/function-tables';
import type { Procedure } from './formats/pdb';
import type { Image } from './formats/pe';
import { CONTEXTS, pointerIn, type Context } from './stack/context';

export interface CodeModule {
  /** The image's file name. */
  name: string;
  base: bigint;
  size: number;
  /** Part of Windows, or of a language's runtime. */
  system: boolean;
  unloaded?: boolean;
}

export interface FunctionExtent extends Omit<Procedure, 'rva'> {
  start: bigint;
}

/** What the symbols say about an address. */
export interface Place {
  /** Of a function or a global, with no module before it. */
  function?: string;
  /** From the symbol's start. */
  displacement?: bigint;
  file?: string;
  line?: number;
}

/** One function's activation; inline functions are added later. */
export interface PhysicalFrame {
  context: Context;
  trust: Trust;
  /** The engine's own record of the frame, where its unwinder found it. */
  record?: Buffer;
  /** The program's own crash reporter found it, so it does not rest on the frames above it. */
  isRecorded?: boolean;
  /** What the program's own crash log calls it. */
  logged?: Place;
}

export interface MemoryReader {
  readonly arch: Architecture;
  /** As many bytes as can be read from `address` on. */
  read(address: bigint, size: number): Buffer;
}

export interface TargetReader extends MemoryReader {
  // Memory and regions
  /** As `read`, but it first maps the module's image file, which has the code and constants that a small dump lacks. */
  readCode(address: bigint, size: number): Buffer;
  /** `undefined` where nothing tells. */
  isExecutable(address: bigint): boolean | undefined;

  // Modules
  moduleAt(address: bigint): CodeModule | undefined;
  /** By its file's name, with or without the extension. */
  moduleNamed(name: string): CodeModule | undefined;
  /** The headers of the module that holds `address`. */
  imageAt(address: bigint): Image | undefined;

  // Threads
  threadIds(): number[];
  /** A thread's own registers. Those of an exception that it is handling are others. */
  contextOf(thread: number): Context | undefined;
  /** Where the stack that holds `sp` ends. */
  stackEnd(thread: number, sp: bigint): bigint | undefined;

  // Symbols
  /** Gets the files of the module that holds `address`, from a server if need be. The other calls use only what is at hand. */
  fetchSymbols(address: bigint): void;
  placeOf(address: bigint): Place;
  /** `app!parse+0x12`, else `app+0x429e`. */
  symbolAt(address: bigint): string | undefined;
  /** From the PDB, or else from a Breakpad symbol file, which has only its start and size. */
  functionAt(address: bigint): FunctionExtent | undefined;
  /** The start of the function that holds `address`, from the PDB or else from unwind data. */
  functionStart(address: bigint): bigint | undefined;
  /** `?AVWidget@ui@@` becomes `ui::Widget`. A name that is not understood stays as it is. */
  undecorateType(name: string): string;

  // Variables and their types, from the PDB of an x86 or x64 module
  /** The function that holds `address`, with its variables and where each lives. */
  routineAt(address: bigint): Routine | undefined;
  globalAt(address: bigint): Global | undefined;
  /** The `thread_local` at an offset in the block of the module that holds `code`. */
  threadLocalAt(code: bigint, offset: bigint): Global | undefined;
  /** One place for each function that shares the instruction, from the innermost inlined one to the routine itself. */
  placesAt(address: bigint): Place[];

  // Unwinding
  /** There is real unwind data for this code. */
  canUnwind(address: bigint): boolean;
  /** From a Breakpad symbol file. */
  unwindRulesAt(address: bigint): UnwindRules | undefined;
  /** From the same: the bytes of arguments that were pushed for an x86 function. */
  parameterSizeAt(address: bigint): number | undefined;
  /** From the function tables that a dump holds for code in no module. */
  generatedFunctionAt(address: bigint): GeneratedFunction | undefined;
  /** The engine's walk from `context`, which is its first entry. */
  unwind(context: Context, count: number): PhysicalFrame[];

  /** Throws once the caller has given up. Long loops call it. */
  checkCancelled(): void;
}

export const pointerSizeOf = ({ arch }: Pick<MemoryReader, 'arch'>): 4 | 8 => CONTEXTS[arch].pointerSize;

/** All of the bytes, or nothing. */
export function readExact(memory: MemoryReader, address: bigint, size: number): Buffer | undefined {
  const bytes = memory.read(address, size);
  return bytes.length === size ? bytes : undefined;
}

export function readPointer(memory: MemoryReader, address: bigint): bigint | undefined {
  const bytes = readExact(memory, address, pointerSizeOf(memory));
  return bytes && pointerIn(bytes, 0, bytes.length);
}

/** One field of the structure at `address`. */
export function readField<T>(memory: MemoryReader, address: bigint, field: Field<T>): T | undefined {
  const bytes = readExact(memory, address + BigInt(field.offset), field.size);
  return bytes && field.read(bytes, -field.offset);
}

export function readStructure<T>(memory: MemoryReader, address: bigint, layout: { size: number; decode(bytes: Buffer): T }): T | undefined {
  const bytes = readExact(memory, address, layout.size);
  return bytes && layout.decode(bytes);
}
