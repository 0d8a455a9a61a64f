// All that is particular to the TTD engine: its objects' names.
import { FirstChanceError } from '../../common/errors/error';
import { hex } from '../../common/hex';
import { ComError } from '../com/call';
import * as C from '../com/constants.generated';
import { INFINITE } from '../engine';
import type { Json, ModelRecord, TraceQuery } from '../../protocol';
import { addressOf, quoted, withEngineModuleNames } from '../target/operands';
import type { Target } from '../target/target';
import { Arena } from '../values/model';
import { rank } from './position';
import { evaluateModel, readRecords, toJson } from './records';

/** Bounds the search for the first thread. Few programs start as many in the minutes that a recording lasts. */
const MOST_THREADS = 10_000;

function model(target: Target, expression: string): Json {
  using arena = new Arena();
  return toJson(evaluateModel(target, expression, arena), arena);
}

export function lifetime(target: Target): { start: string; end: string } {
  const range = target.untilClosed('lifetime', () => model(target, '@$curprocess.TTD.Lifetime') as ModelRecord);
  return { start: String(range.min_position), end: String(range.max_position) };
}

export function expressionFor(target: Target, query: TraceQuery): string {
  switch (query.kind) {
    case 'collection':
      return query.expression;
    case 'events':
      return '@$curprocess.TTD.Events';
    case 'threads':
      return '@$curprocess.TTD.Threads';
    case 'calls':
      target.symbolFiles.fetchNamedIn(query.function);
      return `@$cursession.TTD.Calls(${quoted(withEngineModuleNames(target, query.function))})`;
    case 'memory': {
      const start = addressOf(target, query.address);
      return `@$cursession.TTD.Memory(${hex(start)}, ${hex(start + BigInt(query.size))}, ${quoted(query.mode)})`;
    }
  }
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
export function moveToFirstThread(target: Target): void {
  const starts = readRecords(target, expressionFor(target, { kind: 'threads' }), { limit: MOST_THREADS }).records.map(
    ({ active_time: active }) => (active as ModelRecord | undefined)?.min_position,
  );
  const [first] = starts.filter((position) => typeof position === 'string').sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  if (first) moveTo(target, first);
}

/** Where the trace's last exception is, if the engine can say. */
export function lastException(target: Target): string | undefined {
  return target.untilClosed('last exception', () => {
    try {
      const position = model(target, '@$curprocess.TTD.Events.Where(event => event.Type == "Exception").Last().Position');
      return typeof position === 'string' && /^[\dA-F]+:[\dA-F]+$/.test(position) ? position : undefined;
    } catch (error) {
      if (error instanceof ComError || error instanceof FirstChanceError) return undefined;
      throw error;
    }
  });
}

export function currentPosition(target: Target): string {
  return String(model(target, '@$curthread.TTD.Position'));
}

export function lastWrite(target: Target, address: string, size: number): string | undefined {
  const access = model(target, `@$curprocess.TTD.PrevMemoryAccess("w", ${hex(addressOf(target, address))}, ${size})`) as ModelRecord | null;
  return typeof access?.position === 'string' ? access.position : undefined;
}
