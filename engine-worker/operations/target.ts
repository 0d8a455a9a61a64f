import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { noSuchModule, noTimeTravel } from '../../common/errors/target';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { SymbolOption } from '../engine';
import { EtwTrace } from '../etw/trace';
import { endLive } from '../live/end';
import { openFileTarget } from '../open/dump';
import { Launched } from '../open/launch';
import { connectRemote, openLive } from '../open/live';
import { openEngineImage } from '../open/pdb';
import { runningProcesses } from '../open/processes';
import type { Args, Opened, Result, TargetOperations } from '../../protocol';
import { summaryOf } from '../target/summary';
import { Target } from '../target/target';
import { startReplay } from '../trace/navigate';
import { exceptionStop } from '../triage/exception';
import { engineFolder } from '../win32/load-engine';
import { execute } from './execute';
import { targetIn, type Handlers, type Slot } from './handler';

function open({ target: spec, symbols, secure }: Args<'open'>, slot: Slot): Opened {
  if (spec.kind === 'etw') {
    slot.etw = new EtwTrace(spec);
    return { state: 'running' };
  }
  if (spec.kind === 'launch' && spec.noDebug) {
    slot.plain = Launched.start(spec, false);
    return { state: 'running', process: { id: slot.plain.pid } };
  }
  if (spec.kind === 'trace' && !existsSync(join(engineFolder, 'ttd'))) throw noTimeTravel();
  if (spec.kind === 'remote' && !(spec.pid ?? spec.name ?? spec.commandLine)) slot.engine = connectRemote(spec.connection);
  const target = new Target(slot.engine, spec);
  target.symbolFiles.configure(symbols);
  // It can be switched on only before a target is open, and never off.
  if (secure) slot.engine.symbols.AddSymbolOptions(SymbolOption.secure);
  slot.target = target;
  if ('path' in spec) {
    openFileTarget(target, spec.path);
    if (spec.kind === 'trace') startReplay(target);
  } else openLive(target, spec);
  if (target.runner?.exited || !target.present) return { state: 'running' };
  target.threads.select();
  const stop = target.runner?.stop ?? {
    reason: 'dump',
    thread: target.threads.current.id,
    exception: target.crash?.record && exceptionStop(target, target.crash.record, target.crash.context, true),
  };
  return { state: target.runner?.wantsToRun ? 'running' : 'stopped', ...summaryOf(target), stop, warnings: target.warnings };
}

function close({ how }: Args<'close'>, slot: Slot): Result<'close'> {
  const { target, etw, engine } = slot;
  slot.target = slot.etw = undefined;
  etw?.stop();
  if (slot.plain) return (slot.plain.end(how !== 'detach'), { outcome: how === 'detach' ? 'detached' : 'terminated', confirmed: true });
  if (target?.isLive) return endLive(target, how);
  target?.[Symbol.dispose]();
  // A raw command may have attached to a process, which a passive end would kill.
  if (engine.status !== C.DEBUG_STATUS_NO_DEBUGGEE && attempt(() => engine.client.GetNumberDumpFiles()) === undefined)
    attempt(() => engine.client.DetachProcesses());
  attempt(() => engine.client.EndSession(C.DEBUG_END_PASSIVE));
  return { outcome: 'closed', confirmed: true };
}

/** The first symbol load in a process costs as much as opening a dump, so a spare worker does one. */
function prime(slot: Slot): Result<'prime'> {
  const target = (slot.target = openEngineImage(slot.engine));
  const { main } = target.modules;
  if (main) target.symbolFiles.load(main);
  const version = main && target.modules.version(main);
  close({}, slot);
  slot.engine.control.RemoveEngineOptions(C.DEBUG_ENGOPT_DISALLOW_NETWORK_PATHS);
  slot.engine.symbols.RemoveSymbolOptions(SymbolOption.ignoreRecordedPath);
  return { version };
}

export const targetHandlers: Handlers<TargetOperations> = {
  open,
  close,
  prime: (_, slot) => prime(slot),
  // With no target left, a raw command can still open one.
  execute: (args, slot) => execute(slot.target?.present === false ? slot.target : targetIn(slot), args),
  list_processes: (_, { engine }) => ({ processes: runningProcesses(engine) }),

  set_symbols({ symbols, reload, module: name }, slot) {
    const target = targetIn(slot);
    target.threads.select();
    const named = name === undefined ? undefined : target.modules.named(name);
    if (name !== undefined && !named) throw noSuchModule(name);
    target.symbolFiles.configure(symbols);
    const gathered = target.symbolFiles.gather();
    const lacking = target.modules.all.filter(
      (module) =>
        !target.symbolFiles.isDeferred(module) && (!target.symbolFiles.pdbPath(module) || !target.symbolFiles.hasUnwindData(module)),
    );
    if (reload) target.symbolFiles.reload(named ? [named] : [...new Set([...gathered, ...lacking])]);
    if (named) target.symbolFiles.fetch([target.modules.named(name!)]);
    target.runner?.breakpoints.bindAll();
    return {};
  },
};
