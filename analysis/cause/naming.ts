// What a value is called in the source, and what can be asked of whoever works that out.
import type { Scope, Type } from '../debug-info/model';
import type { Term, Use } from './definitions';
import type { Instruction } from './instruction';
import type { Slot } from './stack-layout';

export interface Name {
  text: string;
  type: Type;
  /** `member` is also an element, or what a pointer points at. `global` is also a part of one. */
  kind: 'variable' | 'member' | 'global' | 'call' | 'computed';
  /** The function whose variable it starts from. */
  scope?: Scope;
  /** The value is the address of a container's element, as `operator[]` returned it. */
  element?: { container: string; index?: Use };
}

/** An address or a number, taken apart down to values that have names or cannot be divided. */
export interface Sum {
  terms: Term[];
  offset: bigint;
  /** An address in the frame that is added too. */
  slot?: Slot;
}

export interface Naming {
  name(use: Use): Name | undefined;
  expand(terms: Term[]): Sum;
  objectAt(at: Instruction, sum: Sum): Name | undefined;
}
