import { z } from 'zod';
import { badArgument } from '../../common/errors/session';
import { shorten } from '../../common/text';
import { PANICS, UNHANDLED_ONLY, type BreakpointSpec, type ExceptionFilter, type Owner, type Resume } from '../../protocol';
import { ownerOf, type Actor } from '../../sessions/access/actor';
import { writeInput } from '../../sessions/actions/input';
import { restart } from '../../sessions/actions/restart';
import { waitForStop } from '../../sessions/actions/run-control';
import { changeBreakpoints, setExceptionStops } from '../../sessions/actions/stops';
import { writeDump } from '../../sessions/actions/tasks';
import { largestThatFits, paged } from '../paging';
import { describeOpened, open, run, withSource } from '../results';
import * as s from '../schemas';
import { toolsOf, type Tool } from '../tool';

const tool = toolsOf('live');
/** Characters in one call. More belongs in a file, which `stdin` names. */
const MOST_INPUT = 1_000_000;
const breakpoint = { id: z.number(), bound: z.boolean() };
const ACCESS = { write: 'write', w: 'write', read: 'read_write', r: 'read_write', read_write: 'read_write', execute: 'execute' } as const;

const step = (name: string, how: Resume['how'], description: string): Tool =>
  tool({
    name,
    description,
    effect: 'change',
    input: { ...s.session, thread: s.id.optional(), instruction: s.flag, ...s.steps, ...s.timeout },
    output: s.stop,
    run: ({ thread, instruction, count, timeout_ms: timeout }, context) => run(context, { how, thread, instruction }, timeout, count),
  });

function placeOf(expression: string): BreakpointSpec {
  const [, file, line] = /^`?(?:[\w.-]+!)?(.+\.\w+):(\d+)`?$/.exec(expression.trim()) ?? [];
  return file ? { expression, file, line: Number(line) } : { expression };
}

function markOwn<T extends { owner: Owner }>({ owner, ...rest }: T, actor: Actor): Omit<T, 'owner'> & { own: boolean } {
  return { ...rest, own: owner === ownerOf(actor) };
}

function whenThrown(kind: ExceptionFilter['kind'], list: string[]): ExceptionFilter[] {
  if (list.length === 0) return [];
  return [{ kind, chance: 'first', condition: list.includes('*') ? undefined : list.join() }];
}

function bytesOf(data: string | number[]): string {
  const digits = typeof data === 'string' ? data.replace(/\b0x|[\s,]/gi, '') : Buffer.from(data).toString('hex');
  if (!/^([\da-f]{2})+$/i.test(digits))
    throw badArgument('`data` is not whole bytes in hex.', 'Give it like "90 90" or "2a000000", in memory order.');
  return digits;
}

