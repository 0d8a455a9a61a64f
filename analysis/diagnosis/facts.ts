import type { Assertion, ExceptionRecord } from '../formats/minidump';
import type { Architecture, LockWait, ReportFrame, TriageReport, Warning } from '../../reports/schema';
import type { ExceptionFacts } from './exceptions';

export interface FactFrame extends ReportFrame {
  /** In a module of the system or of the runtime. */
  system: boolean;
}

export interface ThreadFacts {
  id: number;
  name?: string;
  frames: FactFrame[];
  wait?: LockWait;
}

/** What was read from a target, before any conclusion. */
export interface Facts {
  kind: 'user' | 'kernel';
  arch: Architecture;
  os?: string;
  /** In seconds since 1970. */
  time?: number;
  process?: TriageReport['process'];
  thread: { id: number; name?: string };
  threadCount: number;
  moduleCount: number;
  /** With recursion folded. */
  frames: FactFrame[];
  depth: number;
  exception?: ExceptionFacts;
  /** What the dump records, when `exception` was found on the stack beneath it. */
  outer?: ExceptionRecord;
  assertion?: Assertion;
  /** `culprit` is the code or the driver that a parameter points at. */
  bugcheck?: { code: number; parameters: bigint[]; culprit?: Partial<FactFrame> };
  /** The thread has only a few frames, all of the system: a debugger made it. */
  breakInThread: boolean;
  threads?: ThreadFacts[];
  warnings: Warning[];
}

export const publicFrame = ({ system: _system, ...frame }: FactFrame): ReportFrame => frame;
