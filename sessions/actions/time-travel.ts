import type { Timeline } from '../../reports/page/timeline';
import { FirstChanceError } from '../../common/errors/error';
import { badArgument } from '../../common/errors/session';
import { badExpression } from '../../common/errors/target';
import { notIndexed } from '../../common/errors/trace';
import type { TaskOptions } from '../../common/progress';
import { baseName } from '../../common/text';
import type { ModelRecord, Where } from '../../protocol';
import type { Handle } from '../handle';
import { lastOtherContents } from './value-history';

/** A trace of many gigabytes takes minutes to index, and the user can cancel. */
const INDEX_LIMIT = 3600_000;
/** The index prints a line for every few keyframes; the last ones say how it went. */
const MOST_INDEX_OUTPUT = 100_000;
/** More marks than a timeline has pixels, and more threads than it has room for, would show nothing more. */
const MOST_MARKS = 2000;
const MOST_LANES = 64;

/** `position` is `12:0`, `50` or `50%`. A seek is a resume for the handle rules, and moves everyone's view. */
export async function seek(handle: Handle, given: string, task: TaskOptions = {}): Promise<void> {
  const position = given.trim().replace(/%$/, '');
  const valid = /^[\da-f]{1,16}:[\da-f]{1,16}$/i.test(position) || (/^\d{1,3}$/.test(position) && Number(position) <= 100);
  if (!valid)
    throw badArgument(`${JSON.stringify(given)} is not a position.`, 'Write it like 1A0:12F, or as a whole percentage from 0 to 100.');
  await handle.call('seek', { position }, task, (result) => result && handle.announce(`went to ${given}`));
}

/** Goes to where a variable last had another value. */
export async function seekLastWrite(handle: Handle, name: string, where: Where, task: TaskOptions = {}): Promise<{ found: boolean }> {
  const position = handle.session.can.history ? await lastOtherContents(handle, name, where, task) : undefined;
  if (position) {
    await handle.call('seek', { position }, task);
    return { found: true };
  }
  const { address, size = 1 } = await handle.call('locate', { name, ...where }, task);
  if (!address) throw badExpression(name, 'it is in a register, not in memory');
  return handle.call('seek_last_write', { address, size }, task);
}

export async function indexTrace(handle: Handle, task: TaskOptions): Promise<string> {
  let output = '';
  const onOutput = (text: string): void => {
    output = (output + text).slice(-MOST_INDEX_OUTPUT);
    const [, done, total] = [...text.matchAll(/(\d+)\/(\d+)/g)].at(-1) ?? [];
    if (total) task.onProgress?.({ message: 'Indexing', done: Number(done), total: Number(total) });
  };
  try {
    await handle.call('index_trace', {}, { ...task, onOutput, timeout: INDEX_LIMIT });
  } catch (error) {
    throw error instanceof FirstChanceError && error.code === 'command-failed' ? notIndexed(output) : error;
  }
  return output;
}

export async function readTimeline(handle: Handle): Promise<Timeline> {
  const read = async (kind: 'threads' | 'events'): Promise<ModelRecord[]> =>
    (await handle.call('trace_query', { query: { kind }, limit: MOST_MARKS })).records;
  const part = (record: ModelRecord, name: string): ModelRecord => (record[name] ?? {}) as ModelRecord;
  const threads = (await read('threads')).slice(0, MOST_LANES).map((thread) => ({
    id: Number(thread.id),
    from: String(part(thread, 'active_time').min_position),
    to: String(part(thread, 'active_time').max_position),
  }));
  const marks = (await read('events')).flatMap((event): Timeline['marks'] => {
    const position = String(event.position);
    if (event.type === 'ModuleLoaded') return [{ kind: 'module', label: baseName(String(part(event, 'module').name)), position }];
    return event.type === 'Exception' ? [{ kind: 'exception', label: `Exception ${String(part(event, 'exception').code)}`, position }] : [];
  });
  return { ...(await handle.call('trace_range', {})), threads, marks };
}
