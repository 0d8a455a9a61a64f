// A process's .NET runtime, read through its DAC; or why it cannot be read.
import type { Context } from '../../../analysis/stack/context';
import { messageOf } from '../../../common/errors/error';
import type { DacIdentity, SoughtFile } from '../../../protocol';
import type { Warning } from '../../../reports/schema';
import { attempt } from '../../com/call';
import { link } from '../../io/link';
import type { LoadedModule } from '../modules';
import type { Threads } from '../threads';
import type { TargetWithSymbols } from '../with-symbols';
import { Dac, type DacSource, type ManagedThread } from './dac';
import { ManagedFiles } from './files';
import { canLoadDacFor, dacFor, runtimeModule } from './runtime-module';

export interface ClrNeeds extends TargetWithSymbols {
  readonly threads: Threads;
  untilClosed<T>(key: string, compute: () => T): T;
}

const MANAGED_LEFT_OUT = 'Managed frames and exceptions are left out';

export const TOO_THIN: Warning = {
  code: 'dac-unusable',
  message: `${MANAGED_LEFT_OUT}: the dump lacks memory that .NET's own data is in. Supply a full dump; .NET writes one with DOTNET_DbgMiniDumpType=4.`,
};

export class Clr implements Disposable {
  readonly files: ManagedFiles;
  /** While set, the DAC is told that the thread has these registers. */
  walkStart?: Context;
  /** The threads in which the DAC found no frame, for want of memory. */
  readonly unwalkable = new Set<number>();
  private opened?: Dac;

  constructor(
    readonly target: ClrNeeds,
    readonly module: LoadedModule,
  ) {
    this.files = new ManagedFiles(target);
  }

  /** Only after `problem` has found none. */
  get dac(): Dac {
    return this.opened!;
  }

  /** Kept until the target runs. */
  cached<T>(key: string, compute: () => T): T {
    const { target } = this;
    const id = `clr ${this.module.base} ${key}`;
    return target.minidump ? target.whileLoaded(id, compute) : target.whileStopped(id, compute);
  }

  get threads(): ManagedThread[] {
    return this.cached('threads', () => this.dac.threads() ?? []);
  }

  pointer(address: bigint): bigint | undefined {
    return this.target.memory.pointer(address);
  }

  contextOf(thread: number): Context | undefined {
    const { threads } = this.target;
    if (!threads.all.some(({ id }) => id === thread)) return undefined;
    const selected = threads.current.id;
    threads.select(thread);
    const context = attempt(() => threads.context());
    threads.select(selected);
    return context;
  }

  private open(path: string, { machine }: DacIdentity): Dac | undefined {
    const source: DacSource = {
      machine,
      runtimeBase: this.module.base,
      read: (address, size) => this.files.read(address, size),
      contextOf: (thread) => this.walkStart ?? this.contextOf(thread),
    };
    return attempt(() => Dac.open(path, source));
  }

  private connect(): Warning | undefined {
    const { target, module } = this;
    if (!canLoadDacFor(target)) {
      const message = `${MANAGED_LEFT_OUT}: this is ${target.arch} .NET, and only ${process.arch} can be read here. Supply a dump of an ${process.arch} build, or use the ${target.arch} WinDbg with SOS.`;
      return { code: 'dac-unusable', message };
    }
    const dac = dacFor(target, module);
    if (!dac) {
      const message = `${MANAGED_LEFT_OUT}: nothing says which .NET this is. Add the folder that has ${module.name} to the symbol path.`;
      return { code: 'dac-missing', message };
    }
    const path = this.files.dac(dac);
    if (!path) {
      const build = dac.version ? `version ${dac.version}` : `build ${dac.key}`;
      const message = `${MANAGED_LEFT_OUT}: reading .NET needs ${dac.name}, ${build}. Install that runtime, allow Microsoft's symbol server, or add a folder that you trust and that has it to the symbol path. It is code, so one that came with a dump is not loaded.`;
      return { code: 'dac-missing', message };
    }
    try {
      this.opened ??= this.open(path, dac);
    } catch (error) {
      const message = `${MANAGED_LEFT_OUT}: ${path} did not load (${messageOf(error)}). Supply another copy.`;
      return { code: 'dac-unusable', message };
    }
    this.opened?.activate();
    // The DAC keeps what it has read.
    attempt(() => this.opened?.process.Flush());
    if (this.opened && this.threads.length > 0) return undefined;
    link.checkCancelled();
    if (!target.isLive) return TOO_THIN;
    const message = `${MANAGED_LEFT_OUT}: the runtime has not started yet, or has shut down. Look again when managed code has run.`;
    return { code: 'dac-unusable', message };
  }

  /** Why the runtime cannot be read now. The first call finds and loads the DAC. */
  get problem(): Warning | undefined {
    const problem = this.cached('problem', () => this.connect());
    this.opened?.activate();
    return problem && { ...problem, modules: [this.module.name] };
  }

  [Symbol.dispose](): void {
    this.opened?.[Symbol.dispose]();
  }
}

/** The current process's runtime, readable or not. */
export function runtimeOf(target: ClrNeeds): Clr | undefined {
  const module = runtimeModule(target);
  return module && target.untilClosed(`clr ${target.threads.current.process.id} ${module.base}`, () => new Clr(target, module));
}

/** The same, if it can be read. */
export function clrOf(target: ClrNeeds): Clr | undefined {
  const clr = runtimeOf(target);
  return clr && !clr.problem ? clr : undefined;
}

export const managedSoughtFiles = (target: ClrNeeds): SoughtFile[] => runtimeOf(target)?.files.soughtFiles ?? [];
