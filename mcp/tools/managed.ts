import { z } from 'zod';
import * as s from '../schemas';
import { toolsOf } from '../tool';

const tool = toolsOf('crash');

export const managedHeap = tool({
  name: 'managed_heap',
  description: "Count .NET objects by type; `type` filters and lists some. With `address`: one's fields, and what keeps it alive.",
  effect: 'read',
  input: { ...s.session, type: s.text.optional(), address: s.text.optional(), limit: s.count(1000) },
  output: {
    types: s.items({ name: z.string(), count: z.number(), bytes: z.number() }).optional(),
    roots: s.items({ kind: z.string() }).optional(),
  },
  run: ({ type, address, limit }, context) => context.handle().call('managed_heap', { type, address, limit }, context.task),
});
