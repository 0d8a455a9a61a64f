// What data breakpoints watch, remembered so that a stop can say how it has changed.
import { hex } from '../../common/hex';
import { baseName } from '../../common/text';
import { frameLabel } from '../../reports/labels';
import type { Stop, WatchedChange } from '../../protocol';
import type { Target } from '../target/target';
import { builtInType, type CType } from '../values/ctype';
import { Datum } from '../values/datum';
import { evaluating } from './breakpoint-conditions';
import { ownFrameIndex } from './own-frame';

export interface Range {
  start: bigint;
  size: number;
}

/** For an address that comes with no type. */
const INTEGER_TYPES: Record<number, string> = { 1: 'unsigned char', 2: 'short', 4: 'int', 8: '__int64' };

const variablesOf = (target: Target): Map<string, { name: string; type: CType }> =>
  target.untilUnloaded('watched variables', () => new Map<string, { name: string; type: CType }>());

const keyOf = ({ start, size }: Range): string => `${start} ${size}`;

/** An editor first locates a variable, and later asks to watch only its address. This keeps its name and type for then. */
export function noteVariable({ target, address, type, storage }: Datum, name: string): void {
  if (address === undefined) return;
  // A bit field is read from its whole word.
  const { bits } = storage;
  if (!bits) variablesOf(target).set(keyOf({ start: address, size: type.size }), { name, type });
}

export class WatchedValue {
  private seen?: { bytes?: Buffer; shown: string };
  private readonly name: string;

  constructor(
    private readonly target: Target,
    private readonly range: Range,
  ) {
    this.name = variablesOf(target).get(keyOf(range))?.name ?? `The memory at ${hex(range.start)}`;
    this.refresh();
  }

  private show(bytes: Buffer | undefined): string {
    const { target, range } = this;
    if (!bytes) return '<memory missing>';
    const integer = INTEGER_TYPES[range.size];
    const type = variablesOf(target).get(keyOf(range))?.type ?? (integer && builtInType(integer));
    if (!type) return bytes.toString('hex').replace(/..(?!$)/g, '$& ');
    const datum = new Datum(target, type, { address: range.start });
    return evaluating(target, (_, describer) => describer.value({ name: '', datum, format: {} }, 0, false).display ?? '');
  }

  /** Before the target runs: the user may have changed it. It is described now, since a string's text may be gone after the write. */
  refresh(): void {
    const bytes = this.target.memory.exact(this.range.start, this.range.size);
    const isSame = bytes && this.seen?.bytes?.equals(bytes);
    if (!isSame) this.seen = { bytes, shown: this.show(bytes) };
  }

  /** At each hit, whether or not it stops. */
  takeChange(): Omit<WatchedChange, 'breakpoint'> {
    const before = this.seen!;
    this.refresh();
    return { name: this.name, old_value: before.shown, new_value: this.seen!.shown, changed: before !== this.seen };
  }
}

function describeChange({ name, old_value: before, new_value: after, changed }: WatchedChange): string {
  return changed ? `${name} changed from ${before} to ${after}` : `${name} was accessed, and is still ${after}`;
}

/** What a stop at data breakpoints says about them. */
export function describeWatched(target: Target, watched: WatchedChange[]): Pick<Stop, 'watched' | 'own_frame' | 'description'> {
  const changes = watched.map(describeChange).join('; ');
  const index = ownFrameIndex(target);
  if (index === 0) return { watched, description: `${changes}.` };
  const frames = target.stacks.walked(index + 1).map((frame) => target.stacks.describe(frame));
  const own = frames[index]!;
  const where = `in ${frameLabel(frames[index - 1]!)}, called from ${own.function} (${baseName(own.file!)}:${own.line})`;
  return { watched, own_frame: { index, ...own }, description: `${changes}, ${where}.` };
}
