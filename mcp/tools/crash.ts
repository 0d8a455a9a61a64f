import { z } from 'zod';
import { explainCode } from '../../analysis/codes/explain';
import { setSymbolPath, withoutSession } from '../../sessions/actions/tasks';
import { triage } from '../../sessions/actions/triage';
import { fitReport, paged, textPage } from '../paging';
import { open } from '../results';
import * as s from '../schemas';
import { toolsOf } from '../tool';
import { AGENT_WORDING } from '../wording';
import { triageFolder } from './folder';
import { managedHeap } from './managed';

const tool = toolsOf('crash');

export const crashTools = [
  tool({
    name: 'open_dump',
    description: 'Open a crash dump (also in .zip, .cab, .gz), or an .exe, .dll or .sys. Then call triage.',
    effect: 'open',
    input: { path: s.text, symbol_path: z.string().optional() },
    output: s.opened,
    run: ({ path, symbol_path: symbols }, context) => open(context, { kind: 'file', path, symbols: { paths: symbols ? [symbols] : [] } }),
  }),
  tool({
    name: 'triage',
    description:
      'Explain a crash or hang: category, summary, cause, blamed line and variables, stack, next steps. `analyze` adds !analyze -v.',
    effect: 'read',
    input: { ...s.session, frames: s.count(1000), analyze: s.flag },
    output: {
      schema: z.number(),
      crashed: z.boolean(),
      category: z.string(),
      summary: z.string(),
      frames: s.items(s.frame),
      bucket: z.string(),
      warnings: s.items(),
      next_steps: z.array(z.string()),
    },
    run: async ({ frames, analyze }, context) => {
      const handle = context.handle();
      const options = { ...context.task, wording: AGENT_WORDING, detailed: true };
      const { analyze: text, ...report } = await triage(handle, { frames, analyze }, options);
      const page = text === undefined ? undefined : textPage(context, text, 0, handle.session);
      return { ...(frames ? report : fitReport(report)), analyze: page?.output, cursor: page?.cursor };
    },
  }),
  triageFolder,
  tool({
    name: 'explain_code',
    description: 'Name an NTSTATUS, HRESULT, Win32, exception, fast-fail or bug check code.',
    effect: 'read',
    trusted: true,
    input: { code: z.union([z.string().max(200), z.number()]) },
    output: { code: z.string(), meanings: s.items({ kind: z.string(), name: z.string() }) },
    run: ({ code }) => explainCode(code),
  }),
  tool({
    name: 'backtrace',
    description: "A thread's stack. A frame's position is its number for other tools.",
    effect: 'read',
    input: { ...s.session, thread: s.id.optional(), ...s.paging },
    output: { frames: s.items(s.frame), ...s.page },
    run: (args, context) =>
      paged(
        context,
        args,
        'frames',
        async (page, { thread }, handle) => ({
          ...(await handle().call('backtrace', { ...page, thread }, context.task)),
          first_frame: page.start || undefined,
        }),
        40,
      ),
  }),
  tool({
    name: 'threads',
    description: 'List threads, each with its top frame of own code. `id` is what `thread` takes.',
    effect: 'read',
    input: { ...s.session, ...s.paging },
    output: { threads: s.items({ id: z.number(), name: z.string().optional(), frame: z.looseObject(s.frame).optional() }), ...s.page },
    run: (args, context) =>
      paged(context, args, 'threads', (page, _, handle) => handle().call('threads', { ...page, frames: true }, context.task), 60),
  }),
  tool({
    name: 'modules',
    description: 'List modules, and why symbols are missing. `name` takes wildcards; `load` fetches symbols.',
    effect: 'read',
    input: { ...s.session, name: s.text.optional(), load: s.flag, ...s.paging },
    output: { modules: s.items({ name: z.string(), base: z.string(), size: z.number(), symbols: z.string() }), ...s.page },
    run: (args, context) =>
      paged(
        context,
        args,
        'modules',
        (page, { name, load }, handle) => handle().call('modules', { ...page, name, load }, context.task),
        50,
      ),
  }),
  tool({
    name: 'registers',
    description: "A frame's registers: the everyday ones, `all`, or `names`.",
    effect: 'read',
    input: { ...s.where, all: s.flag, names: z.array(s.text).max(500).optional() },
    output: {
      registers: s.items({ name: z.string(), value: z.union([z.string(), z.number()]) }),
      unavailable: z.array(z.string()).optional(),
    },
    run: ({ thread, frame, all, names }, context) => context.handle().call('registers', { thread, frame, all, names }, context.task),
  }),
  tool({
    name: 'processes',
    description: "The target's processes; with `host`, or no session, this computer's.",
    effect: 'read',
    input: { ...s.session, host: s.flag, ...s.paging },
    output: { processes: s.items({ id: z.number(), name: z.string().optional() }), ...s.page },
    run: (args, context) =>
      paged(
        context,
        args,
        'processes',
        async (page, { host, session_id: id }, handle) => {
          const { registry, actor, task } = context;
          if (actor.access === 'inspect' || !(host ?? (id === undefined && !registry.current(actor))))
            return handle().call('processes', page, task);
          const { processes } = await withoutSession(registry, (call) => call('list_processes', {}), task);
          return {
            processes: processes.slice(page.start, page.start + page.limit).map(({ id, name }) => ({ id, name })),
            total: processes.length,
          };
        },
        200,
      ),
  }),
  tool({
    name: 'locals',
    description: "A frame's arguments and local variables.",
    effect: 'read',
    input: { ...s.where, depth: s.id.max(8).optional(), ...s.paging },
    output: { variables: s.items(s.value), ...s.page },
    run: (args, context) =>
      paged(context, args, 'variables', (page, { thread, frame, depth }, handle) =>
        handle().call('locals', { ...page, thread, frame, depth }, context.task),
      ),
  }),
  managedHeap,
  tool({
    name: 'set_symbol_path',
    description: 'Add symbol folders or srv* servers, joined by `;`, and reload.',
    effect: 'open',
    openWorld: true,
    trusted: true,
    input: { ...s.session, path: z.string().max(32_000), append: s.flag, reload: z.union([z.boolean(), z.string()]).optional() },
    output: { symbol_path: z.string(), warnings: s.items() },
    run: ({ path, append, reload }, context) => setSymbolPath(context.handle(), { path, append, reload: reload !== false }, context.task),
  }),
];
