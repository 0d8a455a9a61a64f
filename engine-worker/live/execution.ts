import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import type { Resume, Stop } from '../../protocol';

/**
 * What one kind of target can do, and how it resumes. open/kinds.ts picks one when a target opens;
 * the code that runs a target asks this, and never looks at the kind.
 */
export interface Execution {
  /** False for a target that can be looked at, but not resumed. */
  readonly canRun: boolean;
  /** An expression may call the target's functions. */
  readonly canCall: boolean;
  /** A user-mode process on this computer. */
  readonly isLocalProcess: boolean;
  /** The worker takes each thread past a breakpoint itself. Otherwise the engine does. */
  readonly stepsOverBreakpoints: boolean;
  /** The first stop is the start of the program, rather than wherever it happened to be. */
  readonly startsAtEntry: boolean;
  /** A breakpoint instruction of the program's own, or a stack overflow, stops it whatever the filters say. */
  readonly stopsAtDebugBreak: boolean;
  readonly stopsAtAbort: boolean;
  /** What the engine prints during a wait is needed, by `describeStop`. */
  readonly needsOutput: boolean;
  /** The engine's execution status for going on when no exception is to be passed to the program. */
  readonly goStatus: number;
  /** What ending the session does, unless the caller asks for something else. */
  readonly ending: 'terminate' | 'detach' | 'resume' | 'disconnect';

  /** Blocks until the engine has stopped, or has no target left. */
  wait(): void;
  /** Whether a debugger caused this exception. `requested`: we have asked for a break-in. Without this, the stack is examined. */
  isBreakIn?(record: ExceptionRecord, requested: boolean): boolean;
  /**
   * For a recording, where an exception has no first and second chance: whether this one, at which it has stopped, may be one
   * that the program did not handle. Without this, an exception is reported before the handlers run, and again if none takes it.
   */
  mayBeUnhandled?(record: ExceptionRecord): boolean;
  /** Called with the breakpoints removed, before the target is resumed for good. */
  prepareToEnd?(): void;
  /** Prepares to run backwards, and returns the execution status for it. */
  reverse?(request: Resume): number;
  /** What only this kind knows about a stop. `output` is what the engine printed on the way there. */
  describeStop?(stop: Stop, output: string): Partial<Stop>;
}
