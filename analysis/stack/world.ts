import type { Architecture, Trust } from '../../reports/schema';
import type { Procedure } from '../formats/pdb';
import type { Context } from './context';

export interface CodeModule {
  name: string;
  base: bigint;
  size: number;
  system: boolean;
  unloaded?: boolean;
}

export interface FunctionExtent extends Omit<Procedure, 'rva'> {
  start: bigint;
}

/** One function's activation; inline functions are added later. */
export interface PhysicalFrame {
  context: Context;
  trust: Trust;
  /** The engine's own record of the frame, where its unwinder found it. */
  record?: Buffer;
}

/** What stack recovery asks about a target. */
export interface StackWorld {
  arch: Architecture;
  /** As many bytes as can be read from there on. */
  read(address: bigint, size: number): Buffer;
  moduleAt(address: bigint): CodeModule | undefined;
  /** `undefined` where nothing tells. */
  isExecutable(address: bigint): boolean | undefined;
  functionAt(address: bigint): FunctionExtent | undefined;
  /** The engine has real unwind data for this code. */
  canUnwind(address: bigint): boolean;
  /** The engine's walk from `context`, which is its first entry. */
  unwind(context: Context, count: number): PhysicalFrame[];
}
