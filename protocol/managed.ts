import type { Hex } from '../common/hex';

/** The data access library that reads one build of the .NET runtime. */
export interface DacIdentity {
  name: string;
  /** Its key in a symbol store: the runtime's own; or, where `version` is absent, the DAC's. */
  key: string;
  /** The runtime's file version, which its DAC shares. */
  version?: string;
  /** An IMAGE_FILE_MACHINE value. */
  machine: number;
  /** The runtime's file, as the target has it. */
  runtime_path: string;
}

export interface ManagedTypeTotal {
  name: string;
  count: number;
  bytes: number;
}

/** A number, a text or null has `value`. A reference has `address`, and a structure has `fields`. */
export interface ManagedValue {
  name: string;
  type?: string;
  value?: string | number | boolean | null;
  address?: Hex;
  fields?: ManagedValue[];
}

export interface ManagedObject {
  address: Hex;
  type: string;
  bytes: number;
  /** Of a string or an array. */
  length?: number;
  /** A string's text. */
  value?: string;
  /** An array's are its first elements. */
  fields?: ManagedValue[];
}

/** What keeps an object alive. */
export interface ManagedRoot {
  kind: 'static' | 'stack' | 'handle';
  /** The static field, the method, or the kind of handle. */
  name?: string;
  thread?: number;
  /** From the object that the root holds to the one that was asked about. `field` leads to the next. */
  path: { address: Hex; type: string; field?: string }[];
  /** How many objects are left out of the middle of a long path. */
  left_out?: number;
}

export interface ManagedHeap {
  /** Largest first. */
  types?: ManagedTypeTotal[];
  /** Of all the types that match, listed or not. */
  total?: { types: number; count: number; bytes: number };
  /** With `type`: some of its objects, largest first. */
  objects?: Omit<ManagedObject, 'fields'>[];
  object?: ManagedObject;
  roots?: ManagedRoot[];
  warnings?: string[];
}

export interface ManagedOperations {
  managed_heap(args: { type?: string; address?: string; limit?: number }): ManagedHeap;
}
