// Notes the values that functions return during one step.
import type { Step } from '../../analysis/code/decode';
import type { Context } from '../../analysis/stack/context';
import { attempt } from '../com/call';
import { functionAt } from '../target/reader';
import type { Target } from '../target/target';
import type { CType } from '../values/ctype';
import { functionTypeAt } from '../values/function-type';
import { keepReturned, type ReturnedValue } from '../values/returned';
import { calleeAt, fixedCallee } from './callees';
import { returnedValue } from './return-registers';

/** Judged: each value costs a stop, so a call that returns more often than this is in a loop, and is left out. */
const MOST_RETURNS_OF_A_CALL = 5;

/** A call in the code that a step runs through. */
interface WatchedCall {
  step: Step;
  /** Known before the call is made, and nothing else leads to its return address. Otherwise the thread is stopped at the call too. */
  fixed?: bigint;
  /** From the stop at the call until the one after it. */
  underWay?: { callee?: bigint; before: Context };
}

export class ReturnRecorder {
  private recorded: { value: ReturnedValue; returnAddress: bigint }[] = [];
  /** By return address. */
  private readonly counts = new Map<bigint, number>();
  private calls: WatchedCall[] = [];

  constructor(private readonly target: Target) {}

  /** In the order in which they were returned. */
  get values(): ReturnedValue[] {
    return this.recorded.filter(({ returnAddress }) => !this.isInLoop(returnAddress)).map(({ value }) => value);
  }

  /** The step ends in another function than the one that they were returned to. */
  discard(): void {
    this.recorded = [];
  }

  private isInLoop(returnAddress: bigint): boolean {
    return (this.counts.get(returnAddress) ?? 0) > MOST_RETURNS_OF_A_CALL;
  }

  private get knowsConvention(): boolean {
    return this.target.arch === 'x64' || this.target.arch === 'x86';
  }

  private returnType(callee: bigint | undefined): CType | undefined {
    const { target } = this;
    if (callee === undefined || !this.knowsConvention || functionAt(target, callee)?.start !== callee) return undefined;
    const type = functionTypeAt(target, callee)?.returns;
    return type?.size && type.kind !== 'void' ? type : undefined;
  }

  /** The thread has just returned from the function that starts at `callee`. */
  record(callee: bigint | undefined, after: Context, before?: Context): void {
    this.counts.set(after.ip, (this.counts.get(after.ip) ?? 0) + 1);
    const type = this.returnType(callee);
    if (callee === undefined || !type || this.isInLoop(after.ip)) return;
    // A value that cannot be read does not cost the step.
    attempt(() => {
      const datum = returnedValue(this.target, { callee, type, after, before });
      if (datum) this.recorded.push({ value: keepReturned(datum, callee), returnAddress: after.ip });
    });
  }

  /** The thread is at a call instruction. Call the result once it is back. */
  expect(call: Step, before: Context): (after: Context) => void {
    const callee = this.knowsConvention ? calleeAt(this.target, call, before) : undefined;
    return (after) => this.record(callee, after, before);
  }

  /** The thread is about to run through these instructions at full speed. */
  watch(steps: Step[], now: Context): void {
    // A kernel has few breakpoints, and each stop takes long.
    const calls = this.knowsConvention && !this.target.isKernel ? steps.filter(({ flow }) => flow === 'call') : [];
    const jumpedTo = new Set(steps.filter(({ flow }) => flow !== 'call').map(({ target }) => target));
    this.calls = calls.flatMap((step): WatchedCall | [] => {
      const callee = fixedCallee(this.target, step);
      if (callee === undefined) return { step };
      const type = this.returnType(callee);
      if (!type) return [];
      const needsStopAtCall = step.target === undefined || jumpedTo.has(step.next) || step.next === now.ip || type.kind === 'struct';
      return needsStopAtCall ? { step } : { step, fixed: callee };
    });
    this.noteCall(now);
  }

  /** Where the thread has to stop for the calls that are watched. */
  get addresses(): bigint[] {
    return this.calls
      .filter(({ step }) => !this.isInLoop(step.next))
      .map(({ step, fixed, underWay }) => (fixed === undefined && !underWay ? step.address : step.next));
  }

  private noteCall(now: Context): void {
    const call = this.calls.find(({ step, fixed }) => step.address === now.ip && fixed === undefined);
    if (call) call.underWay = { callee: calleeAt(this.target, call.step, now), before: now };
  }

  /** At each stop of the run. */
  observe(now: Context): void {
    const call = this.calls.find(({ step }) => step.next === now.ip);
    if (call?.fixed !== undefined) this.record(call.fixed, now);
    if (call?.underWay) {
      this.record(call.underWay.callee, now, call.underWay.before);
      call.underWay = undefined;
    }
    this.noteCall(now);
  }
}
