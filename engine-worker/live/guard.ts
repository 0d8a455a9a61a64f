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

function dropOldPatches(patches: Map<bigint, Patch>, wanted: Set<bigint>): void {
  if (patches.size <= wanted.size + 2 * RECENT_PATCHES) return;
  for (const address of [...patches.keys()].slice(0, -RECENT_PATCHES)) if (!wanted.has(address)) patches.delete(address);
}

/** Keeps the supervisor told of what would have to be undone in the processes that we attached to. */
export class GuardReporter {
  private readonly processes = new Map<number, Map<bigint, Patch>>();
  /** What threads had before a call. The engine puts them back only when it resumes the process. */
  private registers: Guard['registers'];
  private inCall = false;
  /** The user's sites at the last resume, whose patches are listed already. */
  private standing?: { sites: Site[]; process: number };
  private patchesChanged = true;
  private lastReport = '';

  constructor(private readonly target: Target) {}

  protect(pid: number): void {
    this.processes.set(pid, new Map());
    this.patchesChanged = true;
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

  /** Before a resume. While `standing` is the same array, it is not looked at again. */
  running(standing: Site[], passing: Site[] = []): void {
    if (this.processes.size === 0) return;
    const process = this.target.threads.current.process.id;
    const patches = this.processes.get(process) ?? new Map<bigint, Patch>();
    this.patchesChanged ||= !this.processes.has(process);
    this.processes.set(process, patches);
    const addressesOf = (sites: Site[]): bigint[] =>
      sites.filter((site) => site.process === process && !site.watch).map(({ address }) => address);
    const isListed = standing === this.standing?.sites && process === this.standing.process;
    this.standing = { sites: standing, process };
    const added = addressesOf(isListed ? passing : [...standing, ...passing]).filter((address) => !patches.has(address));
    if (added.length > 0) {
      dropOldPatches(patches, new Set(addressesOf([...standing, ...passing])));
      for (const address of added) patches.set(address, this.patchAt(address));
      this.patchesChanged = true;
    }
    this.report({ registers: this.inCall ? this.registers : undefined });
  }

  private patchAt(address: bigint): Patch {
    const { target } = this;
    const original = target.memory.read(address, target.arch === 'arm64' ? 4 : 1).toString('hex');
    const next = stepAt(target, address)?.next ?? address;
    return { address: hex(address), original, instructionLength: Number(next - address) };
  }

  /** Only after an instruction of one byte can a thread's registers leave it in doubt whether it has come through a breakpoint. */
  stopped(position: () => Guard['at']): void {
    if (this.processes.size === 0) return;
    const at = position();
    const isInDoubt = at && [...this.processes.values()].some((patches) => patches.get(BigInt(at.ip))?.instructionLength === 1);
    this.report({ at: isInDoubt ? at : undefined, registers: this.registers });
  }

  private report(threads: Omit<Guard, 'processes'>): void {
    const report = JSON.stringify(threads);
    if (this.processes.size === 0 || (report === this.lastReport && !this.patchesChanged)) return;
    const processes = [...this.processes].map(([pid, patches]) => ({ pid, patches: [...patches.values()] }));
    link.emit({ type: 'guard', guard: { ...threads, processes } });
    this.lastReport = report;
    this.patchesChanged = false;
  }
}
