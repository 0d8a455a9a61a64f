// The one place in the worker that looks at a target's kind. Everything else asks the target's traits, or its execution.
import type { TargetSpec } from '../../protocol';
import type { Engine } from '../engine';
import { EtwTrace } from '../etw/trace';
import { connectedKernel, localKernel } from '../live/kernel-mode';
import type { Execution } from '../live/execution';
import { Runner } from '../live/runner';
import { attachedProcess, behindProcessServer, launchedProcess, noninvasiveAttach, pausedPerQuery, remoteClient } from '../live/user-mode';
import type { Target } from '../target/target';
import { IMAGE, LIVE, RECORDED, REMOTE, REMOTE_CLIENT, type Traits } from '../target/traits';
import { replay } from '../trace/replay';
import { openDump, openFileTarget } from './dump';
import { attachKernel } from './kernel';
import { Launched } from './launch';
import { attachLocal, connectRemote, launch, openBehindServer } from './live';
import { openMoment } from './moment';
import { openTrace } from './trace';

/** What the worker holds between requests. */
export interface Slot {
  engine: Engine;
  target?: Target;
  /** For a target that can run or be replayed. */
  runner?: Runner;
  etw?: EtwTrace;
  /** A program that runs with no debugger. */
  plain?: Launched;
}

type AttachSpec = Extract<TargetSpec, { kind: 'attach' }>;

function attachedAs(engine: Engine, { noninvasive, pause }: AttachSpec): Execution {
  if (noninvasive) return noninvasiveAttach(engine);
  return pause === 'per_query' ? pausedPerQuery(engine) : attachedProcess(engine);
}

/** Fills the slot as it goes, so that `close` can undo an open that has failed half-way. */
export function openByKind(slot: Slot, spec: TargetSpec, newTarget: (traits: Traits) => Target): void {
  const { engine } = slot;
  const newRunner = (target: Target, execution: Execution): Runner => {
    slot.runner = new Runner(target, execution);
    return slot.runner;
  };
  switch (spec.kind) {
    case 'dump':
      if (spec.moment) return openMoment(newTarget(RECORDED), spec.path, spec.moment);
      return openDump(newTarget(RECORDED), spec.path, spec.unreal, spec.unity);
    case 'image':
      return openFileTarget(newTarget(IMAGE), spec.path);
    case 'trace': {
      const target = newTarget(RECORDED);
      return openTrace(target, spec.path, () => newRunner(target, replay(target)));
    }
    case 'launch':
      if (spec.noDebug) slot.plain = Launched.start(spec, false);
      else launch(newRunner(newTarget(LIVE), launchedProcess(engine)), spec);
      return;
    case 'attach':
      return attachLocal(newRunner(newTarget(LIVE), attachedAs(engine, spec)), spec);
    case 'remote': {
      if (spec.pid ?? spec.name ?? spec.commandLine)
        return openBehindServer(newRunner(newTarget(REMOTE), behindProcessServer(engine, spec.commandLine !== undefined)), spec);
      slot.engine = connectRemote(spec.connection);
      const target = newTarget(REMOTE_CLIENT);
      return newRunner(target, remoteClient(target)).join();
    }
    case 'kernel': {
      const target = newTarget(LIVE);
      return attachKernel(newRunner(target, spec.connection === 'local' ? localKernel(target) : connectedKernel(target)), spec.connection);
    }
    case 'etw':
      slot.etw = new EtwTrace(spec);
  }
}
