import { join } from 'node:path';
import { loadDecoder } from '../../analysis/cause/instruction';
import { noSuchModule } from '../../common/errors/target';
import type { Args, Opened, Result, TargetOperations } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { SymbolOption } from '../engine';
import { endLive } from '../live/end';
import { openByKind, type Slot } from '../open/kinds';
import { openEngineImage } from '../open/pdb';
import { runningProcesses } from '../open/processes';
import { summaryOf } from '../target/summary';
import { Target } from '../target/target';
import { exceptionStop } from '../triage/exception';
import { triage } from '../triage/triage';
import { forgetDataModel } from '../values/model';
import { execute } from './execute';
import { targetIn, type Handlers } from './handler';
import { inspectHandlers } from './inspect';
import { valueHandlers } from './values';

function open({ target: spec, symbols, secure }: Args<'open'>, slot: Slot): Opened {
  openByKind(slot, spec, (traits) => {
    const target = new Target(slot.engine, traits);
    target.symbolFiles.configure(symbols);
    // It can be switched on only before a target is open, and never off.
    if (secure) slot.engine.symbols.AddSymbolOptions(SymbolOption.secure);
    slot.target = target;
    return target;
  });
  const { target, runner, plain } = slot;
  if (plain) return { state: 'running', process: { id: plain.pid } };
  if (!target?.present || runner?.exited) return { state: 'running' };
  target.threads.select();
  const stop = runner?.stop ?? {
    reason: 'dump',
    thread: target.threads.current.id,
    exception: target.crash?.record && exceptionStop(target, target.crash.record, target.crash.context, true),
  };
  return { state: runner?.wantsToRun ? 'running' : 'stopped', ...summaryOf(target), stop, warnings: target.warnings };
}

function close({ how }: Args<'close'>, slot: Slot): Result<'close'> {
  const { target, runner, etw, plain, engine } = slot;
  slot.target = undefined;
  slot.runner = undefined;
  slot.etw = undefined;
  etw?.stop();
  if (plain) {
    const confirmed = plain.end(how !== 'detach');
    return { outcome: how === 'detach' ? 'detached' : 'terminated', confirmed };
  }
  if (runner?.target.isLive) return endLive(runner, how);
  target?.[Symbol.dispose]();
  forgetDataModel(engine);
  // A raw command may have attached to a process, which a passive end would kill.
  if (engine.status !== C.DEBUG_STATUS_NO_DEBUGGEE && attempt(() => engine.client.GetNumberDumpFiles()) === undefined)
    attempt(() => engine.client.DetachProcesses());
  attempt(() => engine.client.EndSession(C.DEBUG_END_PASSIVE));
  return { outcome: 'closed', confirmed: true };
}

/** Also undoes the distrust that opening a file sets, since the next target may be a live one. */
function closeWithoutTrace(slot: Slot): void {
  close({}, slot);
  slot.engine.control.RemoveEngineOptions(C.DEBUG_ENGOPT_DISALLOW_NETWORK_PATHS);
  slot.engine.symbols.RemoveSymbolOptions(SymbolOption.ignoreRecordedPath);
}

/** The first symbol load in a process costs as much as opening a dump, so a spare worker does one. Most crashes need the decoder too. */
function prime(slot: Slot): Result<'prime'> {
  const target = openEngineImage(slot.engine);
  slot.target = target;
  const { main } = target.modules;
  if (main) target.symbolFiles.load(main);
  const version = main && target.modules.version(main);
  closeWithoutTrace(slot);
  loadDecoder();
  return { version };
}

/** Nine tenths of a worker's first triage go to compiling its code and starting the engine's data model. */
function rehearse(slot: Slot): Result<'rehearse'> {
  const folder = join(__dirname, 'rehearsal');
  try {
    open({ target: { kind: 'dump', path: join(folder, 'inventory.dmp') }, symbols: { folders: [folder], ask: false } }, slot);
    triage(targetIn(slot), {});
    inspectHandlers.source_origin({}, slot);
    valueHandlers.locals({ depth: 0 }, slot);
  } finally {
    closeWithoutTrace(slot);
  }
  return {};
}

export const targetHandlers: Handlers<TargetOperations> = {
  open,
  close,
  prime: (_, slot) => prime(slot),
  rehearse: (_, slot) => rehearse(slot),
  // With no target left, a raw command can still open one.
  execute: (args, slot) => execute(slot.target?.present === false ? slot.target : targetIn(slot), args, slot.runner),
  list_processes: (_, { engine }) => ({ processes: runningProcesses(engine) }),

  set_symbols({ symbols, reload, module: name }, slot) {
    const target = targetIn(slot);
    target.threads.select();
    const named = name === undefined ? undefined : target.modules.named(name);
    if (name !== undefined && !named) throw noSuchModule(name);
    target.symbolFiles.configure(symbols);
    // A DAC or a portable PDB that was missed is then looked for again.
    target.symbolsChanged();
    const gathered = target.symbolFiles.gather();
    const lacking = target.modules.all.filter(
      (module) =>
        !target.symbolFiles.isDeferred(module) && (!target.symbolFiles.pdbPath(module) || !target.symbolFiles.hasUnwindData(module)),
    );
    if (reload) target.symbolFiles.reload(named ? [named] : [...new Set([...gathered, ...lacking])]);
    if (named) target.symbolFiles.fetch([target.modules.named(name!)]);
    slot.runner?.breakpoints.bindAll();
    return {};
  },
};
