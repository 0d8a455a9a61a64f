import { z } from 'zod';
import { decodeIoctl } from '../../analysis/kernel/ioctl';
import { badArgument } from '../../common/errors/session';
import { changeBreakpoints } from '../../sessions/actions/stops';
import { profileConnection } from '../../host/profiles';
import { statusOf } from '../../sessions/status';
import { paged } from '../paging';
import { open } from '../results';
import * as s from '../schemas';
import { toolsOf, type CallContext } from '../tool';
import { AGENT_WORDING } from '../wording';

const tool = toolsOf('kernel');
const walked = { partial: z.boolean().optional(), warnings: z.array(z.string()).optional() };

async function attach(context: CallContext, connection: string): Promise<object> {
  const opened = await open(context, { kind: 'kernel', connection });
  const { link, advice } = statusOf(context.handle().session, true, AGENT_WORDING);
  return { ...opened, link, advice };
}

export const kernelTools = [
  tool({
    name: 'attach_kernel',
    description:
      'Attach to a kernel. Prefer a saved `profile`, which keeps the key secret, to a `connection` (net:port=N,key=K or com:...). Returns while the link comes up.',
    effect: 'change',
    openWorld: true,
    input: { connection: s.text.optional(), profile: s.text.optional() },
    output: s.opened,
    run: async ({ connection, profile }, context) => {
      if (!connection === !profile) throw badArgument('Exactly one of `connection` and `profile` is needed.', 'Prefer a profile.');
      return attach(context, connection ?? (await profileConnection(profile!, context.registry.options.profile)));
    },
  }),
  tool({
    name: 'attach_kernel_local',
    description: "Read this computer's own kernel. Needs an administrator and a debug boot.",
    effect: 'change',
    input: {},
    output: s.opened,
    run: (_, context) => attach(context, 'local'),
  }),
  tool({
    name: 'driver_object',
    description: "A driver's dispatch table and devices, by name or address.",
    effect: 'read',
    input: { name: s.address, ...s.session },
    output: { address: z.string(), dispatch: s.items({ major: z.string(), address: z.string() }), devices: s.items(), ...walked },
    run: ({ name }, context) => context.handle().call('driver_object', { name }, context.task),
  }),
  tool({
    name: 'device_object',
    description: "A device's stack and flags, and who may open it.",
    effect: 'read',
    input: { device: s.address, ...s.session },
    output: {
      address: z.string(),
      stack: s.items(),
      flags: z.array(z.string()).optional(),
      security: z.looseObject({}).optional(),
      ...walked,
    },
    run: ({ device }, context) => context.handle().call('device_object', { device }, context.task),
  }),
  tool({
    name: 'irp_stack',
    description: "An IRP's stack locations. Default: the second argument, as at a dispatch routine's entry.",
    effect: 'read',
    input: { irp: s.address.optional(), ...s.where },
    output: { address: z.string(), locations: s.items({ major: z.string() }), ...walked },
    run: ({ irp, thread, frame }, context) => context.handle().call('irp_stack', { irp, thread, frame }, context.task),
  }),
  tool({
    name: 'kernel_drivers',
    description: 'List loaded drivers. Needs no symbols.',
    effect: 'read',
    input: { ...s.session, ...s.paging },
    output: { drivers: s.items({ name: z.string(), base: z.string(), size: z.number() }), ...s.page },
    run: (args, context) => paged(context, args, 'drivers', (page, _, handle) => handle().call('kernel_drivers', page, context.task)),
  }),
  tool({
    name: 'kernel_handles',
    description: "A process's handles, from the kernel's table.",
    effect: 'read',
    input: { pid: s.numeric(2 ** 32 - 1), ...s.session, ...s.paging },
    output: { handles: s.items({ handle: z.string(), object: z.string() }), ...s.page, ...walked },
    run: (args, context) =>
      paged(context, args, 'handles', (page, { pid }, handle) => handle().call('kernel_handles', { ...page, pid }, context.task)),
  }),
  tool({
    name: 'decode_ioctl',
    description: 'Split an IOCTL code into its fields, with warnings.',
    effect: 'read',
    trusted: true,
    input: { code: z.union([z.string().max(40), z.number()]) },
    output: { device_type: z.string(), function: z.string(), method: z.string(), access: z.string(), warnings: z.array(z.string()) },
    run: ({ code }) => {
      const number = /^(0x[\da-f]+|-?\d+)$/i.test(String(code).trim()) ? Number(code) : NaN;
      if (!(number >= -(2 ** 31) && number < 2 ** 32))
        throw badArgument(`${code} is not a 32-bit number.`, 'Give the code in decimal, or like 0x222003.');
      return decodeIoctl(number >>> 0);
    },
  }),
  tool({
    name: 'ioctl_map',
    description: "Every IOCTL code that a dispatch routine handles, and where it goes. A driver's module name finds the routine.",
    effect: 'read',
    input: { dispatch: s.address, ...s.session, ...s.paging },
    output: { codes: s.items({ code: z.string(), handler: z.string() }), complete: z.boolean(), ...s.page },
    run: (args, context) =>
      paged(context, args, 'codes', async ({ start, limit }, { dispatch }, handle) => {
        const map = await handle().call('ioctl_map', { dispatch }, context.task);
        return { ...map, codes: map.codes.slice(start, start + limit), total: map.codes.length };
      }),
  }),
  tool({
    name: 'ioctl_trace',
    description: "Log each request's code and lengths as events, without stopping. Then call go; clear_breakpoints ends it.",
    effect: 'change',
    input: { dispatch: s.address, ...s.session },
    output: { id: z.number(), bound: z.boolean() },
    run: async ({ dispatch }, context) => {
      const { breakpoints } = await changeBreakpoints(context.handle(), { add: [{ expression: dispatch, ioctl: true }] }, context.task);
      return breakpoints[0]!;
    },
  }),
  tool({
    name: 'reachable_from_dispatch',
    description: 'Whether code at `address` (or `module` and `rva`) can be reached from a function, and by which path.',
    effect: 'read',
    input: {
      from: s.address,
      address: s.address.optional(),
      module: s.text.optional(),
      rva: s.address.optional(),
      max_functions: s.count(20_000),
      max_depth: s.count(1000),
      ...s.session,
    },
    output: { verdict: z.enum(['reachable', 'not_reachable', 'unknown']), path: s.items({ address: z.string() }), unresolved: s.items() },
    run: ({ from, address, module, rva, max_functions: maxFunctions = 256, max_depth: maxDepth = 32 }, context) =>
      context.handle().call('reachability', { from, address, module, rva, maxFunctions, maxDepth }, context.task),
  }),
];
