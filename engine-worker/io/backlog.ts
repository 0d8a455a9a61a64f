// Back-pressure: a program that prints faster than its output is shown is made to wait, as it would at a terminal.
import { OUTPUT_WINDOW, weightOf } from '../../protocol';

/** Judged: far enough above the window that the pipes alone never get there, since they are closed off first. */
const HALT_AT = 4 * OUTPUT_WINDOW;

export interface Valves {
  /** Stops or resumes reading the program's standard streams. */
  holdStreams(held: boolean): void;
  /** OutputDebugString and logpoints go through no pipe, so only halting the program holds them back. */
  holdTarget(held: boolean): void;
}

/** The output that has been sent to the supervisor, and that its readers have not taken yet. */
export class Backlog {
  private weight = 0;

  constructor(private readonly valves: Valves) {}

  sent(text: string): void {
    this.change(weightOf(text));
  }

  taken(weight: number): void {
    this.change(-weight);
  }

  private change(by: number): void {
    const before = this.weight;
    this.weight += by;
    const crosses = (limit: number): boolean => before > limit !== this.weight > limit;
    if (crosses(OUTPUT_WINDOW)) this.valves.holdStreams(by > 0);
    if (crosses(HALT_AT)) this.valves.holdTarget(by > 0);
  }
}
