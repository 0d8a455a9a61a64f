// Where a request to move leads, in a list of moments.
import type { Resume, Stop, StopReason } from '../../protocol';

/** Where Continue stops, in either direction. */
const HITS: StopReason[] = ['breakpoint', 'data-breakpoint', 'exception'];

export interface Destination {
  index: number;
  /** The move has found nothing before the oldest moment, and ends there. */
  atStart?: boolean;
}

/** `present` is the index of the present: that of the last moment, or one more when the program has exited. */
export function destinationOf(moments: Stop[], from: number, present: number, { how, reverse }: Resume): Destination {
  const isStop = (moment: Stop): boolean => how !== 'go' || HITS.includes(moment.reason);
  if (reverse) {
    const index = moments.slice(0, from).findLastIndex(isStop);
    return index < 0 ? { index: 0, atStart: true } : { index };
  }
  const index = moments.findIndex((moment, at) => at > from && isStop(moment));
  return { index: index < 0 ? present : index };
}

/** `position` is a moment's, or a percentage of the way from the oldest to the present. -1 if there is no such moment. */
export function indexOfPosition(moments: Stop[], present: number, position: string): number {
  if (!position.includes(':')) return Math.round((present * Number(position)) / 100);
  const plain = position.toUpperCase().replace(/\b0+\B/g, '');
  return moments.findIndex((moment) => moment.position === plain);
}

/** The latest moment before `from` that has other bytes than `from` has; -1 if there is none. */
export function lastDifferent(digests: (string | null)[], from: number): number {
  return digests.slice(0, from).findLastIndex((digest) => digest !== null && digest !== digests[from]);
}
