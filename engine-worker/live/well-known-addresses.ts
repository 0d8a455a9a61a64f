// Addresses and events in the system's code that mean something to the debugger.
import { BREAKPOINT } from '../../analysis/diagnosis/exceptions';
import { isAssertFunction } from '../../analysis/facts/assert-call';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { attempt } from '../com/call';
import { runsDotnet } from '../target/clr/runtime-module';
import type { LoadedModule } from '../target/modules';
import { isImportStub, isOwnCode } from '../target/places';
import type { Target } from '../target/target';
import type { EventCallbacks } from './events';
import { isBreakpoint, STATUS_WAKE_SYSTEM_DEBUGGER } from './exception-codes';
import type { Site } from './engine-breakpoints';

const C_RUNTIME = /^(ucrtbased?|msvcrt|msvcr\d+d?)\.dll$/i;
/** The engine drops the first underscore of an export or a public symbol, but not of a function with debug information. */
const WIDE_ASSERTS = ['wassert', '_wassert'];
const ASSERTS = [...WIDE_ASSERTS, 'assert', '_assert'];
/** The upper halves of .NET's own errors, and of the system's exceptions. */
const FATAL_EXIT_CODES = [0x8013n, 0xc000n];
const FOUR_GIGABYTES = 1n << 32n;
/** DbgUiRemoteBreakin is under 0x60 bytes long in Windows and in Wine. Without symbols, only its start is known. */
const BREAK_IN_ROUTINE_SIZE = 0x80n;
/** Deeper than the heap's and the runtime's own calls go, so that the program's frame below them is seen. */
const SYSTEM_STACK_DEPTH = 48;
/** A stop is reported at once, so the search for an interesting thread is kept to a few dozen short stack walks. */
const MOST_THREADS_SEARCHED = 32;
const MOST_FRAMES_SEARCHED = 16;

export class WellKnownAddresses {
  private reachedEntry = false;
  /** Each process, with each kind of breakpoint exception that it has raised. A WOW64 process has two kinds, and two loaders. */
  private readonly breakpointsSeen = new Set<string>();
  private lastWasFirstOfItsKind = false;

  constructor(private readonly target: Target) {}

  private exportOf(module: LoadedModule | undefined, name: string): bigint | undefined {
    const { target } = this;
    if (!module) return undefined;
    return target.whileLoaded(`export ${module.alias}!${name}`, () =>
      attempt(() => target.memory.fromEngine(target.engine.symbols.GetOffsetByNameWide(`${module.alias}!${name}`))),
    );
  }

  exported(module: string, name: string): bigint | undefined {
    return this.exportOf(this.target.modules.named(module), name);
  }

  /** In the ntdll that the program's own code calls. A WOW64 process has a 64-bit one as well. */
  ntdll(name: string): bigint | undefined {
    const { modules, memory } = this.target;
    const fits = ({ base }: LoadedModule): boolean => memory.pointerSize === 8 || base < FOUR_GIGABYTES;
    return this.exportOf(
      modules.all.find((module) => /^ntdll\./i.test(module.name) && fits(module)),
      name,
    );
  }

  /** Whether a thread at this address may be waiting in the kernel: every system call is made from one of these modules. */
  isInSystemCall(address: bigint): boolean {
    return /^(ntdll|win32u)\./i.test(this.target.modules.at(address)?.name ?? '');
  }

  /** With GCC's runtime an uncaught exception gets no second chance: it ends in abort. */
  private get abort(): bigint | undefined {
    return this.exported('msvcrt', 'abort');
  }

  /** After a fatal error or FailFast, .NET may end its process with no exception. */
  private get terminate(): bigint | undefined {
    return runsDotnet(this.target) ? this.exported('kernelbase', 'TerminateProcess') : undefined;
  }

  /** At TerminateProcess, whose second argument is the exit code. */
  private isDotnetFailure(): boolean {
    const { general } = this.target.threads.context();
    const code = BigInt.asUintN(32, general.get('rdx') ?? general.get('x1') ?? 0n);
    return FATAL_EXIT_CODES.includes(code >> 16n);
  }

