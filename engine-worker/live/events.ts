// The engine's event callbacks. They take notes, and pass on exceptions that concern nobody. All else is decided after the wait.
import koffi from 'koffi';
import { EXCEPTION_RECORD, narrowed, parseExceptionRecord, type ExceptionRecord } from '../../analysis/formats/exception-record';
import { layout, u32 } from '../../common/layout';
import { hex } from '../../common/hex';
import { baseName } from '../../common/text';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { copyFrom, implement } from '../com/implement';
import { link } from '../io/link';
import type { Wake } from '../io/shared';
import type { Target } from '../target/target';

export interface ExceptionEvent {
  type: 'exception';
  record: ExceptionRecord;
  /** The record's ExceptionFlags. */
  flags: number;
  firstChance: boolean;
}

export type LastEvent =
  /** `alsoAt`: another one, which the thread has come to in the same move. A watch is reported at the next instruction. */
  | { type: 'breakpoint'; id: number; alsoAt?: number }
  | ExceptionEvent
  | { type: 'exit' }
  /** The wait has ended for the worker's own ends: a break-in, or a step over a breakpoint. */
  | { type: 'wake' }
  /** A module or a process came or went, or nothing happened. */
  | { type: 'notice' }
  /** A step has ended, or the engine stopped for a reason of its own. */
  | { type: 'other'; step?: boolean };

/** Besides exceptions. */
const INTEREST =
  C.DEBUG_EVENT_CREATE_THREAD |
  C.DEBUG_EVENT_EXIT_THREAD |
  C.DEBUG_EVENT_CREATE_PROCESS |
  C.DEBUG_EVENT_EXIT_PROCESS |
  C.DEBUG_EVENT_LOAD_MODULE |
  C.DEBUG_EVENT_UNLOAD_MODULE |
  C.DEBUG_EVENT_SESSION_STATUS |
  C.DEBUG_EVENT_CHANGE_ENGINE_STATE;
const NOTICES = [C.DEBUG_EVENT_LOAD_MODULE, C.DEBUG_EVENT_UNLOAD_MODULE, C.DEBUG_EVENT_CREATE_PROCESS];

const DEBUG_LAST_EVENT_INFO_BREAKPOINT = layout(4, { Id: u32(0) });
/** It begins with an EXCEPTION_RECORD64. */
const DEBUG_LAST_EVENT_INFO_EXCEPTION = layout(160, { FirstChance: u32(152) });

/** koffi gives a 64-bit integer as a number when it fits. */
type Integer64 = bigint | number;

export class EventCallbacks {
  /** Stop the wait when modules change, so that breakpoints can be bound before their code runs. */
  wantsModules = false;
  /** The engine's own filters decide, as in any other debugger. */
  passive = false;
  /** The modules that have loaded since this was last emptied. */
  readonly loaded: string[] = [];
  modulesChanged = false;
  rebooted = false;
  exitCode?: number;
  /** Where the thread of a break-in starts, and the threads that have started there. Nobody is told of those. */
  breakInStart?: bigint;
  wake?: Wake;
  readonly breakIns = new Set<number>();
  /** Counts the stops that the engine has reached inside raw commands. */
  waits = 0;
  /** Set during a raw command: gets the numbers of the engine's filters that it changes. */
  changedFilters?: number[];
  /** Set while an attach is under way. It takes an event for each thread, and can be cancelled at any of them. */
  attaching?: { onFirstEvent(): void };
  /** For one wait: is offered each first-chance exception, and says whether it goes to the program without ending the wait. */
  passOn?: (record: ExceptionRecord, pid: number, thread: number) => boolean;
  private firstProcess?: number;
  private readonly callbacks: bigint;
  private interest = INTEREST | C.DEBUG_EVENT_EXCEPTION;

  constructor(private readonly target: Target) {
    this.callbacks = implement(
      'IDebugEventCallbacksWide',
      {
        GetInterestMask: (mask: bigint) => koffi.encode(mask, 'uint32', this.interest),
        Exception: (record: bigint, firstChance: number) => this.onException(record, firstChance !== 0),
        CreateThread: (_handle: never, _data: never, start: Integer64) => this.onCreateThread(BigInt(start)),
        ExitThread: (code: number) => this.onExitThread(code),
        CreateProcess: (_file: never, _handle: never, base: Integer64, _size: never, _name: never, path: string | null) =>
          this.onCreateProcess(BigInt(base), path),
        ExitProcess: (code: number) => this.onExitProcess(code),
        LoadModule: (_file: never, base: Integer64, _size: never, name: string | null, path: string | null) =>
          this.onModule('loaded', BigInt(base), path ?? name),
        UnloadModule: (name: string | null, base: Integer64) => this.onModule('unloaded', BigInt(base), name),
        ChangeEngineState: (flags: number, argument: Integer64) => {
          if (flags === C.DEBUG_CES_EXECUTION_STATUS && BigInt(argument) === BigInt(C.DEBUG_STATUS_BREAK)) this.waits++;
          if (flags === C.DEBUG_CES_EVENT_FILTERS) this.changedFilters?.push(Number(BigInt.asUintN(32, BigInt(argument))));
        },
        SessionStatus: (status: number) => {
          if (status === C.DEBUG_SESSION_REBOOT) this.rebooted = true;
        },
      },
      () => undefined,
    );
    target.engine.client.SetEventCallbacksWide(this.callbacks);
  }

