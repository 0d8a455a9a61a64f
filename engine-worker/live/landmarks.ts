// Places and events in the system's code that mean something to the debugger.
import { BREAKPOINT, WOW64_BREAKPOINT } from '../../analysis/diagnosis/exceptions';
import type { ExceptionRecord } from '../../analysis/formats/minidump';
import { attempt } from '../com/call';
import { isOwnCode } from '../target/places';
import type { Target } from '../target/target';
import type { EventNotes } from './events';
import type { Site } from './traps';

const WAKE_DEBUGGER = 0x80000007;
const MOST_THREADS_SEARCHED = 32;

export class Landmarks {
  private started = false;
  /** For each process, how many of the loader's breakpoints it has raised. */
  private readonly loaderBreaks = new Map<number, number>();

  constructor(private readonly target: Target) {}

  exported(module: string, name: string): bigint | undefined {
    const { target } = this;
    return target.whileLoaded(`export ${module}!${name}`, () =>
      target.modules.named(module)
        ? attempt(() => target.memory.fromEngine(target.engine.symbols.GetOffsetByNameWide(`${module}!${name}`)))
        : undefined,
    );
  }

  /** With GCC's runtime an uncaught exception gets no second chance: it ends in abort, as a failed assert does. */
  private get aborts(): bigint[] {
    return this.exported('msvcrt', 'abort') ? [this.exported('msvcrt', 'abort')!] : [];
  }

  get breakInStart(): bigint | undefined {
    return this.target.isKernel ? undefined : this.exported('ntdll', 'DbgUiRemoteBreakin');
  }

  private get entry(): bigint | undefined {
    const { modules, symbolFiles } = this.target;
    return modules.main && modules.main.base + BigInt(symbolFiles.image(modules.main)?.entry ?? 0);
  }

  /** For a launched program. The loader ends by resetting the debug registers, so watches need a stop after it. */
  sites(users: Site[]): Site[] {
    const process = this.target.threads.current.process.id;
    const entry = !this.started && users.some(({ watch }) => watch) ? this.entry : undefined;
    return [...this.aborts, ...(entry ? [entry] : [])].map((address) => ({ process, address }));
  }

  reached(address: bigint): 'abort' | undefined {
    this.started ||= address === this.entry;
    return this.aborts.includes(address) ? 'abort' : undefined;
  }

  /** An exception that a debugger caused, ours or an earlier request's, or the loader's greeting to one. */
  isBreakIn({ code, address }: ExceptionRecord, { newThreads, breakIns }: EventNotes): boolean {
    const { target } = this;
    if (code === WAKE_DEBUGGER) return true;
    if (code !== BREAKPOINT && code !== WOW64_BREAKPOINT) return false;
    if (target.isKernel) return false;
    const inNtdll = (at: bigint | undefined): boolean => at !== undefined && /^ntdll\./i.test(target.modules.at(at)?.name ?? '');
    if (!inNtdll(address)) return false;
    const { id, process } = target.threads.current;
    if (breakIns.has(id)) return true;
    const frames = target.stacks.walked(8);
    // The thread that a break-in makes, and the loader's, have nothing of the program on their stacks.
    if (!frames.every(({ site }) => target.modules.at(site)?.system ?? true)) return false;
    if (newThreads.has(id)) breakIns.add(id);
    else this.loaderBreaks.set(process.id, (this.loaderBreaks.get(process.id) ?? 0) + 1);
    return newThreads.has(id) || this.loaderBreaks.get(process.id)! <= 2;
  }

  /** After a break-in, the event's thread is of no interest: the first in the user's own code is shown, else the main one. */
  threadToShow(previous: number | undefined, { breakIns }: EventNotes): number {
    const { threads, stacks, isKernel } = this.target;
    if (isKernel) return threads.current.id;
    const ids = threads.all.map(({ id }) => id);
    if (previous !== undefined && ids.includes(previous) && !breakIns.has(previous)) return previous;
    const busy =
      previous === undefined
        ? undefined
        : ids
            .slice(0, MOST_THREADS_SEARCHED)
            .find((id) => (threads.select(id), stacks.walked(16).some((frame) => isOwnCode(this.target, frame.site, stacks.place(frame)))));
    return busy ?? ids[0] ?? 0;
  }
}
