import type { Hex } from '../common/hex';
import type { Page, Where } from './arguments';

export interface Value {
  name: string;
  type?: string;
  /** An integer that a JSON number cannot hold exactly is a decimal string. */
  value?: string | number | boolean | null;
  children?: Value[];
  /** A container's element count. */
  total?: number;
  /** There is more: deeper levels, further elements, or the rest of a text. */
  truncated?: boolean;
  unavailable?: 'optimized-away' | 'memory-missing' | 'error';
  warning?: string;
  /** One line for a person: where a visualizer gives one, where the tree is cut, and always for the editor. */
  display?: string;
  // For the editor only:
  ref?: number;
  address?: Hex;
  size?: number;
  expression?: string;
}

/** A value in the form in which moments are compared. */
export interface Contents {
  value: Value;
  /** The value itself, with an empty path, and each member and element under it. */
  parts: [path: string, text: string][];
  /** It has more than `parts` lists. */
  isPartial?: boolean;
  /** Its own bytes. */
  place?: { address: Hex; size: number };
  /** Those are all of it. */
  isScalar?: boolean;
}

export interface ValueOptions {
  depth?: number;
  hex?: boolean;
  /** Give references to expand, in place of children. */
  editor?: boolean;
}

/** `calls` lets a leading accessor run in the target; `all` allows assignment and any call. */
export type Effects = 'none' | 'calls' | 'all';

export interface Field {
  name: string;
  type: string;
  offset: number;
  size: number;
  bit_offset?: number;
  bit_length?: number;
}

export interface TypeLayout {
  name?: string;
  kind?: string;
  size?: number;
  fields?: Field[];
  bases?: { type: string; offset?: number; size: number; virtual?: boolean }[];
  padding?: { offset: number; size: number }[];
  values?: { name: string; value: number | string }[];
  /** For a name with wildcards. */
  types?: string[];
  total: number;
}

export interface VisualizerProblem {
  file: string;
  line?: number;
  message: string;
}

export interface ValueOperations {
  locals(args: Where & Page & ValueOptions & { only?: 'arguments' | 'locals' }): { variables: Value[]; total: number; note?: string };
  evaluate(args: Where & ValueOptions & { expression: string; effects: Effects }): { value: Value; changed?: boolean };
  contents(args: Where & { expression: string }): Contents;
  enumerate(args: Where & Page & ValueOptions & { expression: string; effects: Effects }): {
    items: Value[];
    total?: number;
    more: boolean;
    warning?: string;
  };
  map_get(args: Where & ValueOptions & { map: string; key: string; effects: Effects }): { found: boolean; value?: Value; warning?: string };
  children(args: Page & { thread?: number; ref: number; hex?: boolean; filter?: 'indexed' | 'named' }): { variables: Value[] };
  /** Writes a child of `ref`, else what the expression `name` denotes. */
  assign(args: Where & { ref?: number; name: string; value: string; hex?: boolean }): { value: Value };
  /** The address and size of the same. */
  locate(args: Where & { ref?: number; name: string }): { address?: Hex; size?: number };
  type_layout(args: Page & { name: string; pdb?: string }): TypeLayout;
  /** Replaces the user's visualizers. `file` is only the name to report each by. */
  set_visualizers(args: { files: { file: string; text: string }[] }): { problems: VisualizerProblem[] };
}
