import type { Page } from './arguments';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type ModelRecord = Record<string, Json>;

export type TraceQuery =
  | { kind: 'calls'; function: string }
  | { kind: 'memory'; address: string; size: number; mode: string }
  | { kind: 'events' }
  | { kind: 'threads' }
  /** Any data-model collection, on any target. */
  | { kind: 'collection'; expression: string };

export interface RecordFilter {
  thread?: number;
  /** Positions, both included. */
  from?: string;
  to?: string;
  type?: string;
}

export interface TraceOperations {
  /** `next` is the `start` of the following page. `total` is known only once the end has been read. */
  trace_query(args: Page & { query: TraceQuery; filter?: RecordFilter }): { records: ModelRecord[]; next?: number; total?: number };
  trace_range(args: object): { start: string; end: string; position?: string };
  /** The stop is an event. */
  seek(args: { position: string }): object;
  /** Seeks to the last write before the current position. */
  seek_last_write(args: { address: string; size: number }): { found: boolean };
  /** The output is streamed. */
  index_trace(args: object): object;
}
