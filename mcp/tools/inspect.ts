import { z } from 'zod';
import { badOperand } from '../../common/errors/target';
import { splitCommands } from '../../sessions/access/gate';
import { effectsFor } from '../../sessions/access/policy';
import type { Value } from '../../protocol';
import { excerpt } from '../../symbols/source';
import { layoutFromPdb, readSource } from '../../sessions/actions/tasks';
import { fitValue, largestThatFits, paged } from '../paging';
import { runCommand } from '../results';
import * as s from '../schemas';
import { toolsOf } from '../tool';
import { AGENT_WORDING } from '../wording';

const tool = toolsOf('inspect');
const format = z.enum(['text', 'json']).optional();
/** Any number fits, and a pointer. A longer text is not given twice. */
const LONGEST_SCALAR = 40;
const depth = s.id.max(8).optional();

function inOneLine({ type, value, display, unavailable, total }: Value): string {
  if (unavailable) return `<${(unavailable === 'error' && display) || unavailable}>`;
  if (display !== undefined) return display;
  const isAddress = type?.includes('*') && /^0x[\da-f]+$/.test(String(value));
  if (isAddress) return String(value);
  if (value !== undefined) return JSON.stringify(value);
  return total === undefined ? '' : `size=${total}`;
}

/** A tree as indented lines. */
function asText(value: Value, indent = ''): string {
  const { name, type, display, children, truncated, warning } = value;
  const shown = inOneLine(value);
  const line = `${indent}${name}${type ? `: ${type}` : ''}${shown && ` = ${shown}`}${truncated && !display ? ' …' : ''}${warning ? ` (${warning})` : ''}`;
  return [line, ...(children ?? []).map((child) => asText(child, `${indent}  `))].join('\n');
}

/** With `text`, the tree is given as lines, and the value keeps only its top. */
function formatted(value: Value | undefined, how: 'text' | 'json' | undefined, whole: boolean): { value?: Value; text?: string } {
  const fitted = value && (whole ? value : fitValue(value));
  if (!fitted || how !== 'text') return { value: fitted };
  const { name, type, total, truncated, unavailable, children } = fitted;
  const isShort = !children?.length && String(fitted.value).length <= LONGEST_SCALAR;
  return { value: { name, type, value: isShort ? fitted.value : undefined, total, truncated, unavailable }, text: asText(fitted) };
}

