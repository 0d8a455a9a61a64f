import type { Advice } from '../common/errors/remedy';
import type { Hex } from '../common/hex';
import type { Cause } from './cause';
import type { LockWait } from './waits';

export type Architecture = 'x86' | 'x64' | 'arm' | 'arm64';

/** How a frame was found, from the most certain to the least. */
export type Trust = 'context' | 'unwind' | 'frame-pointer' | 'scan';

export type Category =
  | 'null-dereference'
  | 'bad-pointer'
  | 'use-after-free'
  | 'uninitialized-memory'
  | 'stack-overflow'
  | 'cpp-exception'
  | 'managed-exception'
  | 'panic'
  | 'pure-call'
  | 'abort'
  | 'assertion'
  | 'invalid-parameter'
  | 'out-of-memory'
  | 'fast-fail'
  | 'heap-corruption'
  | 'verifier-stop'
  | 'divide-by-zero'
  | 'arithmetic'
  | 'illegal-instruction'
  | 'in-page-error'
  | 'missing-dependency'
  | 'exception'
  | 'breakpoint'
  | 'deadlock'
  | 'hang'
  | 'bugcheck'
  | 'none';

export interface ReportFrame {
  address: Hex;
  /** The image's file name. */
  module?: string;
  /** From the module's base. */
  offset?: Hex;
  /** No module prefix, offset or arguments. */
  function?: string;
  file?: string;
  line?: number;
  inline: boolean;
  trust: Trust;
  /** `clr` for a .NET method, `jit` for other generated code. Absent for native code. */
  runtime?: 'clr' | 'jit';
  /** The module had been unloaded when the dump was written. */
  unloaded?: boolean;
  /** The frame's number in the whole stack, as `locals` takes it. Given where frames above it have been left out. */
  index?: number;
  /** On the first frame of a folded recursion: this frame and the `frames - 1` below it occur `times` times in a row. */
  recursion?: { frames: number; times: number };
}

export interface Warning {
  /** Among others: `truncated`, `symbols-missing`, `symbols-mismatched`, `image-missing`. */
  code: string;
  message: string;
  /** The modules that it is about. */
  modules?: string[];
}

export interface InnerException {
  type: string;
  message?: string;
  /** The first that it passed through, from the throw on. */
  frames: ReportFrame[];
}

export interface ReportException {
  /** Absent when nothing was raised, as at a failed assert. */
  code?: Hex;
  name?: string;
  address?: Hex;
  /** Of a hardware fault, in Intel's syntax. */
  instruction?: string;
  access?: 'read' | 'write' | 'execute';
  accessed_address?: Hex;
  detail?: string;
  /** Of a C++ or .NET exception. */
  type?: string;
  /** The program's last words: an assertion, a fatal log line, an exception's text. */
  message?: string;
  /** .NET's inner exceptions, outermost first. */
  inner?: InnerException[];
  parameters?: Hex[];
}

export interface ReportBugcheck {
  code: Hex;
  name?: string;
  parameters: Hex[];
  /** What each parameter is, in the same order; an empty string where it is reserved. */
  parameter_meanings?: string[];
  detail?: string;
}

export interface Blame {
  module?: string;
  /** Of the module's file. */
  version?: string;
  function?: string;
  file?: string;
  line?: number;
  /** An index into the report's `frames`. Absent when a driver is blamed that is not on the stack. */
  frame?: number;
  /** Empty when it is simply the frame that failed. */
  reason: string;
  /** The text of the line. */
  source?: string;
  variables?: ReportVariable[];
  /** How many the frame has, when `variables` holds only some. */
  variable_count?: number;
}

/** As `locals` gives it, with one line in place of its members. */
export interface ReportVariable {
  name: string;
  type?: string;
  value?: string | number | boolean | null;
  display?: string;
  unavailable?: 'optimized-away' | 'memory-missing' | 'error';
}

/** Threads with the same stack, innermost frame first. */
export interface ThreadGroup {
  count: number;
  /** System thread ids; the first few when `count` is large. */
  threads: number[];
  names?: string[];
  /** Holds the thread that the report is about. */
  current?: boolean;
  frames: ReportFrame[];
}

/** The computer that a kernel ran on. */
export interface ReportMachine {
  model?: string;
  /** The BIOS's version and date. */
  firmware?: string;
  processors?: number;
  /** Since Windows started. */
  uptime_seconds?: number;
}

export interface ReportModule {
  name: string;
  base: Hex;
  size: number;
  version?: string;
  symbols?: 'pdb' | 'sym' | 'exports' | 'none' | 'deferred' | 'mismatched';
}

/** The result of `triage`. A field that is not known is absent. */
export interface TriageReport {
  schema: 1;
  file: string;
  kind: 'user' | 'kernel';
  /** Of the code that ran. */
  arch: Architecture;
  os?: string;
  /** When the dump was written, in ISO 8601. */
  time?: string;
  process?: { name?: string; version?: string; id?: number; uptime_seconds?: number };
  machine?: ReportMachine;
  /** The thread that `frames` belongs to. */
  thread?: { id: number; name?: string };
  /** False for a snapshot, a debugger's stop, or an exception that the program may yet handle. */
  crashed: boolean;
  category: Category;
  summary: string;
  exception?: ReportException;
  cause?: Cause;
  /** The general registers at the exception, in user mode. */
  registers?: Record<string, Hex>;
  /** Crashpad's, under their own keys; Unreal's build and crash type; and the dump's comment, as `comment`. */
  annotations?: Record<string, string>;
  annotations_left_out?: number;
  bugcheck?: ReportBugcheck;
  blame?: Blame;
  frames: ReportFrame[];
  /** The depth of the whole stack, before folding and cutting. */
  frame_count?: number;
  thread_count: number;
  module_count: number;
  /** Given for hangs and snapshots, and when every thread is asked for. */
  thread_groups?: ThreadGroup[];
  waits?: LockWait[];
  /** Thread ids: each waits for the next, and the last for the first. */
  deadlock?: number[];
  /** Given on request. */
  modules?: ReportModule[];
  /** The output of `!analyze -v`, on request. */
  analyze?: string;
  bucket: string;
  warnings: Warning[];
  next_steps: string[];
}

/** A report as the worker makes it. Each front end words the next steps for its own reader. */
export type UnwordedReport = Omit<TriageReport, 'next_steps'> & { next_steps: Advice[] };

/** The dumps of one bug. */
export interface Bucket {
  bucket: string;
  count: number;
  category: Category;
  summary: string;
  /** When its oldest and newest dumps were written, in ISO 8601. */
  first_seen?: string;
  last_seen?: string;
  /** How many of its dumps each version has. */
  versions?: Record<string, number>;
  /** With a baseline. */
  status?: 'new' | 'known';
  baseline_count?: number;
  files: string[];
}

/** A bucket as the baseline had it. */
export type GoneBucket = Omit<Bucket, 'status' | 'baseline_count' | 'files'>;

/** The result of triage on several dumps, largest bucket first. */
export interface BucketReport {
  schema: 1;
  /** Keys of one version can be compared. */
  key_version: number;
  /** The failed ones included. */
  total: number;
  buckets: Bucket[];
  failed: { file: string; message: string }[];
  /** With a baseline: its buckets that no longer occur. */
  gone?: GoneBucket[];
  warnings?: Warning[];
  /** The result holds only what was done by then. */
  interrupted?: { files_left: number };
}

export interface SourceExcerpt {
  file: string;
  line: number;
  lines: { line: number; text: string }[];
  /** Why some characters of these lines may be wrong. */
  warning?: string;
}
