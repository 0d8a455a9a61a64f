import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { noTimeTravel } from '../../common/errors/target';
import type { Runner } from '../live/runner';
import type { Target } from '../target/target';
import { moveToFirstThread } from '../trace/navigate';
import { engineFolder } from '../win32/load-engine';
import { openFileTarget } from './dump';

/** The runner is made once the file is open: it would report each module that is loaded on the way as an event. */
export function openTrace(target: Target, path: string, newRunner: () => Runner): void {
  if (!existsSync(join(engineFolder, 'ttd'))) throw noTimeTravel();
  openFileTarget(target, path);
  const runner = newRunner();
  moveToFirstThread(target);
  runner.halt({ reason: 'entry', thread: target.threads.current.id }, false);
}
