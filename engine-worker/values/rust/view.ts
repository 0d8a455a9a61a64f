import type { Child, View } from '../containers/view';
import type { CType } from '../ctype';
import type { Datum } from '../datum';

export interface RustView extends View {
  /** Of an enum's variant. */
  variant?: string;
  /** The concrete type behind a `dyn`. */
  concrete?: CType;
  /** A line that says all, such as a duration's. */
  line?: string;
}

/** `undefined` when the value does not have the layout that the visualizer knows. */
export type RustVisualizer = (datum: Datum) => RustView | undefined;

/** A wrapper reads as what it holds. `remark` is its own state. */
export function holding(value: Datum | undefined, remark?: string): RustView | undefined {
  return value && { same: value, pointee: value, display: remark };
}

/** A structure's fields under the source's names: a PDB calls those of a tuple `__0` and `__1`. */
export function rustFields(datum: Datum): Child[] {
  const members = (datum.type.members ?? []).filter(({ address }) => address === undefined);
  return members.map((member) => [member.name.replace(/^__(?=\d+$)/, ''), datum.of(member)]);
}
