import type { Context } from '../../analysis/stack/context';
import { hex } from '../../common/hex';
import type { Guard, Patch } from '../../protocol';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { stepAt } from './locations';
import type { Site } from './engine-breakpoints';

/**
 * Another thread may have run into a breakpoint that has just been removed, so recent ones stay listed. A step places a few
 * at a time, so this many cover the last several steps.
 */
const RECENT_PATCHES = 32;

/** Keeps the supervisor told of what would have to be undone in the processes that we attached to. */
export class GuardReporter {
  private readonly processes = new Map<number, Map<bigint, Patch>>();
  /** What threads had before a call. The engine puts them back only when it resumes the process. */
  private registers: Guard['registers'];
  private inCall = false;
  private lastReport = '';

  constructor(private readonly target: Target) {}

  protect(pid: number): void {
    this.processes.set(pid, new Map());
    this.report({});
  }

  /** Dispose of the result when the call is over. The thread `atException` is then really back at its exception. */
  protectRegisters(contexts: Map<number, Context>, atException: number | undefined): Disposable {
    const earlier = (this.registers ?? []).filter(({ thread }) => !contexts.has(thread));
    this.registers = [...earlier, ...[...contexts].map(([thread, { bytes }]) => ({ thread, context: bytes.toString('hex') }))];
    this.inCall = true;
    return {
      [Symbol.dispose]: () => {
        this.inCall = false;
        this.registers = this.registers?.filter(({ thread }) => thread !== atException);
        this.report({ registers: this.registers });
      },
    };
  }

  /** At every event: the threads have run on from their registers. */
  forgetRegisters(): void {
    if (!this.inCall) this.registers = undefined;
  }

  /** Before a resume, while the code still holds its own bytes. */
  running(sites: Site[]): void {
    if (this.processes.size === 0) return;
    const current = this.target.threads.current.process.id;
    const patches = this.processes.get(current) ?? new Map<bigint, Patch>();
    this.processes.set(current, patches);
    const wanted = new Set(sites.filter(({ process, watch }) => process === current && !watch).map(({ address }) => address));
    if (patches.size > wanted.size + 2 * RECENT_PATCHES) {
      for (const address of [...patches.keys()].slice(0, -RECENT_PATCHES)) if (!wanted.has(address)) patches.delete(address);
    }
    for (const address of wanted) if (!patches.has(address)) patches.set(address, this.patchAt(address));
    this.report({ registers: this.inCall ? this.registers : undefined });
  }

  private patchAt(address: bigint): Patch {
    const { target } = this;
    const original = target.memory.read(address, target.arch === 'arm64' ? 4 : 1).toString('hex');
    const next = stepAt(target, address)?.next ?? address;
    return { address: hex(address), original, instructionLength: Number(next - address) };
  }

  stopped(at: () => Guard['at']): void {
    const hasPatches = [...this.processes.values()].some((patches) => patches.size > 0);
    this.report({ at: hasPatches ? at() : undefined, registers: this.registers });
  }

  private report(threads: Omit<Guard, 'processes'>): void {
    if (this.processes.size === 0) return;
    const guard: Guard = { ...threads, processes: [...this.processes].map(([pid, patches]) => ({ pid, patches: [...patches.values()] })) };
    const report = JSON.stringify(guard);
    if (report !== this.lastReport) link.emit({ type: 'guard', guard });
    this.lastReport = report;
  }
}
