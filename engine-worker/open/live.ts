// Starts the debugging of a user-mode process.
import { attachFailed, dependencyMissing, launchFailed, needs32BitWine } from '../../common/errors/target';
import type { TargetSpec } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { Engine } from '../engine';
import { link } from '../io/link';
import type { Runner } from '../live/runner';
import { canAdoptChildren, lacks32BitHalf } from '../wine';
import { explainLoaderFailure, is32Bit } from './dependencies';
import { explained, keep } from './engine-call';
import { Launched } from './launch';
import { processId, runningProcesses } from './processes';

type Spec<Kind> = Extract<TargetSpec, { kind: Kind }>;

const DEBUG_ONLY_THIS_PROCESS = 2;
const THIS_COMPUTER = 0n;
const REMOTE_ADVICE = 'Check that the server is running and listens there, and the password.';

export function connectRemote(connection: string): Engine {
  return explained(
    () => Engine.connect(connection),
    (reason) => attachFailed('the debug server', reason, `${REMOTE_ADVICE} For a process server, give pid, name or command_line.`),
  );
}

function attach(runner: Runner, server: bigint, which: { pid?: number; name?: string; noninvasive?: boolean }): void {
  const { engine } = runner.target;
  const pid = processId(engine, server, which);
  const fail = (reason: string): Error =>
    attachFailed(`process ${pid}`, runningProcesses(engine, server).some(({ id }) => id === pid) ? reason : 'there is no such process');
  explained(() => {
    engine.client.AttachProcess(server, pid, which.noninvasive ? C.DEBUG_ATTACH_NONINVASIVE : C.DEBUG_ATTACH_DEFAULT);
    if (server === THIS_COMPUTER) runner.pump.guard.protect(pid);
    // Without this option, the process dies with the worker. The engine takes it only once it has seen the process.
    runner.pump.events.attaching = { onFirstEvent: () => attempt(() => engine.client.AddProcessOptions(C.DEBUG_PROCESS_DETACH_ON_EXIT)) };
    runner.start();
  }, fail);
  link.checkCancelled();
  runner.pump.events.attaching = undefined;
}

function followChildren(runner: Runner): void {
  if (!runner.exited) runner.target.engine.command('.childdbg 1');
}

export function attachLocal(runner: Runner, spec: Spec<'attach'>): void {
  runner.target.engine.control.AddEngineOptions(C.DEBUG_ENGOPT_INITIAL_BREAK);
  attach(runner, THIS_COMPUTER, spec);
  if (spec.children) followChildren(runner);
  if (spec.pause === 'per_query') runner.resume({ how: 'go' });
}

/** Attaches to a process, or starts one, through a process server. */
export function openBehindServer(runner: Runner, spec: Spec<'remote'>): void {
  const { client, control } = runner.target.engine;
  const { connection, commandLine } = spec;
  control.AddEngineOptions(C.DEBUG_ENGOPT_INITIAL_BREAK);
  const server = explained(
    () => client.ConnectProcessServerWide(connection),
    (reason) => attachFailed('the process server', reason, REMOTE_ADVICE),
  );
  if (!commandLine) return attach(runner, server, spec);
  explained(
    () => client.CreateProcessWide(server, keep(commandLine), DEBUG_ONLY_THIS_PROCESS),
    (reason) => launchFailed('The remote program', reason),
  );
  runner.start();
}

function startUnderDebugger(runner: Runner, spec: Spec<'launch'>): Launched | undefined {
  const { engine } = runner.target;
  engine.control.AddEngineOptions(C.DEBUG_ENGOPT_INITIAL_BREAK);
  if (spec.children && !canAdoptChildren()) return Launched.startWithChildren(spec, engine, () => runner.start());
  const launched = Launched.start(spec, true);
  // At once, so that it is terminated if the attach fails.
  runner.launched = launched;
  // Other flags add a second initial break.
  const flags = C.DEBUG_ATTACH_INVASIVE_NO_INITIAL_BREAK | C.DEBUG_ATTACH_INVASIVE_RESUME_PROCESS;
  engine.client.AttachProcess(THIS_COMPUTER, launched.pid, flags);
  runner.start();
  return launched;
}

export function launch(runner: Runner, spec: Spec<'launch'>): void {
  const launched = startUnderDebugger(runner, spec);
  runner.launched = launched;
  const { pump } = runner;
  // The loader ends a program that it cannot complete, or raises its status as an exception.
  const status = runner.exitCode ?? (pump.lastEvent.type === 'exception' ? pump.lastEvent.record.code : 0);
  const program = launched?.imagePath ?? /^"([^"]*)"/.exec(spec.commandLine)?.[1];
  if (runner.exited && program && lacks32BitHalf() && is32Bit(program)) throw needs32BitWine('<file>');
  const why = explainLoaderFailure(status, program, spec);
  if (why) throw dependencyMissing('<file>', why);
  pump.onFatalStatus = (code) => launched?.reportLoaderFailure(code);
  if (spec.children) followChildren(runner);
}
