// The engine's event callbacks. They only take notes: everything is decided after the wait has returned.
import koffi from 'koffi';
import { parseExceptionRecord, type ExceptionRecord } from '../../analysis/formats/minidump';
import { EXCEPTION_RECORD } from '../../analysis/formats/exception-record';
import { layout, u32 } from '../../common/layout';
import { hex } from '../../common/hex';
import { baseName } from '../../common/text';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { implement } from '../com/implement';
import { link } from '../io/link';
import type { Wake } from '../io/shared';
import type { Target } from '../target/target';
import { plainRecord } from '../triage/crash';

export interface ExceptionEvent {
  type: 'exception';
  record: ExceptionRecord;
  /** The record's ExceptionFlags. */
  flags: number;
  firstChance: boolean;
}

export type LastEvent =
  | { type: 'breakpoint'; id: number }
  | ExceptionEvent
  | { type: 'exit' }
  /** The wait has ended only so that we can look. */
  | { type: 'wake' }
  /** A module or a process came or went, or nothing happened. */
  | { type: 'notice' }
  /** A step has ended, or the engine stopped for a reason of its own. */
  | { type: 'other'; step?: boolean };

/** Exceptions, threads, processes, modules, the session's status and the engine's. */
const INTEREST = 0xafe;

/** It begins with an EXCEPTION_RECORD64. */
const DEBUG_LAST_EVENT_INFO_EXCEPTION = layout(160, { FirstChance: u32(152) });

export class EventNotes {
  /** Stop the wait when modules change, so that breakpoints can be bound before their code runs. */
  wantsModules = false;
  /** The engine's own filters decide, as in any other debugger. */
  passive = false;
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
  /** Set while an attach is under way. It takes an event for each thread, and can be cancelled at any of them. */
  attaching?: { onFirstEvent(): void };
  private firstProcess?: number;

  constructor(private readonly target: Target) {
    const { system, client } = target.engine;
    const vote = (stop: boolean): number => (stop && !this.passive ? C.DEBUG_STATUS_BREAK : C.DEBUG_STATUS_NO_CHANGE);
    const [thread, pid] = [
      (): number => attempt(() => system.GetCurrentThreadSystemId()) ?? 0,
      (): number => attempt(() => system.GetCurrentProcessSystemId()) ?? 0,
    ];
    const module = (change: 'loaded' | 'unloaded', base: bigint | number, path: string | null): number => {
      this.modulesChanged = true;
      if (change === 'loaded') this.loaded.push(baseName(path ?? ''));
      link.emit({
        type: 'module',
        change,
        name: baseName(path ?? ''),
        base: hex(target.memory.fromEngine(BigInt(base))),
        image_path: path ?? undefined,
      });
      const mustRelease = change === 'unloaded' && target.noteUnload();
      return vote(this.wantsModules || mustRelease);
    };
    const callbacks = implement(
      'IDebugEventCallbacksWide',
      {
        GetInterestMask: (mask: bigint) => koffi.encode(mask, 'uint32', INTEREST),
        Exception: () => vote(true),
        CreateThread: (_handle: never, _data: never, start: bigint | number) => {
          const woken = BigInt(start) === this.wake?.start;
          if (woken || BigInt(start) === this.breakInStart) this.breakIns.add(thread());
          else link.emit({ type: 'thread', change: 'started', thread: thread() });
          return woken || (this.attaching && link.isCancelled()) ? C.DEBUG_STATUS_BREAK : C.DEBUG_STATUS_NO_CHANGE;
        },
        ExitThread: (code: number) => {
          if (!this.breakIns.delete(thread())) link.emit({ type: 'thread', change: 'exited', thread: thread(), exit_code: code });
        },
        CreateProcess: (_file: never, _handle: never, base: bigint, _size: never, _name: never, path: string | null) => {
          this.firstProcess ??= pid();
          this.attaching?.onFirstEvent();
          link.emit({ type: 'process', change: 'started', pid: pid(), name: baseName(path ?? '') });
          return module('loaded', base, path);
        },
        ExitProcess: (code: number) => {
          if (pid() === this.firstProcess || this.firstProcess === undefined) this.exitCode = code;
          this.modulesChanged = true;
          target.noteUnload();
          link.emit({ type: 'process', change: 'exited', pid: pid(), exit_code: code });
        },
        LoadModule: (_file: never, base: bigint, _size: never, name: string | null, path: string | null) =>
          module('loaded', base, path ?? name),
        UnloadModule: (name: string | null, base: bigint) => module('unloaded', base, name),
        ChangeEngineState: (flags: number, argument: bigint | number) => {
          if (flags === C.DEBUG_CES_EXECUTION_STATUS && BigInt(argument) === BigInt(C.DEBUG_STATUS_BREAK)) this.waits++;
        },
        SessionStatus: (status: number) => void (this.rebooted ||= status === C.DEBUG_SESSION_REBOOT),
      },
      () => undefined,
    );
    client.SetEventCallbacksWide(callbacks);
  }

  last(): LastEvent {
    const extra = Buffer.alloc(160);
    const [type] = attempt(() => this.target.engine.control.GetLastEventInformationWide(extra, extra.length, null, 0)) ?? [];
    if (type === C.DEBUG_EVENT_BREAKPOINT) return { type: 'breakpoint', id: extra.readUInt32LE() };
    if (type === C.DEBUG_EVENT_EXCEPTION)
      return {
        type: 'exception',
        record: plainRecord(this.target, parseExceptionRecord(extra, 8)!),
        flags: EXCEPTION_RECORD[8].ExceptionFlags.read(extra),
        firstChance: DEBUG_LAST_EVENT_INFO_EXCEPTION.FirstChance.read(extra) !== 0,
      };
    if (type === C.DEBUG_EVENT_CREATE_THREAD && this.breakIns.has(this.target.threads.current.id)) return { type: 'wake' };
    if (type === C.DEBUG_EVENT_EXIT_PROCESS) return { type: 'exit' };
    const notices = [C.DEBUG_EVENT_LOAD_MODULE, C.DEBUG_EVENT_UNLOAD_MODULE, C.DEBUG_EVENT_CREATE_PROCESS];
    return notices.includes(type ?? 0) ? { type: 'notice' } : { type: 'other', step: !type };
  }
}
