import { nameIn } from '../analysis/codes/names';
import { asFirstChanceError, type FirstChanceError } from '../common/errors/error';
import { interrupted } from '../common/errors/session';
import { engineRefused } from '../common/errors/target';
import { hex } from '../common/hex';
import { attempt, ComError, E_ABORT, iidOf, query, wrap } from './com/call';
import * as C from './com/constants.generated';
import type * as I from './com/interfaces.generated';
import { link } from './io/link';
import { debugCreate, fromEngine, loadEngine } from './win32/load-engine';
import { prepareThread } from './wine';
import { finishEngineStart } from './wine-start';

/** dbghelp.h's SYMOPT_ values. */
export const SymbolOption = {
  noUnqualifiedLoads: 0x100,
  lines: 0x10,
  ignoreRecordedPath: 0x80,
  ignoreEnvironment: 0x1000,
  secure: 0x40000,
  noPrompts: 0x80000,
};
export const INFINITE = 0xffffffff;

/** How much of the engine's output goes into an error: about a dozen lines, and the last ones give the reason. */
const LONGEST_DETAILS = 1000;

const debugConnect = fromEngine('dbgeng.dll', 'int32 DebugConnectWide(str16, void *, void *)');

const REASONS: Record<number, string> = {
  0x80004001: 'this kind of target does not support it',
  0x80004002: 'it was not found',
  0x80004005: 'it gave no reason',
  0x8000ffff: 'the target is not in a state that allows it',
  0x80010103: 'a debug server does not offer the data model',
  0x80040205: 'it rejected the input',
  0x80070002: 'the file was not found',
  0x80070003: 'the folder was not found',
  0x80070005: 'access is denied',
  0x8007001e: 'the memory cannot be read',
  0x80070057: 'an argument is not valid',
  0x8007007b: 'the name is not valid',
  0x800700c1: 'it is not a Windows program',
  0x8007010b: 'the working folder does not exist',
  0x8007012b: 'only part of the memory is there',
  0x800702e4: 'it needs elevation',
  0xd0000048: 'it has a debugger already',
};

const FACILITY_WIN32_ERROR = 0x80070000;
const FACILITY_NT_BIT = 0x10000000;

/** HRESULT_FROM_WIN32. */
export const hresultFromWin32 = (code: number): number => (FACILITY_WIN32_ERROR | code) >>> 0;

function nameOfHresult(hresult: number): string | undefined {
  if (hresult === hresultFromWin32(hresult & 0xffff)) return nameIn('win32', hresult & 0xffff);
  if (hresult & FACILITY_NT_BIT) return nameIn('ntstatus', hresult & ~FACILITY_NT_BIT);
  return nameIn('hresult', hresult);
}

/** An HRESULT in words. */
export function reasonFor(hresult: number): string {
  const known = REASONS[hresult];
  if (known) return known;
  const name = nameOfHresult(hresult)?.replace(/^(ERROR|STATUS|E)_/, '');
  const words = name?.replaceAll('_', ' ').toLowerCase() ?? 'it failed';
  return `${words} (${hex(hresult)})`;
}

/** The engine's interfaces, on the one thread that may use them. */
export class Engine {
  readonly control: I.IDebugControl7;
  readonly symbols: I.IDebugSymbols5;
  readonly data: I.IDebugDataSpaces4;
  readonly system: I.IDebugSystemObjects4;
  readonly advanced: I.IDebugAdvanced3;
  readonly registers: I.IDebugRegisters2;

  private constructor(readonly client: I.IDebugClient5) {
    this.control = query(client, 'IDebugControl7');
    this.symbols = query(client, 'IDebugSymbols5');
    this.data = query(client, 'IDebugDataSpaces4');
    this.system = query(client, 'IDebugSystemObjects4');
    this.advanced = query(client, 'IDebugAdvanced3');
    this.registers = query(client, 'IDebugRegisters2');
    client.SetOutputCallbacksWide(link.callbacks.output);
    this.quiet(false);
    link.tell({ control: this.control.pointer });
  }

  private static from(name: string, create: (iid: Buffer, out: Buffer) => number): Engine {
    const out = Buffer.alloc(8);
    const hresult = create(iidOf('IDebugClient5'), out);
    if (hresult < 0) throw new ComError(name, hresult >>> 0);
    return new Engine(wrap('IDebugClient5', out.readBigUInt64LE()));
  }

  static create(): Engine {
    prepareThread();
    link.untilStarted();
    loadEngine();
    finishEngineStart();
    const engine = Engine.from('DebugCreate', debugCreate);
    engine.client.SetInputCallbacks(link.callbacks.input);
    engine.control.AddEngineOptions(C.DEBUG_ENGOPT_NO_EXECUTE_REPEAT | C.DEBUG_ENGOPT_DISABLE_MANAGED_SUPPORT | C.DEBUG_ENGOPT_DISABLESQM);
    engine.symbols.AddSymbolOptions(SymbolOption.lines | SymbolOption.noPrompts | SymbolOption.ignoreEnvironment);
    return engine;
  }

  /** A client of another debugger's engine. */
  static connect(connection: string): Engine {
    return Engine.from('DebugConnect', (iid, out) => debugConnect(connection, iid, out));
  }

  /** Each piece of output costs a trip to the I/O thread and back, while the engine waits. Errors and the target's own are always wanted. */
  quiet(on: boolean): void {
    const always = C.DEBUG_OUTPUT_DEBUGGEE | C.DEBUG_OUTPUT_ERROR;
    // An extension warning is the engine's only sign that a `!` command does not exist.
    const rest = C.DEBUG_OUTPUT_NORMAL | C.DEBUG_OUTPUT_WARNING | C.DEBUG_OUTPUT_EXTENSION_WARNING;
    this.client.SetOutputMask(on ? always : always | rest);
  }

  /** What the engine has printed since the operation began, or since this was last called. */
  takeOutput(): string {
    attempt(() => this.client.FlushCallbacks());
    return link.takeOutput();
  }

  /** Runs a command of our own and returns its output. A caller's text gets here only through `quoted`. */
  command(text: string): string {
    this.takeOutput();
    this.control.ExecuteWide(C.DEBUG_OUTCTL_THIS_CLIENT, text, C.DEBUG_EXECUTE_NOT_LOGGED | C.DEBUG_EXECUTE_NO_REPEAT);
    return this.takeOutput();
  }

  get status(): number {
    return this.control.GetExecutionStatus() & C.DEBUG_STATUS_MASK;
  }

  /** A bare HRESULT never reaches a user. */
  explain(error: unknown, doing: string): FirstChanceError {
    if (!(error instanceof ComError)) return asFirstChanceError(error);
    if (error.hresult === E_ABORT || link.isCancelled()) return interrupted();
    return engineRefused(doing, reasonFor(error.hresult), error.detail ?? this.takeOutput().slice(-LONGEST_DETAILS));
  }
}