export const inspectTools = [
  tool({
    name: 'read_memory',
    description: 'Read up to 64 KiB as hex. Unreadable bytes are ?? and are listed.',
    effect: 'read',
    input: { address: s.address, size: s.numeric(65_536), ...s.where },
    output: { address: z.string(), hex: z.string(), unreadable: s.items().optional() },
    run: ({ address, size, thread, frame }, context) =>
      context.handle().call('read_memory', { address, size, thread, frame }, context.task),
  }),
  tool({
    name: 'disassemble',
    description: "Disassemble at an address, by default the frame's.",
    effect: 'read',
    input: { address: s.address.optional(), count: s.count(2000), ...s.where },
    output: { instructions: s.items({ address: z.string(), text: z.string().optional() }) },
    run: async ({ address, count, thread, frame }, context) => {
      const { instructions: all } = await context
        .handle()
        .call('disassemble', { address, count: (count ?? 20) + 1, thread, frame }, context.task);
      // A file and a line are given where they change.
      const brief = all.map(({ file, line, ...rest }, index) => ({
        ...rest,
        file: file === all[index - 1]?.file ? undefined : file,
        line: line === all[index - 1]?.line ? undefined : line,
      }));
      const shown = count ?? largestThatFits(brief.length - 1, (length) => brief.slice(0, length));
      return { instructions: brief.slice(0, shown), next_address: all[shown]?.address };
    },
  }),
  tool({
    name: 'dx',
    description:
      "Evaluate a data model expression, as WinDbg's dx does, with LINQ over @$curprocess and the like. With `records`, a collection comes as typed pages.",
    effect: 'command',
    input: { expression: s.text, records: s.flag, ...s.paging, ...s.where },
    output: { output: z.string().optional(), records: s.items().optional(), ...s.page },
    run: (args, context) => {
      const { expression, records, thread, frame } = args;
      if (records)
        return paged(
          context,
          args,
          'records',
          async (page, _, handle) => ({
            ...(await handle().call('trace_query', { ...page, query: { kind: 'collection', expression } }, context.task)),
            more: false,
          }),
          25,
        );
      if (
        /[\r\n]/.test(expression) ||
        /;/.test(expression.replace(/"(?:\\.|[^"\\])*"/g, '')) ||
        splitCommands(`dx ${expression}`).length > 1
      )
        throw badOperand(expression);
      return runCommand(context, `dx ${expression}`, { thread, frame });
    },
  }),
  tool({
    name: 'evaluate',
    description:
      'Evaluate a C++ expression, read-only. Containers and strings read as in source: v[i], m["key"], v.size(). Specifiers: `,x` `,10` `,su`.',
    effect: 'evaluate',
    input: { expression: s.text, format, depth, ...s.where },
    output: { value: z.looseObject(s.value), text: z.string().optional() },
    run: async ({ expression, format, depth, thread, frame }, context) => {
      const { value } = await context
        .handle()
        .call('evaluate', { expression, depth, thread, frame, effects: effectsFor(context.actor) }, context.task);
      return formatted(value, format, depth !== undefined);
    },
  }),
  tool({
    name: 'enumerate',
    description: "Page through any container's elements.",
    effect: 'evaluate',
    input: { container_expr: s.text, start: s.id.optional(), format, depth, ...s.paging, ...s.where },
    output: { items: s.items(s.value), ...s.page },
    run: (args, context) =>
      paged(
        context,
        args,
        'items',
        ({ start, limit }, { container_expr: expression, start: first = 0, format, depth, thread, frame }, handle) =>
          handle().call(
            'enumerate',
            {
              expression,
              start: first + start,
              limit,
              depth: format === 'text' ? 0 : depth,
              thread,
              frame,
              effects: effectsFor(context.actor),
            },
            context.task,
          ),
      ),
  }),
  tool({
    name: 'map_get',
    description: 'Look a key up in a standard map or set: a number, "text", an enumerator, or Key{1, 2}.',
    effect: 'evaluate',
    input: { map_expr: s.text, key_expr: z.union([s.text, z.number()]).transform(String), format, depth, ...s.where },
    output: { found: z.boolean(), value: z.looseObject(s.value).optional() },
    run: async ({ map_expr: map, key_expr: key, format, depth, thread, frame }, context) => {
      const result = await context
        .handle()
        .call('map_get', { map, key, depth, thread, frame, effects: effectsFor(context.actor) }, context.task);
      return { ...result, ...formatted(result.value, format, depth !== undefined) };
    },
  }),
  tool({
    name: 'lookup_symbol',
    description: 'Find symbols by name (`mod!parse*`), or the symbol at an address.',
    effect: 'read',
    input: { symbol: s.text.optional(), address: s.address.optional(), ...s.paging, ...s.where },
    output: { symbols: s.items({ name: z.string(), address: z.string() }), ...s.page },
    run: (args, context) =>
      paged(
        context,
        args,
        'symbols',
        (page, { symbol, address, thread, frame }, handle) =>
          handle().call('lookup_symbol', { ...page, symbol, address, thread, frame }, context.task),
        50,
      ),
  }),
  tool({
    name: 'type_layout',
    description: "A type's fields, offsets, bases and padding; wildcards list types. With `pdb_path` it needs no session.",
    effect: 'read',
    input: { type_name: s.text, pdb_path: s.text.optional(), ...s.paging, ...s.session },
    output: {
      size: z.number().optional(),
      fields: s.items({ name: z.string(), type: z.string(), offset: z.number() }).optional(),
      types: z.array(z.string()).optional(),
      ...s.page,
    },
    run: (args, context) =>
      paged(
        context,
        args,
        ['fields', 'types', 'values'],
        (page, { type_name: name, pdb_path: pdb }, handle) =>
          pdb
            ? layoutFromPdb(context.registry, context.actor, pdb, { ...page, name }, context.task)
            : handle().call('type_layout', { ...page, name }, context.task),
        200,
      ),
  }),
  tool({
    name: 'source',
    description: 'The source lines around a frame.',
    effect: 'read',
    input: { ...s.where, context: s.id.max(500).optional() },
    output: { file: z.string(), line: z.number(), lines: s.items({ line: z.number(), text: z.string() }) },
    run: async ({ thread, frame, context: around }, context) => {
      const handle = context.handle();
      const origin = await handle.call('source_origin', { thread, frame }, context.task);
      const found = await readSource(handle, origin);
      const mismatch = found.matches === false ? 'This file differs from the one that was compiled, so lines may be off.' : undefined;
      const make = (count: number): object => {
        const { warning, ...shown } = excerpt(found, origin.line!, count, AGENT_WORDING);
        return { function: origin.function, ...shown, warning: [mismatch, warning].filter(Boolean).join(' ') || undefined };
      };
      return make(around ?? largestThatFits(10, make, 0));
    },
  }),
];
