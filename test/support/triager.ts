import { Triager } from '../../crashes/triager';
import { WorkerPool } from '../../sessions/worker/pool';
import { dist } from './product';

/** One worker for a whole suite. Returns a function from a dump, and its symbol path, to the report. */
export function useTriager(options = {}) {
  const symbols = { paths: [] };
  const triager = new Triager(new WorkerPool({ dist }), { symbols, frames: 100, ...options });
  after(() => triager.close());
  return (path, ...paths) => {
    symbols.paths = paths;
    return triager.triage(path);
  };
}
