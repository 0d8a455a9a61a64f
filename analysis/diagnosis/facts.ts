// What was read from a target, before any conclusion. All of it can be stored as JSON, so addresses are text.
import type { Hex } from '../../common/hex';
import type { Cause } from '../../reports/cause';
import type { Architecture, ReportFrame, ReportMachine, Warning } from '../../reports/schema';
import type { LockWait } from '../../reports/waits';
import type { Assertion } from '../formats/minidump';

export interface FactFrame extends ReportFrame {
  /** In a module of the system or of the runtime. */
  system: boolean;
}

export interface ThreadFacts {
  id: number;
  name?: string;
  frames: FactFrame[];
}

export interface Thrown {
  /** The thrown type, then its bases. */
  types: string[];
  message?: string;
}

export interface ExceptionInHand extends Thrown {
  /** The terminate handler is on the stack, which shows with no symbols too. */
  isTerminating?: boolean;
  /** Then, the address of the frame below the runtime's. */
  culprit?: Hex;
}

/** What a program said as it failed. */
export interface LastWords {
  kind: 'assert' | 'runtime-check' | 'fatal-log' | 'unreal-assert' | 'unreal-ensure' | 'unreal-memory' | 'unreal-hang' | 'unreal-gpu';
  /** An assertion's expression, or the text of a message with no prefix. */
  text: string;
  /** The whole message, where that is more. */
  message?: string;
  file?: string;
  line?: number;
  /** The address of the first frame that does more than report the failure. */
  culprit?: Hex;
  /** The program wrote its report and went on. */
  survived?: boolean;
}

/** A Rust panic. Each part is absent where the dump lacks its memory. */
export interface Panic {
  message?: string;
  file?: string;
  line?: number;
}

export interface ManagedThrown {
  type: string;
  message?: string;
  /** For an inner exception: how many others are around it. */
  depth?: number;
  /** Those that it has passed through, from the throw on. */
  frames: FactFrame[];
}

/** How a .NET program has failed. */
export interface ManagedFacts {
  kind: 'exception' | 'fail-fast' | 'assertion' | 'stack-overflow';
  thrown?: ManagedThrown;
  /** What FailFast was told. */
  message?: string;
  /** Each before those inside it. FailFast may be given one too. */
  inner: ManagedThrown[];
  /** For the address of each frame: which overload or lambda it is in, and how far its line is from that one's first. */
  linesInMethods: Record<Hex, string>;
}

export type Access = 'read' | 'write' | 'execute';

export interface ExceptionFacts {
  code: number;
  address: Hex;
  parameters: Hex[];
  pointerSize: number;
  /** The program's handlers have not seen it yet. Only our own dumps record this. */
  firstChance?: boolean;
  /** Of a hardware fault, where its code is at hand. */
  instruction?: string;
  /** The code is that of a division by zero, but the divisor is -1. */
  quotientOverflowed?: true;
  /** Of a C++ exception. */
  thrown?: Thrown;
  panic?: Panic;
  /** What the faulting instruction really touched, where the record does not say. */
  operand?: { address: Hex; access: Access; isReturn?: boolean };
  /** Of a breakpoint: the thread is at no breakpoint instruction of the program's, so a debugger stopped it. */
  planted?: boolean;
}

export interface BugcheckFacts {
  code: number;
  parameters: Hex[];
  /** The code or the driver that a parameter points at. */
  culprit?: Partial<FactFrame>;
}

export interface Facts {
  kind: 'user' | 'kernel';
  arch: Architecture;
  /** At a breakpoint, a step or a pause, with no exception. Other tools' dumps do not say; see `planted`. */
  stoppedByDebugger?: boolean;
  os?: string;
  /** In seconds since 1970. */
  time?: number;
  process?: { name?: string; version?: string; id?: number; uptime_seconds?: number };
  machine?: ReportMachine;
  thread: { id: number; name?: string };
  threadCount: number;
  moduleCount: number;
  /** With recursion folded. */
  frames: FactFrame[];
  /** Of the stack before folding. */
  depth: number;
  exception?: ExceptionFacts;
  /** What the code and the symbols show of the faulting operand. */
  cause?: Cause;
  /** For a fault inside a library: the function of it that the program called, by the call instruction. */
  libraryCall?: string;
  /** The code that the process ended with, when `exception` was found on the stack beneath that one. */
  outerCode?: number;
  /** From Breakpad's assertion stream. */
  assertion?: Assertion;
  words?: LastWords;
  managed?: ManagedFacts;
  /** The C++ exception that libstdc++ was handling when the program aborted. */
  inHand?: ExceptionInHand;
  annotations?: [key: string, value: string][];
  /** Of the exception. */
  registers?: Record<string, Hex>;
  bugcheck?: BugcheckFacts;
  /** Gathered when nothing may have crashed, and on request. */
  threads?: ThreadFacts[];
  /** Gathered when nothing may have crashed. Each is of one of `threads`. */
  waits?: LockWait[];
  /** By `callSite`, for a few frames whose code is at hand: how many earlier lines of the function make the same call. */
  callRanks?: Record<string, number>;
  warnings: Warning[];
}

/** Inlined functions share an address. */
export const callSite = ({ address, function: name }: FactFrame): string => `${address} ${name}`;
