import type { Architecture } from '../../reports/schema';
import type { ExceptionRecord } from '../formats/exception-record';
import type { MemoryCopy } from './pages';

export interface MomentThread {
  id: number;
  name?: string;
  teb: bigint;
  sp: bigint;
  /** Its CONTEXT. */
  context: Buffer;
}

export interface MomentModule {
  path: string;
  base: bigint;
  size: number;
  timestamp: number;
  /** The image's note of its PDB. */
  codeView?: Buffer;
}

/** Committed memory with one protection, in VirtualQuery's terms. */
export interface Region {
  base: number;
  size: number;
  allocationBase: number;
  protect: number;
  type: number;
}

/** A process as it was at one stop. */
export interface ProcessCopy {
  arch: Architecture;
  pid: number;
  /** Major, minor and build. */
  system: number[];
  /** In seconds since 1970. */
  time: number;
  /** The program is first. */
  modules: MomentModule[];
  threads: MomentThread[];
  regions: Region[];
  memory: MemoryCopy;
  exception?: { thread: number; record: ExceptionRecord };
}
