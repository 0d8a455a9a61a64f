import { hex } from '../../common/hex';
import { link } from '../io/link';
import type { Guard } from '../../protocol';
import type { Target } from '../target/target';
import { stepAt } from './locations';
import type { Site } from './traps';

/** Keeps the supervisor told of what would have to be undone in the processes that we attached to. */
export class GuardReporter {
  private readonly processes = new Map<number, Map<bigint, Guard['processes'][number]['patches'][number]>>();
  private last = '';

  constructor(private readonly target: Target) {}

  protect(pid: number): void {
    this.processes.set(pid, new Map());
    this.report();
  }

  /** Before a resume, while the code still holds its own bytes. */
  running(sites: Site[]): void {
    if (this.processes.size === 0) return;
    const current = this.target.threads.current.process.id;
    if (!this.processes.has(current)) this.processes.set(current, new Map());
    const patches = this.processes.get(current)!;
    const wanted = new Set(sites.filter(({ process, watch }) => process === current && !watch).map(({ address }) => address));
    // Another thread may have run into a trap that has just been removed, so recent ones stay listed.
    if (patches.size > wanted.size + 64)
      for (const address of [...patches.keys()].slice(0, -32)) if (!wanted.has(address)) patches.delete(address);
    for (const address of wanted) {
      if (patches.has(address)) continue;
      const original = this.target.memory.read(address, this.target.arch === 'arm64' ? 4 : 1).toString('hex');
      patches.set(address, [hex(address), original, Number((stepAt(this.target, address)?.next ?? address) - address)]);
    }
    this.report();
  }

  stopped(at: () => Guard['at']): void {
    if ([...this.processes.values()].some((patches) => patches.size > 0)) this.report(at());
  }

  private report(at?: Guard['at']): void {
    const guard: Guard = { at, processes: [...this.processes].map(([pid, patches]) => ({ pid, patches: [...patches.values()] })) };
    if (JSON.stringify(guard) !== this.last) link.emit({ type: 'guard', guard });
    this.last = JSON.stringify(guard);
  }
}
