// The bad value behind a crash, and where it came from. docs/reference/report.md describes each field.

export interface OriginStep {
  kind: 'argument' | 'returned' | 'member' | 'global' | 'constant';
  /** The argument as the caller names it, the function that returned, the member's path, the global, or the constant. */
  name: string;
  function?: string;
  file?: string;
  line?: number;
  /** The bad value is not this one but was computed from it, as a member's address is from its object's. */
  derived?: true;
}

export interface Cause {
  /** `buffer`: a good pointer, from which the access ran too far. `element`: `value` and `origin` are those of its index. */
  role: 'pointer' | 'buffer' | 'element' | 'function' | 'divisor';
  expression?: string;
  /** Of an element. */
  index?: string;
  value?: string;
  looks_like?: string;
  frame?: number;
  function?: string;
  file?: string;
  line?: number;
  /** The library function that was given the value, and faulted on it. */
  passed_to?: string;
  /** Latest step first. */
  origin: OriginStep[];
  /** Why the origin is not known further. */
  stopped?: string;
}
