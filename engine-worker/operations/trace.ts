import { commandFailed, extensionMissing, needsTrace } from '../../common/errors/target';
import { link } from '../io/link';
import type { TraceOperations } from '../../protocol';
import type { Runner } from '../live/runner';
import { expressionFor, lastWrite, lifetime, moveTo } from '../trace/navigate';
import { readRecords } from '../trace/records';
import { runStreamed } from './execute';
import { onTarget, type Handlers } from './handler';
import { missingExtension } from './missing-extension';

function requireTrace(runner: Runner | undefined, what: string): Runner {
  if (!runner?.execution.reverse) throw needsTrace(what);
  return runner;
}

function seek(runner: Runner, position: string): void {
  moveTo(runner.target, position);
  link.emit({ type: 'running' });
  runner.jumped();
}

export const traceHandlers: Handlers<TraceOperations> = {
  trace_query: onTarget((target, args, runner) => {
    if (args.query.kind !== 'collection') requireTrace(runner, 'A time travel query');
    return readRecords(target, expressionFor(target, args.query), args);
  }),

  trace_range: onTarget((target, _, runner) => ({ position: requireTrace(runner, 'The timeline').stop?.position, ...lifetime(target) })),

  seek: onTarget((_, { position }, runner) => {
    seek(requireTrace(runner, 'Seeking'), position);
    return {};
  }),

  seek_last_write: onTarget((target, { address, size }, runner) => {
    const replay = requireTrace(runner, 'Going to the last write');
    const position = lastWrite(target, address, size);
    if (position) seek(replay, position);
    return { found: position !== undefined };
  }),

  index_trace: onTarget((target, _, runner) => {
    requireTrace(runner, 'Indexing');
    const { failed, warnings } = runStreamed(target, '!index');
    link.checkCancelled();
    const missing = missingExtension(target, '!index', warnings);
    if (missing) throw extensionMissing(missing, '');
    if (failed) throw commandFailed('');
    // With an index, the engine can read memory that it could not before.
    target.changed();
    return {};
  }),
};
