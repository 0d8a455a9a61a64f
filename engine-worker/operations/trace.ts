import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { TraceOperations } from '../../protocol';
import type { Target } from '../target/target';
import { expressionFor, lastWrite, lifetime, moveTo, requireTrace } from '../trace/navigate';
import { readRecords } from '../trace/records';
import { onTarget, type Handlers } from './handler';

function seek(target: Target, position: string): void {
  const runner = requireTrace(target, 'Seeking');
  moveTo(target, position);
  link.emit({ type: 'running' });
  runner.jumped();
}

export const traceHandlers: Handlers<TraceOperations> = {
  trace_query: onTarget((target, args) => readRecords(target, expressionFor(target, args.query), args)),
  trace_range: onTarget((target) => ({ position: requireTrace(target, 'The timeline').stop?.position, ...lifetime(target) })),
  seek: onTarget((target, { position }) => (seek(target, position), {})),

  seek_last_write: onTarget((target, { address, size }) => {
    requireTrace(target, 'Going to the last write');
    const position = lastWrite(target, address, size);
    if (position) seek(target, position);
    return { found: position !== undefined };
  }),

  index_trace: onTarget((target) => {
    requireTrace(target, 'Indexing');
    link.setStreaming(true);
    try {
      target.engine.control.ExecuteWide(C.DEBUG_OUTCTL_THIS_CLIENT, '!index', C.DEBUG_EXECUTE_NO_REPEAT);
    } finally {
      attempt(() => target.engine.client.FlushCallbacks());
      link.setStreaming(false);
    }
    link.checkCancelled();
    return {};
  }),
};
