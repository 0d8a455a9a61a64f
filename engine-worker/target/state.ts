// What the parts of a target share. Each part names the few members that it needs, so none depends on `Target`, which holds them all.
import type { Minidump } from '../../analysis/formats/minidump';
import type { Architecture } from '../../reports/schema';
import type { Engine } from '../engine';

/** What kind of target this is. These change while it is open, so read them each time. */
export interface TargetTraits {
  readonly engine: Engine;
  readonly arch: Architecture;
  /** The machine itself is a 32-bit one, unlike that of a WOW64 process. */
  readonly narrow: boolean;
  readonly isKernel: boolean;
  readonly isLive: boolean;
  readonly isImage: boolean;
  readonly isRemoteClient: boolean;
  readonly minidump?: Minidump;
}

/** Results that are kept until what they were read from changes. */
export interface TargetCaches {
  /** Kept until memory or registers may have changed. */
  whileStopped<T>(key: string, compute: () => T): T;
  /** Kept until the current process's modules or symbols change. */
  whileLoaded<T>(key: string, compute: () => T): T;
  /** Memory or registers may have changed. */
  changed(): void;
  symbolsChanged(): void;
}

export type TargetState = TargetTraits & TargetCaches;
