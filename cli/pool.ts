import { WorkerPool } from '../sessions/worker/pool';
import { noticeOnce } from './terminal';
import { TERMINAL_WORDING } from './wording';

export function createPool(): WorkerPool {
  const say = noticeOnce();
  return new WorkerPool({ dist: __dirname, onCaveat: (caveat) => say(caveat.messageIn(TERMINAL_WORDING)) });
}
