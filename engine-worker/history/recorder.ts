// Keeps a moment for each stop of a program, within a budget.
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import type { ProcessCopy } from '../../analysis/history/moment';
import { remedy, type Advice } from '../../common/errors/remedy';
import type { HistoryBudget, MomentFacts, Stop } from '../../protocol';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { Copier, TooLarge } from './copier';

const MEGABYTE = 1 << 20;
/** Measured: what a moment of a small program takes beside its pages and its threads' registers. */
const BOOKKEEPING = 8 << 10;

export interface Moment extends MomentFacts {
  copy: ProcessCopy;
}

/** The memory that `copy` holds, and that `other`, the moment before or after it, does not. */
function bytesNotIn(copy: ProcessCopy, other?: ProcessCopy): number {
  const shared = new Set(other?.threads);
  const registers = copy.threads.reduce((sum, thread) => sum + (shared.has(thread) ? 0 : thread.context.length), 0);
  return copy.memory.bytesNotIn(other?.memory) + registers + BOOKKEEPING;
}

export class Recorder {
  /** Oldest first. */
  readonly moments: Moment[] = [];
  /** Why it has turned itself off. */
  off?: string;
  private copier?: Copier;
  private pending?: { work: Generator<void, void>; milliseconds: number };
  private lastNumber = 0;
  private bytes = 0;

  constructor(
    private readonly target: Target,
    private readonly budget: HistoryBudget,
  ) {
    this.copier = new Copier(target);
  }

  get hasWork(): boolean {
    return this.pending !== undefined;
  }

  turnOff(why: string, next?: Advice): void {
    this.off = why;
    this.copier = undefined;
    this.pending = undefined;
    this.moments.length = 0;
    link.emit({ type: 'output', category: 'notice', text: `History is off, so this session cannot step back: ${why}.`, next });
  }

  /** Returns the stop with its position. Nothing is copied yet, so that the stop can be reported at once. */
  note(facts: MomentFacts, record?: ExceptionRecord): Stop {
    if (!this.copier) return facts.stop;
    this.lastNumber++;
    // A trace's form, sequence and steps, so that one tool takes both.
    const placed = { ...facts.stop, position: `${this.lastNumber.toString(16).toUpperCase()}:0` };
    this.pending = { work: this.take({ ...facts, stop: placed }, record), milliseconds: 0 };
    return placed;
  }

  private *take(facts: MomentFacts, record: ExceptionRecord | undefined): Generator<void, void> {
    const { moments } = this;
    const { thread } = facts.stop;
    const mostBytes = this.budget.megabytes * MEGABYTE;
    const copy = yield* this.copier!.copy(thread, mostBytes);
    this.bytes += bytesNotIn(copy, moments.at(-1)?.copy);
    moments.push({ ...facts, copy: { ...copy, exception: record && { thread, record } } });
    while (this.bytes > mostBytes && moments.length > 1) this.bytes -= bytesNotIn(moments.shift()!.copy, moments[0]!.copy);
  }

  /** Goes on with the copy until it is complete, or `shouldPause` says so. */
  work(shouldPause: () => boolean): void {
    const { pending, budget } = this;
    if (!pending) return;
    const started = performance.now();
    const spent = (): number => pending.milliseconds + performance.now() - started;
    try {
      while (!pending.work.next().done) {
        if (spent() > budget.milliseconds)
          return this.turnOff(`one moment takes more than ${budget.milliseconds} ms to copy`, remedy('raise-history-budget'));
        if (!shouldPause()) continue;
        pending.milliseconds = spent();
        return;
      }
      this.pending = undefined;
    } catch (error) {
      if (!(error instanceof TooLarge))
        return this.turnOff(`the process could not be copied (${this.target.engine.explain(error, 'read it').data.what})`);
      const megabytes = Math.ceil(error.bytes / MEGABYTE);
      this.turnOff(`the process has ${megabytes} MB to copy, and the budget is ${budget.megabytes} MB`, remedy('raise-history-budget'));
    }
  }

  /** Before the target runs or is changed, and before the moments are read. */
  finish(): void {
    this.work(() => false);
  }

  /** Before the debugger writes to the target: that may reach code and constants too. */
  beforeWrite(): void {
    this.finish();
    this.copier?.forgetModules();
  }
}
