// A worker that replays a made-up trace of a hundred steps, with records in the shapes that Microsoft documents.
import { commandFailed } from '../../common/errors/target';

const position = (step) => `${step.toString(16).toUpperCase()}:0`;
const START = 16;
const LAST_WRITE = 24;
const FAULT = 90;
const END = 116;
const RECORDS = {
  threads: [{ id: 7, unique_id: 2, active_time: { min_position: position(START), max_position: position(END) } }],
  events: [
    { type: 'ModuleLoaded', position: position(20), module: { name: 'C:\\app\\<b>plugin.dll' } },
    { type: 'Exception', position: position(FAULT), exception: { code: '0xc0000005' } },
  ],
  calls: [
    {
      function: 'app!add',
      thread_id: 7,
      time_start: position(30),
      time_end: position(31),
      parameters: { left: 2, right: 8 },
      return_value: '0xa',
    },
  ],
  memory: [{ access_type: 'Write', thread_id: 7, time_start: position(LAST_WRITE), overwritten_value: '0x7', value: '0x8' }],
};

/** `source` is the file that its frames name. With `readOnly`, the trace lies where no index can be written. */
export function traceWorker(launcher, source?, { readOnly = false } = {}) {
  let step = START;
  const frame = () => ({
    address: `0x${(0x1000 + step).toString(16)}`,
    module: 'app.exe',
    function: `step${step}`,
    trust: 'context',
    file: source,
    line: 29 + (step % 4),
  });
  const stop = (reason) => ({ reason, thread: 7, frame: frame(), position: position(step) });

  /** Returns the stop at the end of the move. */
  function moveTo(next, reason) {
    step = Math.max(START, Math.min(END, next));
    worker.onEvent({ type: 'running' });
    if (next < START) return stop('trace-start');
    return stop(next > END ? 'trace-end' : reason);
  }

  function run({ how, reverse }) {
    const direction = reverse ? -1 : 1;
    if (how !== 'go') return moveTo(step + direction, 'step');
    const faultIsAhead = Math.sign(FAULT - step) === direction;
    // A trace's exceptions have no first or second chance.
    return faultIsAhead ? { ...moveTo(FAULT, 'exception'), exception: { code: '0xc0000005' } } : moveTo(direction * Infinity, 'step');
  }

  const report = (stop) => worker.onEvent({ type: 'stopped', stop });
  const operations = {
    open: () => ({ state: 'stopped', stop: stop('entry') }),
    resume(request) {
      setTimeout(report, 5, run(request));
    },
    seek: ({ position: to }) => report(moveTo(to.includes(':') ? parseInt(to, 16) : START + Number(to), 'goto')),
    seek_last_write() {
      report(moveTo(LAST_WRITE, 'goto'));
      return { found: true };
    },
    locate: () => ({ address: '0x2000', size: 4 }),
    trace_range: () => ({ start: position(START), end: position(END), position: position(step) }),
    trace_query: ({ query }) => ({ records: RECORDS[query.kind], total: RECORDS[query.kind].length }),
    // The engine builds no index by itself, and `!index` does nothing once there is one.
    index_trace(_, { onOutput }) {
      if (readOnly) {
        onOutput('Access is denied.\n');
        throw commandFailed('');
      }
      if (!worker.indexed) for (const done of [1, 2]) onOutput(`Indexed ${done}/2 keyframes\n`);
      onOutput(`Successfully created the index in ${worker.indexed ? 0 : 535}ms.\n`);
      worker.indexed = true;
    },
    threads: () => ({ threads: [{ id: 7 }], total: 1 }),
    backtrace: () => ({ frames: [frame()], total: 1, thread: 7 }),
    locals: () => ({ variables: [], total: 0 }),
    set_visualizers: () => ({ problems: [] }),
  };
  let exit;
  const worker = {
    launcher,
    indexed: false,
    exited: new Promise((resolve) => {
      exit = resolve;
    }),
    kill: async () => exit(''),
    call: (op, args, listener) => ({ result: Promise.resolve().then(() => operations[op]?.(args, listener) ?? {}), cancel() {} }),
  };
  return worker;
}