  /** A failed assert may end the process with no exception, or wait in a dialog. The program has its own copy if it is linked statically. */
  private get asserts(): bigint[] {
    const { modules } = this.target;
    return this.target.whileLoaded('asserts', () => {
      const runtimes = modules.all.filter(({ name }) => C_RUNTIME.test(name));
      const exported = runtimes.flatMap((module) => ASSERTS.map((name) => this.exportOf(module, name)));
      const linked = WIDE_ASSERTS.map((name) => this.exportOf(modules.main, name));
      const found = [...new Set([...exported, ...linked])].filter((address) => address !== undefined);
      return found.filter((address) => !isImportStub(this.target, address));
    });
  }

  /** One form of assert may pass its arguments on to the other. */
  private isCalledByAssert(): boolean {
    const { stacks } = this.target;
    const caller = stacks.walked(2)[1];
    if (!caller) return false;
    return this.target.modules.at(caller.site)?.system || isAssertFunction(stacks.place(caller).function);
  }

  /** Where the thread starts that Windows makes for a break-in. */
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
    const entry = !this.reachedEntry && users.some(({ watch }) => watch) ? this.entry : undefined;
    return [this.abort, this.terminate, ...this.asserts, entry]
      .filter((address) => address !== undefined)
      .map((address) => ({ process, address }));
  }

  reached(address: bigint): 'abort' | 'assert' | 'failFast' | undefined {
    if (address === this.entry) this.reachedEntry = true;
    if (address === this.abort) return 'abort';
    if (address === this.terminate && this.isDotnetFailure()) return 'failFast';
    return this.asserts.includes(address) && !this.isCalledByAssert() ? 'assert' : undefined;
  }

  /** At every breakpoint exception, the initial one too. */
  noteBreakpoint({ code }: ExceptionRecord): void {
    const key = `${this.target.threads.current.process.id} ${code}`;
    this.lastWasFirstOfItsKind = !this.breakpointsSeen.has(key);
    this.breakpointsSeen.add(key);
  }

  /**
   * Whether a debugger caused the last event: a break-in, or the breakpoint that the loader raises once in each process that has one.
   * ntdll has other breakpoint instructions, such as those of its heap checks, and they must stop the program.
   */
  isBreakIn(record: ExceptionRecord, { breakIns }: EventCallbacks): boolean {
    const { modules, threads, stacks, memory, isKernel } = this.target;
    if (record.code === STATUS_WAKE_SYSTEM_DEBUGGER) return true;
    if (!isBreakpoint(record) || isKernel || !/^ntdll\./i.test(modules.at(record.address)?.name ?? '')) return false;
    if (breakIns.has(threads.current.id)) return true;
    // A 32-bit program never runs the 64-bit ntdll's checks.
    if (record.code === BREAKPOINT && memory.pointerSize === 4 && record.address >= FOUR_GIGABYTES) return true;
    const frames = stacks.walked(SYSTEM_STACK_DEPTH);
    const start = this.breakInStart;
    // Its thread began before that address was known.
    if (start && frames.some(({ site }) => site >= start && site < start + BREAK_IN_ROUTINE_SIZE)) return true;
    return this.lastWasFirstOfItsKind && frames.every(({ site }) => modules.at(site)?.system ?? true);
  }

  private runsOwnCode(thread: number): boolean {
    const { threads, stacks } = this.target;
    threads.select(thread);
    return stacks.walked(MOST_FRAMES_SEARCHED).some((frame) => isOwnCode(this.target, frame.site, stacks.place(frame)));
  }

  /** After a break-in, the event's thread is of no interest. Shown is the previous one, else the first in the user's own code, else the main one. */
  threadToShow(previous: number | undefined, { breakIns }: EventCallbacks): number {
    const { threads, isKernel } = this.target;
    if (isKernel) return threads.current.id;
    const ids = threads.all.map(({ id }) => id);
    if (previous === undefined) return ids[0] ?? 0;
    if (ids.includes(previous) && !breakIns.has(previous)) return previous;
    return ids.slice(0, MOST_THREADS_SEARCHED).find((id) => this.runsOwnCode(id)) ?? ids[0] ?? 0;
  }
}
