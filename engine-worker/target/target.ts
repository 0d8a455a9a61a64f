import type { Crash } from '../../analysis/facts/crash';
import type { DumpNotes } from '../../analysis/formats/dump-notes';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import type { Minidump } from '../../analysis/formats/minidump';
import type { UnityLog } from '../../analysis/formats/unity-log';
import type { Stop } from '../../protocol';
import type { Architecture, Warning } from '../../reports/schema';
import { MACHINES } from '../../analysis/stack/context';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Engine } from '../engine';
import { Cache } from './cache';
import { Memory } from './memory';
import { Modules } from './modules';
import { Stacks } from './stacks';
import { SymbolFiles } from './symbol-files';
import { Threads } from './threads';
import type { Traits } from './traits';

const IMAGE_FILE_MACHINE_I386 = 0x14c;

/** One open target, and what has been learnt about it. */
export class Target implements Disposable {
  readonly memory = new Memory(this);
  readonly modules = new Modules(this);
  readonly symbolFiles = new SymbolFiles(this);
  readonly threads = new Threads(this);
  readonly stacks = new Stacks(this);
  readonly warnings: Warning[] = [];
  arch: Architecture = 'x64';
  /** The machine itself is a 32-bit one, unlike that of a WOW64 process. */
  narrow = false;
  isKernel = false;
  /** False once a raw command has released it. */
  present = true;
  minidump?: Minidump;
  notes?: DumpNotes;
  unityLogs?: UnityLog[];
  crash?: Crash;
  /** While a target that can run is stopped. */
  stoppedAt?: { thread: number; hiddenFrames: number; exception?: ExceptionRecord; frame?: number };
  /** For a moment of a program's history: the stop that it was. */
  pastStop?: Stop;
  /** An expression calls this before it assigns or calls. History must have its copy first, and a moment refuses. */
  beforeWrite?: (what: string) => void;
  private process?: number;
  private unloadSeen = false;
  private readonly caches = {
    contents: new Cache(),
    symbols: new Cache(),
    stop: new Cache(),
    references: new Cache(),
    target: new Cache(),
  };

  constructor(
    readonly engine: Engine,
    private readonly traits: Traits,
  ) {}

  get isLive(): boolean {
    return this.traits.isLive;
  }

  get isImage(): boolean {
    return this.traits.isImage;
  }

  get isRemote(): boolean {
    return this.traits.isRemote;
  }

  get isRemoteClient(): boolean {
    return this.traits.isRemoteClient;
  }

  /** At the start of an inlined call, the thread is shown at the call. */
  /** The frame whose values are meant when none is named, where that is not the innermost. */
  get defaultFrame(): number | undefined {
    const { stoppedAt, threads } = this;
    return stoppedAt?.frame && stoppedAt.thread === threads.current.id ? stoppedAt.frame : undefined;
  }

  hiddenFrames(thread: number): number {
    return thread === this.stoppedAt?.thread ? this.stoppedAt.hiddenFrames : 0;
  }

  /** Kept until memory or registers may have changed. */
  whileStopped<T>(key: string, compute: () => T): T {
    return this.caches.contents.get(key, compute);
  }

  /** Kept until the current process's modules or symbols change. */
  whileLoaded<T>(key: string, compute: () => T): T {
    return this.caches.symbols.get(key, compute);
  }

  /** Kept until the target is resumed: what callers hold handles to. */
  untilResumed<T>(key: string, compute: () => T): T {
    return this.caches.stop.get(key, compute);
  }

  /** For references to the engine's types and symbols. Each keeps its PDB open, so they go when a module or a process does. */
  untilUnloaded<T>(key: string, compute: () => T): T {
    return this.caches.references.get(key, compute);
  }

  /** A module, or with no `base` a process, has gone. True when its PDB may stay open until `dropReferences` is called. */
  noteUnload(base?: bigint): boolean {
    this.symbolFiles.closeFiles();
    this.unloadSeen ||= !this.caches.references.isEmpty && (base === undefined || this.symbolFiles.hasLoadedPdb(base));
    return this.unloadSeen;
  }

  /** After an unload, drops what `untilUnloaded` holds, and returns true. It must not be called while a value is being read. */
  dropReferences(): boolean {
    if (!this.unloadSeen) return false;
    this.unloadSeen = false;
    // These caches hold values and types, which are built on the references.
    this.resumed();
    this.symbolsChanged();
    this.caches.references.clear();
    return true;
  }

  untilClosed<T>(key: string, compute: () => T): T {
    return this.caches.target.get(key, compute);
  }

  /** Memory or registers may have changed. */
  changed(): void {
    this.caches.contents.clear();
  }

  symbolsChanged(): void {
    this.changed();
    this.caches.symbols.clear();
  }

  resumed(): void {
    this.changed();
    this.caches.stop.clear();
  }

  /** A raw command has put another target in this one's place. */
  forget(): void {
    this.crash = undefined;
    this.minidump = undefined;
    this.notes = undefined;
    this.unityLogs = undefined;
    this.process = undefined;
    this.threads.focus = undefined;
    this.threads.sole = undefined;
    this.warnings.length = 0;
    this.resumed();
    this.symbolsChanged();
  }

  /** A thread of this process has become the current one. Each process has modules, and maybe an architecture, of its own. */
  entered(process: number | undefined): void {
    if (process === this.process || process === undefined) return;
    if (this.process !== undefined) this.caches.symbols.clear();
    this.process = process;
    this.readMachine();
  }

  /** A 32-bit program on a 64-bit system is looked at as the 32-bit program that it is. */
  readMachine(): void {
    const { control } = this.engine;
    const actual = MACHINES[control.GetActualProcessorType()];
    this.isKernel = control.GetDebuggeeType()[0] === C.DEBUG_CLASS_KERNEL && !this.isImage;
    this.narrow = actual === 'x86' || actual === 'arm';
    this.arch = MACHINES[control.GetEffectiveProcessorType()] ?? 'x64';
    if (this.narrow || this.isKernel || !this.isX86Program()) return;
    if (attempt(() => control.SetEffectiveProcessorType(IMAGE_FILE_MACHINE_I386)) !== undefined) this.arch = 'x86';
  }

  private isX86Program(): boolean {
    const { main } = this.modules;
    if (!main) return false;
    const image = this.symbolFiles.image(main);
    if (image) return image.machine === IMAGE_FILE_MACHINE_I386;
    // A small dump lacks the program's headers.
    return this.modules.named('wow64cpu') !== undefined && main.base < 1n << 32n;
  }

  /** The engine goes back to the host's architecture at every event. */
  keepMachine(): void {
    if (this.arch === 'x86' && !this.narrow) attempt(() => this.engine.control.SetEffectiveProcessorType(IMAGE_FILE_MACHINE_I386));
  }

  [Symbol.dispose](): void {
    this.resumed();
    this.symbolsChanged();
    this.caches.references.clear();
    this.caches.target.clear();
    this.symbolFiles[Symbol.dispose]();
  }
}
