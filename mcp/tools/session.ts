import { z } from 'zod';
import { searchCommands } from '../../analysis/commands/search';
import { badArgument } from '../../common/errors/session';
import { mayOpen } from '../../sessions/access/policy';
import { interrupt, runResult } from '../../sessions/actions/run-control';
import { listSessions } from '../../sessions/status';
import { describeCommand } from '../guidance/commands';
import { largestThatFits, textPage } from '../paging';
import { runCommand, withSource } from '../results';
import * as s from '../schemas';
import { toolsOf } from '../tool';
import { AGENT_WORDING } from '../wording';

const tool = toolsOf('session');
const KERNEL_UNCONFIRMED =
  'It could not be confirmed that the target was let go. A kernel may still be halted: attach again and end the session, or resume it from another debugger.';
const UNCONFIRMED = 'It could not be confirmed that the target was let go, or has ended. Check that it is in the state that you expect.';

export const sessionTools = [
  tool({
    name: 'session_status',
    description: 'List the open sessions and their state. Never waits.',
    effect: 'read',
    trusted: true,
    input: s.session,
    output: {
      sessions: s.items({
        session_id: z.string(),
        kind: z.string(),
        target: z.string(),
        state: z.string(),
        seconds_in_state: z.number(),
        current: z.boolean(),
        worker_pid: z.number().optional(),
      }),
      access: z.string(),
    },
    run: ({ session_id: id }, context) => {
      if (id !== undefined) context.handle();
      const withheld = context.withheld();
      return {
        sessions: listSessions(context.registry, context.actor, AGENT_WORDING).filter(
          (session) => (id ?? session.session_id) === session.session_id,
        ),
        access: context.actor.access,
        withheld: withheld.length ? withheld : undefined,
      };
    },
  }),
  tool({
    name: 'end_session',
    description: 'End a session. A launched program is terminated unless `detach`; an attached process or kernel runs on.',
    effect: 'change',
    trusted: true,
    input: { ...s.session, detach: s.flag },
    output: { session_id: z.string(), outcome: z.string(), confirmed: z.boolean() },
    run: async ({ detach }, context) => {
      mayOpen(context.actor);
      const { session } = context.handle();
      const ending = await context.registry.end(session, `the ${context.actor.kind} ended it`, {
        actor: context.actor,
        how: detach ? 'detach' : undefined,
      });
      const warning = session.kind === 'kernel' ? KERNEL_UNCONFIRMED : UNCONFIRMED;
      return { session_id: session.id, state: 'ended', ...ending, warning: ending.confirmed ? undefined : warning };
    },
  }),
  tool({
    name: 'interrupt',
    description: 'Cancel the call in progress, and stop a running target. Never waits its turn.',
    effect: 'command',
    input: s.session,
    output: { ...s.stop, interrupted: z.string() },
    run: async (_, context) => {
      const handle = context.handle();
      const interrupted = await interrupt(handle);
      return { interrupted, ...(await withSource(handle, runResult(handle))) };
    },
  }),
  tool({
    name: 'execute',
    description: 'Run a raw WinDbg command; numbers in it are hex. Prefer the typed tools. Long output gives a cursor for read_output.',
    effect: 'command',
    input: { command: z.string().min(1), ...s.where, ...s.timeout },
    output: s.output,
    run: ({ command, thread, frame, timeout_ms: timeout }, context) => runCommand(context, command, { thread, frame }, timeout),
  }),
  tool({
    name: 'read_output',
    description: 'Read on from a cursor. With `find`, only the lines that contain it.',
    effect: 'read',
    input: { cursor: s.text, find: s.text.optional(), ...s.session },
    output: s.output,
    run: ({ cursor, find }, context) => {
      const { place, session } = context.cursors.get(cursor);
      if ('tool' in place) throw badArgument('That cursor is for a list.', `Pass it to ${place.tool}.`);
      if (!find) return textPage(context, place.text, place.offset, session);
      const lines = place.text.split('\n').filter((line) => line.toLowerCase().includes(find.toLowerCase()));
      return { ...textPage(context, lines.map((line) => `${line}\n`).join(''), 0, session), matches: lines.length };
    },
  }),
  tool({
    name: 'search_commands',
    description: 'Find WinDbg commands by what you want to do.',
    effect: 'read',
    trusted: true,
    input: { query: z.string().min(1).max(500), limit: s.count(100) },
    output: { commands: s.items({ id: z.string(), command: z.string(), summary: z.string() }), total: z.number() },
    run: ({ query, limit }) => {
      const found = searchCommands(query);
      const commands = found.slice(0, limit ?? 8).map(describeCommand);
      return {
        commands: limit
          ? commands
          : commands.slice(
              0,
              largestThatFits(commands.length, (count) => commands.slice(0, count)),
            ),
        total: found.length,
      };
    },
  }),
];
