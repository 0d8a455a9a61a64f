// All that is particular to the TTD engine: its objects' names, and its reverse execution statuses.
import { needsTrace } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { INFINITE } from '../engine';
import { Runner } from '../live/runner';
import type { Json, ModelRecord, Resume, Stop, TraceQuery } from '../../protocol';
import { addressOf, quoted, withEngineModuleNames } from '../target/operands';
import type { Target } from '../target/target';
import { Arena } from '../values/model';
import { evaluateModel, rank, readRecords, toJson } from './records';

export function requireTrace(target: Target, what: string): Runner {
  if (target.spec.kind !== 'trace') throw needsTrace(what);
  return target.runner!;
}

function model(target: Target, expression: string): Json {
  using arena = new Arena();
  return toJson(evaluateModel(target, expression, arena), arena, 2);
}

export function lifetime(target: Target): { start: string; end: string } {
  const range = target.untilClosed('lifetime', () => model(target, '@$curprocess.TTD.Lifetime') as ModelRecord);
  return { start: String(range.min_position), end: String(range.max_position) };
}

export function expressionFor(target: Target, query: TraceQuery): string {
  if (query.kind === 'collection') return query.expression;
  requireTrace(target, 'A time travel query');
  if (query.kind === 'calls')
    return (
      target.symbolFiles.fetchNamedIn(query.function),
      `@$cursession.TTD.Calls(${quoted(withEngineModuleNames(target, query.function))})`
    );
  if (query.kind !== 'memory') return `@$curprocess.TTD.${query.kind === 'events' ? 'Events' : 'Threads'}`;
  const start = addressOf(target, query.address);
  return `@$cursession.TTD.Memory(${hex(start)}, ${hex(start + BigInt(query.size))}, ${quoted(query.mode)})`;
}

/** `position` is `12:0`, or a whole percentage. */
export function moveTo(target: Target, position: string): void {
  const { engine } = target;
  model(target, `@$curprocess.TTD.SetPosition(${position.includes(':') ? quoted(position) : Number(position)})`);
  if (engine.status !== C.DEBUG_STATUS_BREAK) engine.control.WaitForEvent(0, INFINITE);
  target.resumed();
  // Other modules may be loaded at that time.
  target.symbolsChanged();
}

/** Stepping before any thread is live fails, so a trace starts where its first one does. */
export function startReplay(target: Target): void {
  const runner = (target.runner = new Runner(target));
  const starts = readRecords(target, expressionFor(target, { kind: 'threads' }), { limit: 10_000 }).records.map(
    ({ active_time: active }) => (active as ModelRecord | undefined)?.min_position,
  );
  const [first] = starts.filter((position) => typeof position === 'string').sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  if (first) moveTo(target, first);
  runner.halt({ reason: 'entry', thread: target.threads.current.id }, false);
}

/** Adds the position, and names the two ends, which the engine reports as break exceptions. */
export function describeInTrace(target: Target, { reason }: Stop): Partial<Stop> {
  const position = String(model(target, '@$curthread.TTD.Position'));
  const { start, end } = lifetime(target);
  const said = /(Start|End) of trace/i.exec(target.runner?.pump.lastOutput ?? '')?.[1]?.toLowerCase();
  const edge = said ?? (rank(position) <= rank(start) ? 'start' : rank(position) >= rank(end) ? 'end' : undefined);
  return edge && ['step', 'exception'].includes(reason)
    ? { position, reason: edge === 'start' ? 'trace-start' : 'trace-end', exception: undefined }
    : { position };
}

export function reverseStatus({ engine }: Target, how: Resume['how'], instruction: boolean | undefined): number {
  engine.control.SetCodeLevel(instruction ? C.DEBUG_LEVEL_ASSEMBLY : C.DEBUG_LEVEL_SOURCE);
  // No status steps out backwards.
  if (how === 'out') attempt(() => engine.command('g-u'));
  return {
    go: C.DEBUG_STATUS_REVERSE_GO,
    over: C.DEBUG_STATUS_REVERSE_STEP_OVER,
    into: C.DEBUG_STATUS_REVERSE_STEP_INTO,
    out: engine.status,
  }[how];
}

export function lastWrite(target: Target, address: string, size: number): string | undefined {
  const access = model(target, `@$curprocess.TTD.PrevMemoryAccess("w", ${hex(addressOf(target, address))}, ${size})`) as ModelRecord | null;
  return typeof access?.position === 'string' ? access.position : undefined;
}
