import { attachFailed, launchFailed } from '../../common/errors/target';
import { attempt, ComError, wide } from '../com/call';
import * as C from '../com/constants.generated';
import { Engine, reasonFor } from '../engine';
import { Runner } from '../live/runner';
import type { TargetSpec } from '../../protocol';
import type { Target } from '../target/target';
import { canAdoptChildren } from '../wine';
import { Launched } from './launch';
import { processId, runningProcesses } from './processes';

type LiveSpec = Extract<TargetSpec, { kind: 'launch' | 'attach' | 'remote' | 'kernel' }>;

const DEBUG_ONLY_THIS_PROCESS = 2;
const REMOTE_ADVICE = 'Check that the server is running and listens there, and the password.';
/** The engine reads these during its first wait, long after the call that was given them. */
const kept: Buffer[] = [];
const keep = (text: string): Buffer => kept[kept.push(wide(text)) - 1]!;

function explained<T>(work: () => T, fail: (reason: string) => Error): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof ComError ? fail(reasonFor(error.hresult)) : error;
  }
}

export function connectRemote(connection: string): Engine {
  return explained(
    () => Engine.connect(connection),
    (reason) => attachFailed('the debug server', reason, `${REMOTE_ADVICE} For a process server, give pid, name or command_line.`),
  );
}

function attach({ engine }: Target, spec: Extract<LiveSpec, { kind: 'attach' | 'remote' }>, runner: Runner): void {
  const { client } = engine;
  const server =
    spec.kind === 'remote'
      ? explained(
          () => client.ConnectProcessServerWide(spec.connection),
          (reason) => attachFailed('the process server', reason, REMOTE_ADVICE),
        )
      : 0n;
  if (spec.kind === 'remote' && spec.commandLine) {
    explained(
      () => client.CreateProcessWide(server, keep(spec.commandLine!), DEBUG_ONLY_THIS_PROCESS),
      (reason) => launchFailed('The remote program', reason),
    );
    return runner.start();
  }
  const pid = processId(engine, server, spec);
  const noninvasive = spec.kind === 'attach' && spec.noninvasive;
  const fail = (reason: string): Error =>
    attachFailed(`process ${pid}`, runningProcesses(engine, server).some(({ id }) => id === pid) ? reason : 'there is no such process');
  explained(() => {
    client.AttachProcess(server, pid, noninvasive ? C.DEBUG_ATTACH_NONINVASIVE : C.DEBUG_ATTACH_DEFAULT);
    if (!server) runner.pump.guard.protect(pid);
    runner.start();
    // Without this, the process dies with the worker. It has no effect before the attach is complete.
    attempt(() => client.AddProcessOptions(C.DEBUG_PROCESS_DETACH_ON_EXIT));
  }, fail);
}

export function openLive(target: Target, given: TargetSpec): void {
  const spec = given as LiveSpec;
  const { client, control } = target.engine;
  const runner = (target.runner = new Runner(target));
  if (runner.isGuest) return runner.join();
  control.AddEngineOptions(C.DEBUG_ENGOPT_INITIAL_BREAK);
  if (spec.kind === 'launch' && spec.children && !canAdoptChildren())
    runner.launched = Launched.startWithChildren(spec, target.engine, () => runner.start());
  else if (spec.kind === 'launch') {
    runner.launched = Launched.start(spec, true);
    // Other flags add a second initial break.
    client.AttachProcess(0n, runner.launched.pid, C.DEBUG_ATTACH_INVASIVE_NO_INITIAL_BREAK | C.DEBUG_ATTACH_INVASIVE_RESUME_PROCESS);
    runner.start();
  } else if (spec.kind === 'kernel') {
    const local = spec.connection === 'local';
    const advice = local
      ? 'Local kernel debugging needs an administrator, and Windows started with `bcdedit /debug on`.'
      : 'Check that the port or pipe exists and that no other debugger holds it.';
    explained(
      () => {
        client.AttachKernelWide(
          local ? C.DEBUG_ATTACH_LOCAL_KERNEL : C.DEBUG_ATTACH_KERNEL_CONNECTION,
          local ? null : keep(spec.connection),
        );
        runner.start();
      },
      (reason) => attachFailed('the kernel', reason, advice),
    );
    // Until this, the list holds little but the kernel itself.
    attempt(() => target.engine.symbols.ReloadWide(''));
    target.symbolsChanged();
  } else attach(target, spec, runner);
  if ('children' in spec && spec.children && !runner.exited) target.engine.command('.childdbg 1');
  if (spec.kind === 'attach' && spec.pause === 'per_query') runner.resume({ how: 'go' });
}
