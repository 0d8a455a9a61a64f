// Bucket keys. A key holds nothing that a rebuild or an edit elsewhere would change: no line, address or compiler's serial number.
// A change to what is hashed needs a new KEY_VERSION, in crashes/buckets.ts.
import { createHash } from 'node:crypto';
import { shorten } from '../../common/text';
import { callSite, type FactFrame, type Facts } from './facts';
import { isOwn } from './ownership';

/** A choice: with fewer, two misuses of one helper share a bucket; with more, one bug splits by the ways that lead to it. */
const CALLERS = 2;
/** For the eye only; the hash covers the whole of each part. */
const LONGEST_PART = 100;

/** What compilers put into a name that differs from one build to the next. */
const BUILD_MARKS: [mark: RegExp, replacement: string][] = [
  // A hash of the source file's path.
  [/\?A0x[\da-f]+|`anonymous[ -]namespace'|\(anonymous namespace\)/gi, 'anonymous'],
  // A lambda's hash, serial number or place.
  [/<lambda_[\da-f_]+>|[`(]lambda at .*?:\d+:\d+[')]/g, '<lambda>'],
  // The number of the block that holds a local class.
  [/::(`\d+'|__l\d+)(?=::)/g, ''],
  // Rust's hash of the crate, and the optimiser's copies of a function.
  [/::h[\da-f]{16}$|(\.(llvm|cold|part|isra|constprop)(\.\d+)?)+$/g, ''],
];

const lastingName = (name: string): string => BUILD_MARKS.reduce((rest, [mark, replacement]) => rest.replace(mark, replacement), name);

/** The same at any load address. With no symbols there is only the offset, which lasts for one build. */
export function frameKey({ module, function: name, offset, system }: Partial<FactFrame>): string {
  // Generated code has no module, but may have a name.
  if (!module) return name ?? 'unknown';
  if (name) return `${module.toLowerCase()}!${lastingName(name)}`;
  // The system's offsets differ between computers.
  return offset && !system ? `${module.toLowerCase()}+${offset}` : module.toLowerCase();
}

export type Hidden = (string | number | undefined)[];

/** Readable parts, then a hash of whatever else tells two bugs apart. */
export function bucketKey(shown: (string | undefined)[], hidden: Hidden = []): string {
  const hash = createHash('sha256')
    .update(JSON.stringify([shown, hidden]))
    .digest('hex')
    .slice(0, 8);
  return [...shown.flatMap((part) => (part ? [shorten(part, LONGEST_PART)] : [])), hash].join(':');
}

/**
 * The frames that are more than a guess. One that was found by scanning, or unwound from such a one, is often a leftover,
 * unless a PDB has vouched for it; docs/performance.md has both rates.
 */
export function soundFrames(frames: FactFrame[]): FactFrame[] {
  let isBelowScan = false;
  return frames.filter(({ trust, line }) => {
    if (trust === 'scan' || trust === 'context') isBelowScan = trust === 'scan';
    return !isBelowScan || line !== undefined;
  });
}

/** The first `most` words of a message's first sentence, without those that look like data: numbers, paths and quotations. */
export function wordingOf(message: string, most: number): string {
  const [sentence = ''] = message.replace(/"[^"]*"|(?<!\w)'[^']*'/g, '').split(/\. |\n/);
  const words = sentence.split(/\s+/).filter((word) => word !== '' && !/\d|[\\/@]/.test(word));
  return words.slice(0, most).join(' ');
}

/** A rank that is not known counts as the first, since most functions make such a call once. */
export const callRankOf = ({ callRanks }: Facts, frame: FactFrame | undefined): number => (frame && callRanks?.[callSite(frame)]) ?? 0;

/** `table[3]` and `table[4]` are one thing. */
export const withoutIndices = (expression: string): string => expression.replace(/\[-?\d\w*\]/g, '[]');

/** The nearest callers of `frames[0]`, as if nothing had recursed: from each function, the path goes on at its outermost call. */
export function callersOf(frames: FactFrame[]): string[] {
  // With no names, a recursive call cannot be told from a caller; and an offset would not outlast its module's next build.
  if (!frames[0]?.function) return [];
  const keys = frames.filter((frame, index) => index === 0 || (frame.function && isOwn(frame))).map(frameKey);
  const callers: string[] = [];
  for (let at = keys.lastIndexOf(keys[0]!) + 1; at < keys.length && callers.length < CALLERS; at = keys.lastIndexOf(keys[at]!) + 1)
    callers.push(keys[at]!);
  return callers;
}

/** The blamed function and its nearest callers. `distinction` is what tells two bugs in that function apart. */
export function crashBucket(kind: string, { frames, process }: Facts, blamed: number | undefined, distinction: Hidden): string {
  const sound = soundFrames(frames);
  const frame = frames[blamed ?? -1];
  if (frame && sound.includes(frame))
    return bucketKey([kind, frameKey(frame)], [...distinction, ...callersOf(sound.slice(sound.indexOf(frame)))]);
  const top = sound.find(({ module }) => module !== undefined);
  return bucketKey([kind, process?.name?.toLowerCase()], [top && frameKey(top), ...distinction]);
}

/** The stack may run out at any point of a cycle, so its members count as a set. */
export function cycleBucket(kind: string, cycle: FactFrame[]): string {
  const own = cycle.filter(isOwn);
  const members = [...new Set((own.length ? own : cycle).map(frameKey))].sort();
  return bucketKey([kind, members[0]], members);
}
