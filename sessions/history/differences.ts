import { shorten } from '../../common/text';
import type { Contents } from '../../protocol';

const LONGEST_TEXT = 80;

const shown = (text: string | undefined): string => (text === undefined ? '(none)' : shorten(text, LONGEST_TEXT));

/** One line for each member or element that differs, as in `[150].price: 7 -> -1`. */
export function differences(before: Contents['parts'], after: Contents['parts']): string[] {
  const old = new Map(before);
  const now = new Map(after);
  return [...new Set([...now.keys(), ...old.keys()])]
    .filter((path) => old.get(path) !== now.get(path))
    .map((path) => `${path && `${path}: `}${shown(old.get(path))} -> ${shown(now.get(path))}`);
}
