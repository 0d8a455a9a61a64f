import { z } from 'zod';
import type { Resume, TraceQuery } from '../../protocol';
import { recordTrace } from '../../sessions/actions/record';
import { runResult } from '../../sessions/actions/run-control';
import { indexTrace, seek } from '../../sessions/actions/time-travel';
import { valueHistory, type ValueChange } from '../../sessions/actions/value-history';
import { largestThatFits, paged, textPage, type PageArgs } from '../paging';
import { open, run, withSource } from '../results';
import * as s from '../schemas';
import { toolsOf, type CallContext, type Tool } from '../tool';

const tool = toolsOf('ttd');
/** These also serve a launched program's history, so the group `live` has them too. */
const historyTool = toolsOf('ttd', 'live');
const stop = { ...s.stop, position: z.string().optional() };
const position = z
  .string()
  .regex(/^[\da-f]{1,16}:[\da-f]{1,16}$/i, 'position: write it like 1A0:12F')
  .optional();
const filters = { thread: s.id.optional(), from: position, to: position, ...s.paging, ...s.session };

const backwards = (name: string, how: Resume['how'], description: string): Tool =>
  historyTool({
    name,
    description,
    effect: 'change',
    input: { ...s.session, ...(how === 'go' ? {} : { instruction: s.flag, ...s.steps }), ...s.timeout },
    output: stop,
    run: (args: { instruction?: boolean; count?: number; timeout_ms?: number }, context) =>
      run(context, { how, reverse: true, instruction: args.instruction }, args.timeout_ms, args.count),
  });

function records<A extends PageArgs & { thread?: number; from?: string; to?: string; type?: string }>(
  context: CallContext,
  given: A,
  key: 'calls' | 'accesses' | 'events',
  queryOf: (args: A) => TraceQuery,
): Promise<object> {
  return paged(
    context,
    given,
    key,
    async (page, args, handle) => {
      const { thread, from, to, type } = args;
      const { records: found, ...rest } = await handle().call(
        'trace_query',
        { ...page, query: queryOf(args), filter: { thread, from, to, type } },
        context.task,
      );
      return { ...({ [key]: found } as Record<typeof key, unknown[]>), ...rest, more: false };
    },
    25,
  );
}

export const traceTools = [
  tool({
    name: 'open_trace',
    description: "Open a time travel trace (.run), then call index_trace. Needs WinDbg's engine.",
    effect: 'open',
    input: { path: s.text, symbol_path: z.string().optional() },
    output: s.opened,
    run: ({ path, symbol_path: symbols }, context) =>
      open(context, { kind: 'file', path, expect: 'trace', symbols: { paths: symbols ? [symbols] : [] } }),
  }),
  tool({
    name: 'index_trace',
    description: "Build the trace's index, which makes queries fast and memory exact.",
    effect: 'open',
    input: s.session,
    output: s.output,
    run: async (_, context) => textPage(context, await indexTrace(context.handle(), context.task), 0),
  }),
  backwards('step_back', 'into', 'Step backwards, into calls. In a launched program: to the stop before.'),
  backwards('step_over_back', 'over', 'Step backwards, over calls.'),
  backwards('reverse_go', 'go', 'Run backwards to a breakpoint or the start.'),
  historyTool({
    name: 'goto_position',
    description: 'Seek to a position such as "12:0", or a percentage (100: the present).',
    effect: 'change',
    input: { position: z.union([z.string().max(40), z.number()]).transform(String), ...s.session },
    output: stop,
    run: async (args, context) => {
      await seek(context.handle(), args.position, context.task);
      return withSource(context.handle(), runResult(context.handle()));
    },
  }),
  historyTool({
    name: 'value_history',
    description: "An expression's changes over a launched program's stops and snapshots, oldest first.",
    effect: 'read',
    input: { expression: s.text, ...s.where },
    output: { changes: s.items({ position: z.string() }), total: z.number() },
    run: async ({ expression, thread, frame }, context) => {
      const { changes, since, note } = await valueHistory(context.handle(), expression, { thread, frame }, context.task);
      // The latest changes are the ones that led here.
      const latest = (count: number): ValueChange[] => changes.slice(changes.length - count);
      const shown = latest(largestThatFits(changes.length, latest));
      return {
        changes: shown,
        total: changes.length,
        since,
        note,
        truncated: since !== undefined || shown.length < changes.length || undefined,
      };
    },
  }),
  tool({
    name: 'ttd_calls',
    description: 'Calls to `mod!fn` (wildcards) in the trace, with arguments, results and positions.',
    effect: 'read',
    input: { function: s.text, ...filters },
    output: { calls: s.items(), ...s.page },
    run: (args, context) => records(context, args, 'calls', ({ function: name }) => ({ kind: 'calls', function: name })),
  }),
  tool({
    name: 'ttd_memory',
    description: 'Accesses to memory in the trace, with old and new values. `mode` has any of r, w, e, c (default rw).',
    effect: 'read',
    input: {
      address: s.address,
      size: s.numeric(2 ** 32),
      mode: z
        .string()
        .regex(/^[rwec]{1,4}$/)
        .optional(),
      ...filters,
    },
    output: { accesses: s.items(), ...s.page },
    run: (args, context) =>
      records(context, args, 'accesses', ({ address, size, mode = 'rw' }) => ({ kind: 'memory', address, size, mode })),
  }),
  tool({
    name: 'ttd_events',
    description: "The trace's exceptions, module loads and thread starts; `type` filters.",
    effect: 'read',
    input: { type: s.text.optional(), ...filters },
    output: { events: s.items(), ...s.page },
    run: (args, context) => records(context, args, 'events', () => ({ kind: 'events' })),
  }),
  tool({
    name: 'record_trace',
    description:
      'Record a program with TTD.exe; `target` is its command line. Needs an administrator. Waits up to timeout_ms for the trace to be complete.',
    effect: 'change',
    openWorld: true,
    input: { out_dir: s.text, target: s.text, env: z.array(z.string()).optional(), working_dir: s.text.optional(), ...s.timeout },
    output: { state: z.string(), trace: z.string().optional(), log: z.string() },
    run: async ({ out_dir: folder, target, env = [], working_dir: cwd, timeout_ms: timeout = 30_000 }, { registry, actor, task }) => {
      const recording = await recordTrace(registry, actor, { folder, commandLine: target, env: s.variablesFrom(env), cwd }, task);
      return recording.status(timeout, task.signal);
    },
  }),
];
