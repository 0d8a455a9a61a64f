// Keeps default results under the size at which clients move them to a file, and gives a cursor for the rest.
import { fitAnnotations } from '../reports/annotations';
import type { TriageReport } from '../reports/schema';
import { badArgument } from '../common/errors/session';
import { mapStrings, shorten } from '../common/text';
import type { Handle } from '../sessions/handle';
import type { Value } from '../protocol';
import type { SessionView } from '../sessions/view';
import type { ListPlace } from './cursors';
import type { CallContext } from './tool';

/** 8 KiB, less what the wrapper adds. */
const ROOM = 8192 - 320;
/** A choice, for a report that is too large: the program's build and a dozen more. The stack says more than the rest. */
const ANNOTATION_ROOM = 1200;

export const fits = (value: unknown, room = ROOM): boolean => Buffer.byteLength(JSON.stringify(value)) <= room;

/** The largest count, up to `most`, whose result fits; at least `least`. */
export function largestThatFits(most: number, make: (count: number) => unknown, least = 1): number {
  if (fits(make(most))) return most;
  let low = Math.min(least, most);
  let high = most;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(make(middle))) low = middle;
    else high = middle - 1;
  }
  return low;
}

function pruned(value: Value, depth: number, width: number): Value {
  const { children, ...rest } = value;
  if (!children?.length) return value;
  if (depth === 0) return { ...rest, truncated: true };
  return {
    ...rest,
    children: children.slice(0, width).map((child) => pruned(child, depth - 1, width)),
    ...(children.length > width && { truncated: true }),
  };
}

/** For a value, beside the other fields of its result. */
const VALUE_ROOM = ROOM - 200;

/** Ever harder cuts. Depth goes before width, since a member can be asked for by its name, and one that is left out cannot. */
const CUTS = [
  { depth: Infinity, width: Infinity },
  { depth: 4, width: 25 },
  { depth: 3, width: 25 },
  { depth: 2, width: 25 },
  { depth: 2, width: 10 },
  { depth: 1, width: 60 },
  { depth: 1, width: 25 },
  { depth: 1, width: 8 },
  { depth: 0, width: 0 },
];

/** Cuts a tree, saying where, until it fits. */
export function fitValue(value: Value): Value {
  for (const { depth, width } of CUTS) {
    const cut = pruned(value, depth, width);
    if (fits(cut, VALUE_ROOM)) return cut;
  }
  return { ...mapStrings(pruned(value, 0, 0), (text) => shorten(text, 1000)), truncated: true };
}

export interface PageArgs {
  limit?: number;
  cursor?: string;
}

export interface Fetched {
  total?: number;
  /** For a list whose length is not known. */
  more?: boolean;
  /** Where the next page starts, when that is not simply after this one. */
  next?: number;
}

/** With a cursor: where the list goes on, and the arguments that it began with. */
export function resumed<A extends PageArgs>(context: CallContext, args: A): ListPlace & { args: A; session?: SessionView } {
  if (args.cursor === undefined) return { tool: context.tool, args, start: 0 };
  const { place, session } = context.cursors.get(args.cursor);
  if (!('tool' in place) || place.tool !== context.tool)
    throw badArgument('That cursor is from another tool.', `Pass it to ${'tool' in place ? place.tool : 'read_output'}.`);
  return { ...place, args: { ...(place.args as A), limit: args.limit ?? (place.args as A).limit }, session };
}

/** One page of the list under the first of `keys` that is in what `fetch` returns. */
export async function paged<A extends PageArgs, K extends string, R extends Fetched & Partial<Record<K, unknown[]>>>(
  context: CallContext,
  given: A,
  keys: K | K[],
  fetch: (page: { start: number; limit: number }, args: A, handle: () => Handle) => R | Promise<R>,
  defaultLimit = 100,
): Promise<object> {
  const { args, start, session: owner } = resumed(context, given);
  let used: Handle | undefined;
  const handle = (): Handle => (used ??= owner ? context.registry.resolve(context.actor, owner.id) : context.handle());
  const get = async (limit: number): Promise<R> => fetch({ start, limit }, args, handle);
  let fetched = await get(args.limit ?? defaultLimit);
  const key = ([keys].flat() as K[]).find((candidate) => fetched[candidate]) ?? ('' as K);
  const list = fetched[key] ?? [];
  const count =
    args.limit === undefined ? largestThatFits(list.length, (length) => ({ ...fetched, [key]: list.slice(0, length) })) : list.length;
  // A filtered list knows only where its own last item was.
  if (count < list.length && fetched.next !== undefined) fetched = await get(count);
  const { more, next, ...result } = fetched;
  const shown = count === 1 && args.limit === undefined && !fits(list[0], VALUE_ROOM) ? [fitValue(list[0] as Value)] : list.slice(0, count);
  const goesOn = count < list.length || next !== undefined || (more ?? start + count < (result.total ?? 0));
  return {
    ...result,
    ...(key in result && { [key]: shown }),
    cursor:
      goesOn && count > 0 ? context.cursors.add({ tool: context.tool, args, start: next ?? start + count }, used?.session) : undefined,
  };
}

/** The first part of a text, cut at a line where it can be. */
export function textPage(
  { cursors }: CallContext,
  text: string,
  offset: number,
  session?: SessionView,
  beside: object = {},
): { output: string; cursor?: string; remaining?: number } {
  const rest = text.slice(offset, offset + ROOM);
  let length = largestThatFits(rest.length, (count) => ({ ...beside, output: rest.slice(0, count) }));
  if (offset + length >= text.length) return { output: rest };
  const lineEnd = rest.lastIndexOf('\n', length - 1);
  const splitsSurrogatePair = /[\ud800-\udbff]/.test(rest[length - 1] ?? '');
  if (lineEnd >= 0) length = lineEnd + 1;
  else if (splitsSurrogatePair) length--;
  return {
    output: rest.slice(0, length),
    cursor: cursors.add({ text, offset: offset + length }, session),
    remaining: text.length - offset - length,
  };
}

/** Leaves out the least important parts first. */
export function fitReport(report: TriageReport): TriageReport {
  if (fits(report)) return report;
  const note = { code: 'shortened', message: 'The report was shortened to fit. Pass `frames`, or use backtrace and threads.' };
  const annotations = fitAnnotations(Object.entries(report.annotations ?? {}), ANNOTATION_ROOM, report.annotations_left_out);
  const base = mapStrings({ ...report, ...annotations, warnings: [...report.warnings, note] }, (text, key) =>
    key === 'file' ? text : shorten(text, key === 'function' ? 200 : 600),
  );
  const make = (count: number): TriageReport => ({
    ...base,
    frames: base.frames.slice(0, Math.max(2 * count, (base.blame?.frame ?? 0) + 1)),
    exception: base.exception && {
      ...base.exception,
      inner: base.exception.inner?.slice(0, count + 2).map((inner) => ({
        ...inner,
        frames: inner.frames.filter(({ file }, index) => index === 0 || file).slice(0, count + 2),
      })),
    },
    waits: base.waits?.slice(0, Math.max(4 * count, Math.min(base.deadlock?.length ?? 0, 8))),
    thread_groups: base.thread_groups?.slice(0, count).map((group) => ({
      ...group,
      frames: group.frames
        .filter((frame, index) => index === 0 || frame.file || !group.frames.some(({ file }) => file))
        .slice(0, Math.ceil(count / 2)),
    })),
  });
  const fitted = make(largestThatFits(24, make, 0));
  if (fits(fitted) || !fitted.blame?.variables) return fitted;
  return fitReport({ ...report, blame: { ...report.blame!, variables: undefined } });
}
