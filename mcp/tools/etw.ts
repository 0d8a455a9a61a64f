import { z } from 'zod';
import { wrongTarget } from '../../common/errors/target';
import type { Handle } from '../../sessions/handle';
import { open } from '../results';
import * as s from '../schemas';
import { toolsOf, type CallContext } from '../tool';

const tool = toolsOf('etw');
const which = { provider_name: s.text.optional(), ...s.session };
const DEFAULT_BYTES = 7000;

function traceOf({ registry, actor, handle }: CallContext, provider: string | undefined): Handle {
  const named = registry.sessions.findLast(({ kind, label }) => kind === 'etw' && label.toLowerCase() === provider?.toLowerCase());
  let found: Handle | undefined;
  if (named) found = registry.resolve(actor, named.id);
  else if (provider === undefined && registry.current(actor, 'etw')) found = handle('etw');
  if (found?.session.kind !== 'etw')
    throw wrongTarget('This', `a running ETW trace${provider ? ' of that provider' : ''}`, 'Start one with etw_start.');
  return found;
}

export const etwTools = [
  tool({
    name: 'etw_start',
    description: 'Start a real-time ETW trace of a provider, by name or GUID, as a session of its own.',
    effect: 'change',
    openWorld: true,
    input: {
      provider_name: s.text,
      level: s.count(255),
      keywords: z
        .string()
        .regex(/^0x[\da-f]{1,16}$/i)
        .optional(),
    },
    output: s.opened,
    run: ({ provider_name: provider, ...rest }, context) => open(context, { kind: 'etw', provider, ...rest }),
  }),
  tool({
    name: 'etw_events',
    description: "Take the trace's next decoded events. `lost` counts those that were dropped.",
    effect: 'read',
    input: { ...which, limit: s.paging.limit },
    output: { events: s.items({ id: z.number(), time: z.string() }), remaining: z.number(), lost: z.number() },
    run: ({ provider_name: provider, limit }, context) =>
      traceOf(context, provider).call('etw_events', { limit: limit ?? 100, bytes: limit ? undefined : DEFAULT_BYTES }, context.task),
  }),
  tool({
    name: 'etw_stop',
    description: 'Stop the trace and end its session.',
    effect: 'change',
    trusted: true,
    input: which,
    output: { session_id: z.string(), confirmed: z.boolean() },
    run: async ({ provider_name: provider }, context) => {
      const { session } = traceOf(context, provider);
      return {
        session_id: session.id,
        confirmed: (await context.registry.end(session, 'its trace was stopped', { actor: context.actor })).confirmed,
      };
    },
  }),
];