  /** While we do not hear of exceptions, the engine's filters decide which of them end the wait. */
  hearExceptions(wanted: boolean): void {
    this.interest = wanted ? INTEREST | C.DEBUG_EVENT_EXCEPTION : INTEREST;
    // The engine asks for the mask only here.
    this.target.engine.client.SetEventCallbacksWide(this.callbacks);
  }

  private get thread(): number {
    return attempt(() => this.target.engine.system.GetCurrentThreadSystemId()) ?? 0;
  }

  private get pid(): number {
    return attempt(() => this.target.engine.system.GetCurrentProcessSystemId()) ?? 0;
  }

  /** A callback's answer to the engine. */
  private endWaitIf(wanted: boolean): number {
    return wanted && !this.passive ? C.DEBUG_STATUS_BREAK : C.DEBUG_STATUS_NO_CHANGE;
  }

  private onException(pointer: bigint, firstChance: boolean): number {
    // With other modules, what is known about the target is out of date until the wait has ended.
    if (!firstChance || !this.passOn || this.modulesChanged) return this.endWaitIf(true);
    const record = narrowed(parseExceptionRecord(copyFrom(pointer, EXCEPTION_RECORD[8].size), 8)!, this.target.memory.pointerSize);
    return this.passOn(record, this.pid, this.thread) ? C.DEBUG_STATUS_GO_NOT_HANDLED : this.endWaitIf(true);
  }

  private onCreateThread(start: bigint): number {
    const { thread } = this;
    const isWake = start === this.wake?.start;
    if (isWake || start === this.breakInStart) this.breakIns.add(thread);
    else link.emit({ type: 'thread', change: 'started', thread });
    const attachIsCancelled = this.attaching !== undefined && link.isCancelled();
    return isWake || attachIsCancelled ? C.DEBUG_STATUS_BREAK : C.DEBUG_STATUS_NO_CHANGE;
  }

  private onExitThread(code: number): void {
    const { thread } = this;
    const wasBreakIn = this.breakIns.delete(thread);
    if (!wasBreakIn) link.emit({ type: 'thread', change: 'exited', thread, exit_code: code });
  }

  private onCreateProcess(base: bigint, path: string | null): number {
    const { pid } = this;
    this.firstProcess ??= pid;
    this.attaching?.onFirstEvent();
    link.emit({ type: 'process', change: 'started', pid, name: baseName(path ?? '') });
    return this.onModule('loaded', base, path);
  }

  private onExitProcess(code: number): void {
    const { pid } = this;
    if (pid === this.firstProcess || this.firstProcess === undefined) this.exitCode = code;
    this.modulesChanged = true;
    this.target.noteUnload();
    this.target.memory.patches.unloaded(pid);
    link.emit({ type: 'process', change: 'exited', pid, exit_code: code });
  }

  private onModule(change: 'loaded' | 'unloaded', base: bigint, path: string | null): number {
    const { target } = this;
    const name = baseName(path ?? '');
    this.modulesChanged = true;
    if (change === 'loaded') this.loaded.push(name);
    link.emit({ type: 'module', change, name, base: hex(target.memory.fromEngine(base)), image_path: path ?? undefined });
    if (change === 'unloaded') target.memory.patches.unloaded(this.pid, target.memory.fromEngine(base));
    const mustRelease = change === 'unloaded' && target.noteUnload(target.memory.fromEngine(base));
    return this.endWaitIf(this.wantsModules || mustRelease);
  }

  last(): LastEvent {
    const { engine, threads, memory } = this.target;
    // The largest of the structures that the engine may write here.
    const extra = DEBUG_LAST_EVENT_INFO_EXCEPTION.encode();
    const [type = 0] = attempt(() => engine.control.GetLastEventInformationWide(extra, extra.length, null, 0)) ?? [];
    if (type === C.DEBUG_EVENT_BREAKPOINT) return { type: 'breakpoint', id: DEBUG_LAST_EVENT_INFO_BREAKPOINT.Id.read(extra) };
    if (type === C.DEBUG_EVENT_EXCEPTION)
      return {
        type: 'exception',
        record: narrowed(parseExceptionRecord(extra, 8)!, memory.pointerSize),
        flags: EXCEPTION_RECORD[8].ExceptionFlags.read(extra),
        firstChance: DEBUG_LAST_EVENT_INFO_EXCEPTION.FirstChance.read(extra) !== 0,
      };
    if (type === C.DEBUG_EVENT_CREATE_THREAD && this.breakIns.has(threads.current.id)) return { type: 'wake' };
    if (type === C.DEBUG_EVENT_EXIT_PROCESS) return { type: 'exit' };
    // The engine records no event for the end of a step.
    return NOTICES.includes(type) ? { type: 'notice' } : { type: 'other', step: type === 0 };
  }
}
