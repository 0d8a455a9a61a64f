// How an expression's value has changed, from moment to moment of a program's history.
import { needsHistory } from '../../common/errors/history';
import { interrupted } from '../../common/errors/session';
import type { Contents, Stop, Value, Where } from '../../protocol';
import type { Handle } from '../handle';
import { differences } from '../history/differences';
import type { History } from '../history/history';
import { lastDifferent } from '../history/navigation';
import { contentsAt, isFixedScalar, subjectOf, type Run, type Subject } from '../history/subject';
import { sessionOf } from '../session';
import type { CallOptions } from '../worker/job';

export interface ValueChange {
  position: string;
  value: Value['value'];
  /** In a structure or a container: the first few members or elements that have changed. */
  differences?: string[];
  /** The last moment known to have the value before. The write came between that and this one. */
  after?: string;
  /** Where the program was at the first moment that has this value. */
  function?: string;
  file?: string;
  line?: number;
  thread: number;
}

export interface ValueHistory {
  /** Oldest first. The first is the oldest value that is known. */
  changes: ValueChange[];
  /** There was not time for the moments before this one. */
  since?: string;
  note?: string;
}

/** Leaves the rest of a call's 45 seconds for the moment that is being read. */
const TIME_LIMIT = 30_000;
const MOST_DIFFERENCES = 5;
const PARTIAL =
  'The value is too large to compare whole, so later elements may have changed unseen. Ask for an element, or `&a[first],count`.';

/** Moments in a row that are known to have one value, so that only the first is opened. */
interface Stretch {
  first: Stop;
  last: Stop;
}

interface Reading extends Stretch {
  contents: Contents;
}

const atMoment =
  (history: History, { position }: Stop, options: CallOptions): Run =>
  (op, args) =>
    history.viewer.run(position!, op, args, options);

/** Runs `work` with no other call between its reads. Nobody's position changes. */
function withHistory<T>(handle: Handle, options: CallOptions, work: (history: History, here: Run) => Promise<T>): Promise<T> {
  const session = sessionOf(handle.session);
  return handle.inTurn('moments', options, async () => {
    const { history } = session;
    if (!history) throw needsHistory('The history of a value');
    const { moments } = await history.whereabouts(options);
    // After the exit, names mean what they did at the last moment.
    const here: Run = session.stop ? (op, args) => session.run(op, args, options) : atMoment(history, moments.at(-1)!, options);
    try {
      return await work(history, here);
    } finally {
      if (!session.job) await history.viewer.hide();
    }
  });
}

async function stretchesOf(history: History, subject: Subject, options: CallOptions): Promise<Stretch[]> {
  const { moments } = await history.whereabouts(options);
  const place = isFixedScalar(subject) ? subject.seen?.place : undefined;
  const digests = place && (await history.run('moment_digests', place, options)).digests;
  const stretches: Stretch[] = [];
  for (const [index, moment] of moments.entries()) {
    if (digests && digests[index] === digests[index - 1]) stretches.at(-1)!.last = moment;
    else stretches.push({ first: moment, last: moment });
  }
  return stretches;
}

/** Newest first. `contents` is missing where the value is not known. */
async function* readBackwards(
  history: History,
  subject: Subject,
  stretches: Stretch[],
  options: CallOptions,
): AsyncGenerator<Stretch & { contents?: Contents }> {
  for (const [done, stretch] of stretches.toReversed().entries()) {
    if (options.signal?.aborted) throw interrupted();
    options.onProgress?.({ message: 'Reading moments', done, total: stretches.length });
    yield { ...stretch, contents: await contentsAt(atMoment(history, stretch.first, options), subject) };
  }
}

/** Nothing if `reading` has the value that `before` had. */
function changeAt({ first, contents }: Reading, before: Reading | undefined): ValueChange[] {
  const lines = before && differences(before.contents.parts, contents.parts);
  if (lines?.length === 0) return [];
  const { position, frame, thread } = first;
  const { value, display } = contents.value;
  const more = lines && lines.length > MOST_DIFFERENCES ? [`and ${lines.length - MOST_DIFFERENCES} more`] : [];
  return [
    {
      position: position!,
      value: value ?? display,
      differences: lines && value === undefined ? [...lines.slice(0, MOST_DIFFERENCES), ...more] : undefined,
      after: before?.last.position,
      function: frame?.function,
      file: frame?.file,
      line: frame?.line,
      thread,
    },
  ];
}

export function valueHistory(handle: Handle, expression: string, where: Where, options: CallOptions): Promise<ValueHistory> {
  return withHistory(handle, options, async (history, here) => {
    const deadline = Date.now() + TIME_LIMIT;
    const subject = await subjectOf(here, expression, where);
    const stretches = await stretchesOf(history, subject, options);
    const changes: ValueChange[] = [];
    // Only two readings are held at a time, since each may be large.
    let later: Reading | undefined;
    let since: string | undefined;
    let note: string | undefined;
    for await (const { first, last, contents } of readBackwards(history, subject, stretches, options)) {
      if (contents) {
        const reading = { first, last, contents };
        if (later) changes.unshift(...changeAt(later, reading));
        if (contents.isPartial) note = PARTIAL;
        later = reading;
      }
      if (Date.now() < deadline || first === stretches[0]!.first) continue;
      since = first.position;
      break;
    }
    if (later) return { changes: [...changeAt(later, undefined), ...changes], since, note };
    // It has a value at no moment. If it has none now either, this throws the reason.
    const { value } = await here('contents', { expression, ...where });
    return { changes, since, note: value.unavailable && `No moment has its value: ${value.display}` };
  });
}

/**
 * For a text or a container, whose contents are not in its own bytes: the last moment before the caller's at which it had others.
 * Nothing for a scalar, whose bytes tell.
 */
export function lastOtherContents(handle: Handle, expression: string, where: Where, options: CallOptions): Promise<string | undefined> {
  return withHistory(handle, options, async (history, here) => {
    const subject = await subjectOf(here, expression, where);
    const { seen } = subject;
    if (!seen || seen.isScalar) return undefined;
    const { moments, index } = await history.whereabouts(options);
    const digests = seen.place && (await history.run('moment_digests', seen.place, options)).digests;
    // No moment need be opened from where its own bytes differ.
    const oldest = digests ? lastDifferent(digests, index) + 1 : 0;
    const stretches = moments.slice(oldest, index).map((moment) => ({ first: moment, last: moment }));
    for await (const { first, contents } of readBackwards(history, subject, stretches, options))
      if (contents && differences(contents.parts, seen.parts).length > 0) return first.position;
    return undefined;
  });
}
