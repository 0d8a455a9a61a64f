import type { ReportFrame, UnwordedReport } from '../reports/schema';
import type { Hex } from '../common/hex';
import type { Page, Where } from './arguments';
import type { DacIdentity } from './managed';

export interface Thread {
  id: number;
  index: number;
  name?: string;
  current?: boolean;
  /** When the session holds several processes. */
  process?: number;
  /** Its innermost frame of the user's own code, else its innermost; `index` is the frame's number. */
  frame?: Pick<StackFrame, 'address' | 'module' | 'function' | 'file' | 'line' | 'external'> & {
    index: number;
    trust?: StackFrame['trust'];
  };
}

export interface Module {
  name: string;
  base: Hex;
  size: number;
  image_path?: string;
  version?: string;
  symbols: 'pdb' | 'sym' | 'exports' | 'none' | 'deferred' | 'mismatched';
  pdb_path?: string;
  /** Why there is no PDB. */
  reason?: string;
}

export interface Register {
  name: string;
  /** Hex for integers and vectors; a number for floating point, or `NaN`, `Infinity` or `-Infinity` as text. */
  value: Hex | number;
  kind?: 'float' | 'vector';
  flags?: string[];
  float32?: (number | string)[];
  float64?: (number | string)[];
}

export interface Instruction {
  address: Hex;
  bytes?: string;
  /** Absent where the memory cannot be read. */
  text?: string;
  symbol?: string;
  file?: string;
  line?: number;
}

export interface SourceOrigin {
  /** As the PDB names it. */
  file?: string;
  line?: number;
  function?: string;
  checksum?: { algorithm: 'md5' | 'sha1' | 'sha256'; value: string };
  /** From Source Link, or from a source-server entry that is a plain URL. */
  url?: string;
}

export interface StackFrame extends ReportFrame {
  /** Not the user's own code. */
  external?: boolean;
}

/** An image or a PDB that the engine may have looked for. */
export interface SoughtFile {
  /** `sym`, a Breakpad symbol file, has its PDB's name and key. */
  kind: 'dac' | 'image' | 'pdb' | 'sym';
  name: string;
  key: string;
  /** `asked-for`: it is lacking, although the servers were asked. */
  state: 'had' | 'lacking' | 'asked-for' | 'unknown';
  /** Where the engine looks besides the symbol folders. */
  recorded_path?: string;
  beside_image_path?: string;
  dac?: DacIdentity;
}

export interface InspectOperations {
  triage(args: { frames?: number; analyze?: boolean; everything?: boolean }): UnwordedReport;
  sought_files(args: object): { files: SoughtFile[] };
  /** Where the stack goes on, `total` is absent if it would cost much, and always with `lazy`. */
  backtrace(args: Page & { thread?: number; lazy?: boolean }): {
    thread: number;
    frames: StackFrame[];
    total?: number;
    more: boolean;
    warning?: string;
  };
  threads(args: Page & { frames?: boolean }): { threads: Thread[]; total: number };
  modules(args: Page & { name?: string; load?: boolean }): { modules: Module[]; total: number };
  processes(args: Page): {
    processes: { id: number; name?: string; address?: Hex; current?: boolean }[];
    total: number;
    partial?: boolean;
    warnings?: string[];
  };
  /** `unavailable` names those whose values in a caller's frame are not known. */
  registers(args: Where & { all?: boolean; names?: string[] }): { registers: Register[]; unavailable?: string[] };
  /** `hex` has `??` for each byte that cannot be read. */
  read_memory(args: Where & { address: string; size: number }): {
    address: Hex;
    size: number;
    hex: string;
    unreadable?: { address: Hex; size: number }[];
  };
  disassemble(args: Where & { address?: string; count: number; offset?: number }): { instructions: Instruction[] };
  lookup_symbol(args: Where & Page & { symbol?: string; address?: string }): {
    symbols: { name: string; module?: string; address: Hex; displacement?: Hex; type?: string; file?: string; line?: number }[];
    total: number;
  };
  /** Of the frame's file. `file` is asked for in its place if it is known from a managed frame, which may be on no stack. */
  source_origin(args: Where & { file?: string }): SourceOrigin;
  /** The source files of every module whose PDB is loaded. */
  source_files(args: object): { sources: { file: string }[] };
  complete(args: Where & { text: string }): { names: string[] };
}