export const liveTools = [
  tool({
    name: 'launch',
    description:
      'Start a program, stopped at its initial break. Give `command_line`, or `program` and `args`; `<` and `>` redirect. `stdin` is a file.',
    effect: 'change',
    openWorld: true,
    input: {
      command_line: s.text.optional(),
      program: s.text.optional(),
      args: z.array(z.string()).optional(),
      cwd: s.text.optional(),
      stdin: s.text.optional(),
      env: z.union([z.record(z.string(), z.string()), z.array(z.string())]).optional(),
      children: s.flag,
      history: s.flag,
      output_encoding: z.string().optional(),
      symbol_path: z.string().optional(),
    },
    output: s.opened,
    run: ({ command_line: commandLine, symbol_path: symbols, output_encoding: outputEncoding, env, ...rest }, context) =>
      open(context, {
        kind: 'launch',
        commandLine,
        outputEncoding,
        ...rest,
        env: Array.isArray(env) ? s.variablesFrom(env) : env,
        symbols: { paths: symbols ? [symbols] : [] },
      }),
  }),
  tool({
    name: 'restart',
    description: 'Start the launched program again, at its initial break. Breakpoints stay.',
    effect: 'change',
    openWorld: true,
    input: s.session,
    output: s.opened,
    run: async (_, context) => {
      const handle = context.handle();
      const before = handle.session.breakpoints;
      await restart(context.registry, handle, undefined, context.task);
      handle.announce('restarted the program');
      const lost = before.filter(({ id }) => !handle.session.breakpoints.some((kept) => kept.id === id));
      return { ...(await describeOpened(handle)), lost_breakpoints: lost.length ? lost.map(({ id }) => id) : undefined };
    },
  }),
  tool({
    name: 'write_input',
    description: "Send text to the launched program's stdin; end a line with \\n. `close` gives it EOF. Then call go or wait_for_stop.",
    effect: 'change',
    trusted: true,
    input: { text: z.string().max(MOST_INPUT).optional(), close: s.flag, ...s.session },
    output: { written: z.number(), closed: z.boolean(), state: z.string() },
    run: ({ text, close = false }, context) => {
      if (text === undefined && !close) throw badArgument('There is nothing to send.', 'Give `text`, `close` or both.');
      const handle = context.handle();
      writeInput(handle, text ?? '', close);
      handle.announce(text ? `typed ${JSON.stringify(shorten(text, 200))}` : "closed the program's input");
      return { written: text?.length ?? 0, closed: close, state: handle.session.state };
    },
  }),
  tool({
    name: 'attach_process',
    description: 'Attach by `pid` or `name`. It stays stopped, or with pause "per_query" runs between reads.',
    effect: 'change',
    openWorld: true,
    input: {
      pid: s.numeric(2 ** 32 - 1).optional(),
      name: s.text.optional(),
      noninvasive: s.flag,
      pause: z.enum(['frozen', 'per_query']).optional(),
      history: s.flag,
      children: s.flag,
    },
    output: s.opened,
    run: (args, context) => open(context, { kind: 'attach', ...args }),
  }),
  tool({
    name: 'attach_remote',
    description: 'Join a debug server (tcp:server=H,port=N); or, with `pid`, `name` or `command_line`, use a process server.',
    effect: 'change',
    openWorld: true,
    input: { connection: s.text, pid: s.id.optional(), name: s.text.optional(), command_line: s.text.optional() },
    output: s.opened,
    run: ({ command_line: commandLine, ...rest }, context) => open(context, { kind: 'remote', commandLine, ...rest }),
  }),
  tool({
    name: 'go',
    description: 'Resume, and wait for a stop (10 s by default). State "running" is no error: call wait_for_stop or interrupt.',
    effect: 'change',
    input: { ...s.session, ...s.timeout },
    output: s.stop,
    run: ({ timeout_ms: timeout }, context) => run(context, { how: 'go' }, timeout),
  }),
  step('step_over', 'over', 'Step one source line, or one instruction, over calls.'),
  step('step_into', 'into', "Step one source line, or one instruction, into the program's own calls."),
  step('step_out', 'out', 'Run until the current function returns.'),
  tool({
    name: 'wait_for_stop',
    description: 'Wait until the target stops or exits; returns at once if it has.',
    effect: 'read',
    input: { ...s.session, ...s.timeout },
    output: s.stop,
    run: async ({ timeout_ms: timeout }, context) =>
      withSource(context.handle(), await waitForStop(context.handle(), { ...context.task, timeout })),
  }),
  tool({
    name: 'run_to_address',
    description: 'Resume until an address or `file.cpp:12` is reached, or something else stops the target.',
    effect: 'change',
    input: { address: s.address, ...s.session, ...s.timeout },
    output: s.stop,
    run: ({ address, timeout_ms: timeout }, context) => {
      const { file, line } = placeOf(address);
      return run(context, { how: 'go', address, file, line }, timeout);
    },
  }),
  tool({
    name: 'set_breakpoint',
    description:
      'Break at `mod!fn`, an address or `file.cpp:12`. `condition` is C++. `log` ("x={x}") logs and goes on; `snapshot` keeps a moment to step back to, and goes on. With `watch`, the expression is a variable or address to watch.',
    effect: 'change',
    input: {
      expression: s.address,
      condition: s.text.optional(),
      pass_count: s.count(2 ** 31),
      log: s.text.optional(),
      snapshot: s.flag,
      watch: z
        .union([
          z.boolean(),
          z.enum(['write', 'w', 'read', 'r', 'read_write', 'execute']),
          z.object({ access: z.enum(['write', 'read', 'read_write', 'execute']).optional(), size: s.count(32) }),
        ])
        .optional(),
      size: s.count(32),
      ...s.where,
    },
    output: breakpoint,
    run: async ({ expression, condition, pass_count: passes, log, snapshot, watch, size, thread, frame }, context) => {
      const given = typeof watch === 'object' ? watch : { access: watch === true ? undefined : watch || undefined, size };
      const place = watch
        ? { expression, watch: { access: ACCESS[given.access ?? 'write'], size: given.size ?? size } }
        : placeOf(expression);
      const handle = context.handle();
      const add = [{ ...place, condition, log, snapshot, hits: passes?.toString() }];
      const { breakpoints } = await changeBreakpoints(handle, { add, thread, frame }, context.task);
      handle.announce(`set a breakpoint at ${expression}`);
      return markOwn(breakpoints[0]!, context.actor);
    },
  }),
  tool({
    name: 'breakpoints',
    description: "List everyone's breakpoints and exception stops; `own` marks yours.",
    effect: 'read',
    input: { ...s.session, ids: z.array(s.id).optional(), ...s.paging },
    output: { breakpoints: s.items(breakpoint), ...s.page },
    run: (args, context) =>
      paged(context, args, 'breakpoints', async ({ start, limit }, { ids }, handle) => {
        const all = (await handle().call('breakpoints', {}, context.task)).breakpoints.filter(({ id }) => ids?.includes(id) ?? true);
        return {
          breakpoints: all.slice(start, start + limit).map((one) => markOwn(one, context.actor)),
          total: all.length,
          exception_stops: handle().session.exceptionStops.map((stops) => markOwn(stops, context.actor)),
        };
      }),
  }),
  tool({
    name: 'clear_breakpoints',
    description: "Remove these breakpoints, or all of your own. The person's stay.",
    effect: 'change',
    trusted: true,
    input: { ...s.session, ids: z.array(s.id).optional() },
    output: { removed: z.array(z.number()) },
    run: async ({ ids }, context) => {
      const handle = context.handle();
      const { removed } = await changeBreakpoints(handle, { remove: ids ?? 'own' }, context.task);
      if (removed.length > 0) handle.announce(`removed ${removed.length === 1 ? 'a breakpoint' : `${removed.length} breakpoints`}`);
      return { removed, remaining: handle.session.breakpoints.length };
    },
  }),
  tool({
    name: 'set_exception_stops',
    description:
      'Choose which exceptions stop when thrown: C++ types or Win32 codes, "*" for all. Unhandled ones always stop, and so do others\' choices, and Rust panics unless `panics` is false.',
    effect: 'change',
    trusted: true,
    input: { ...s.session, cpp: z.array(s.text).optional(), win32: z.array(s.text).optional(), panics: z.boolean().optional() },
    output: { cpp: z.array(z.string()), win32: z.array(z.string()) },
    run: async ({ cpp = [], win32 = [], panics = true }, context) => {
      const filters = [...UNHANDLED_ONLY, ...whenThrown('cpp', cpp), ...whenThrown('win32', win32), ...(panics ? [PANICS] : [])];
      await setExceptionStops(context.handle(), filters, context.task);
      return { cpp, win32 };
    },
  }),
  tool({
    name: 'set_value',
    description: 'Assign `value`, an expression, to a variable, member, element or @register.',
    effect: 'change',
    input: { expression: s.text, value: z.union([s.text, z.number(), z.boolean()]), ...s.where },
    output: { value: z.looseObject(s.value) },
    run: async ({ expression, value: given, thread, frame }, context) => {
      // A JSON number past 2^53 has already lost digits.
      if (typeof given === 'number' && Number.isInteger(given) && !Number.isSafeInteger(given))
        throw badArgument('`value` is too large to be exact as a JSON number.', 'Give it as a string.');
      const handle = context.handle();
      const assigned = await handle.call('assign', { name: expression, value: String(given), thread, frame }, context.task);
      const { name, type, value, display } = assigned.value;
      handle.announce(`set ${expression} to ${given}`);
      return { value: { name, type, value, display } };
    },
  }),
  tool({
    name: 'write_memory',
    description: 'Write bytes, given in hex, to a live target.',
    effect: 'change',
    trusted: true,
    input: { address: s.address, data: z.union([z.string().max(200_000), z.array(s.id.max(255)).max(65_536)]), ...s.where },
    output: { address: z.string(), written: z.number() },
    run: async ({ address, data, thread, frame }, context) => {
      const result = await context.handle().call('write_memory', { address, hex: bytesOf(data), thread, frame }, context.task);
      context.handle().announce(`wrote ${result.written} bytes at ${result.address}`);
      return result;
    },
  }),
  tool({
    name: 'write_dump',
    description: 'Save the target as a new .dmp file; `full` includes all memory.',
    effect: 'change',
    trusted: true,
    input: { path: s.text, full: s.flag, ...s.session },
    output: { path: z.string(), size: z.number() },
    run: ({ path, full }, context) => writeDump(context.handle(), path, full, context.task),
  }),
  tool({
    name: 'events',
    description: 'What has happened since event `since`: stops, output, modules, threads, and who caused each.',
    effect: 'read',
    input: { since: s.id.optional(), limit: s.paging.limit, ...s.session },
    output: { events: s.items({ seq: z.number(), type: z.string() }), dropped: z.number(), next: z.number(), total: z.number() },
    run: ({ since = 0, limit }, context) => {
      const { events: all, dropped } = context.handle().eventsSince(since);
      const brief = all
        .slice(0, limit ?? 200)
        .map((event) => (event.type === 'output' && !limit ? { ...event, text: shorten(event.text, 1200) } : event));
      const events = limit
        ? brief
        : brief.slice(
            0,
            largestThatFits(brief.length, (count) => brief.slice(0, count)),
          );
      return { events, dropped, next: events.at(-1)?.seq ?? since, total: all.length };
    },
  }),
];
