import type { FirstChanceError } from '../common/errors/error';
import type { Breakpoint, ExceptionStops, Opened, Stop, TargetKind } from '../protocol';
import type { Warning } from '../reports/schema';
import type { SourcePlaces } from '../symbols/source';
import type { Abilities } from './abilities';
import type { Actor } from './access/actor';

export type State = 'opening' | 'stopped' | 'running' | 'exited' | 'no_target' | 'failed' | 'ended';

/** All that a front end sees of a session. It is always current, and reading it never waits. Changes go through a `Handle`. */
export interface SessionView {
  readonly id: string;
  readonly kind: TargetKind;
  /** The path, program or connection, with secrets masked. */
  readonly label: string;
  readonly can: Readonly<Abilities>;
  readonly openedBy: Actor;
  /** A person has it open in an editor. */
  readonly inEditor: boolean;
  readonly state: State;
  readonly stateSince: number;
  /** Counts resumes: a frame, variable or cursor made at one value is stale at any other. */
  readonly epoch: number;
  /** Differs for every start of a target, in any session. An address means something only within one run. */
  readonly runId: string;
  readonly opened?: Opened;
  /** What went wrong while the target was opened, without stopping that. */
  readonly warnings: Warning[];
  readonly stop?: Stop;
  readonly exitCode?: number;
  /** Why it cannot be used any more. */
  readonly failure?: FirstChanceError;
  /** Where its source files are looked for. */
  readonly sources: Required<SourcePlaces>;
  /** Everyone's. Hit counts may be behind; the `breakpoints` operation has them. */
  readonly breakpoints: Breakpoint[];
  /** Everyone's. */
  readonly exceptionStops: ExceptionStops[];
}
