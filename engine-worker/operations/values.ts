import { badExpression } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { callInTarget } from '../live/call';
import { noteVariable } from '../live/watched-values';
import type { Slot } from '../open/kinds';
import { loadBarePdb, openEngineImage } from '../open/pdb';
import type { Args, Effects, ValueOperations, ValueOptions, Where } from '../../protocol';
import type { Target } from '../target/target';
import { refuse } from '../values/arithmetic';
import { store } from '../values/assign';
import { withCaptures } from '../values/captures';
import { contentsOf } from '../values/contents';
import type { Datum } from '../values/datum';
import { Describer, nodeFor, type Node } from '../values/describe';
import { Evaluator } from '../values/evaluate';
import { typeLayout } from '../values/layout';
import { localsOf } from '../values/locals';
import { setVisualizers } from '../values/natvis-files';
import { returnedLocals } from '../values/returned';
import { referentOf } from '../values/rust/shape';
import { pageOf } from '../../common/page';
import { onTarget, type Handlers } from './handler';

interface Tools {
  target: Target;
  describer: Describer;
  evaluator: Evaluator;
}

/** A handler that reads values in the frame that its arguments name. */
function inFrame<A extends Where & ValueOptions & { effects?: Effects }, R>(
  handler: (tools: Tools, args: A) => R,
  fixed: ValueOptions = {},
): (args: A, slot: Slot) => R {
  return onTarget((target, given: A, runner) => {
    const args = { ...given, frame: given.frame ?? target.defaultFrame };
    const thread = target.threads.all.length ? target.threads.current.id : undefined;
    const enter = (): void => {
      target.threads.select(thread);
      target.stacks.enterIfAny(args.frame);
    };
    const call = (name: string, self: Datum | undefined, values: Datum[]): Datum => {
      target.beforeWrite?.('Calling a function');
      try {
        return callInTarget(runner, name, self, values);
      } finally {
        // The call may have ended its thread, or the process.
        if (!runner?.exited && target.threads.all.some(({ id }) => id === thread)) enter();
      }
    };
    enter();
    using describer = new Describer(target, { ...args, ...fixed });
    return handler({ target, describer, evaluator: new Evaluator(target, describer.arena, args.effects ?? 'none', call) }, args);
  });
}

function nodeOf({ evaluator }: Tools, expression: string): Node {
  const { datum, format } = evaluator.run(expression);
  return { name: expression, datum, format, expression: Object.keys(format).length ? undefined : expression };
}

/** A child of a variable that the editor holds, else what an expression denotes. */
function placeOf(tools: Tools, { ref, name }: Args<'locate'>): Node {
  if (!ref) return nodeOf(tools, name);
  const parent = nodeFor(tools.target, ref);
  const index = /^\[(\d+)\]$/.exec(name)?.[1];
  const find = (nodes: Node[]): Node | undefined => nodes.find((node) => node.name === name);
  return tools.evaluator.guarded(
    name,
    () =>
      (index && find(tools.describer.children(parent, 'indexed', Number(index), 1))) ||
      find(tools.describer.children(parent, undefined)) ||
      refuse('there is no such member'),
  );
}

export const valueHandlers: Handlers<ValueOperations> = {
  locals: inFrame(({ target, describer }, args) => {
    const locals = withCaptures(localsOf(target, ({ argument }) => !args.only || argument === (args.only === 'arguments')));
    const returned = args.frame || args.only === 'arguments' ? [] : returnedLocals(target);
    const nodes = [...returned, ...locals.map(({ name, datum }): Node => ({ name, datum, format: {}, expression: name }))];
    const variables = pageOf(nodes, args).map((node) => describer.value(node, args.depth ?? 1, args.editor ?? false));
    const lacksSymbols = locals.length === 0 && !target.isImage && !target.stacks.place(target.stacks.at(args.frame)).file;
    return {
      variables,
      total: nodes.length,
      note: lacksSymbols
        ? 'This frame has no private symbols. Pick a frame of your own code, or add its PDB to the symbol path.'
        : undefined,
    };
  }),

  evaluate: inFrame((tools, { expression, depth = 2 }) => ({
    value: tools.describer.value(nodeOf(tools, expression), depth),
    changed: tools.evaluator.changed || undefined,
  })),

  contents: inFrame((tools, { expression }) => contentsOf(tools.describer, nodeOf(tools, expression)), { editor: true }),

  enumerate: inFrame((tools, { expression, start = 0, limit = 100, depth = 2 }) => {
    const { target, describer, evaluator } = tools;
    const node = nodeOf(tools, expression);
    const shape = evaluator.guarded(expression, () =>
      describer.shape({ ...node, format: node.datum.type.kind === 'array' ? { radix: 10 } : {} }, 0),
    );
    if (!shape.elements)
      throw badExpression(
        expression,
        shape.warning ?? `${node.datum.type.name} is not a container; write \`pointer,COUNT\` for an array behind a pointer`,
      );
    const { view } = shape.elements;
    return target.memory.inPages(() => {
      const { nodes, more } = describer.elements(node, shape, start, limit);
      const items = nodes.map((item) => describer.value(item, depth, false));
      return { items, total: view.count ?? (more ? undefined : start + nodes.length), more, warning: view.warning };
    });
  }),

  map_get: inFrame((tools, { map, key, depth = 2 }) => {
    const { describer, evaluator } = tools;
    const node = nodeOf(tools, map);
    const view = evaluator.guarded(map, () => describer.shape(node, 0)).elements?.view;
    if (!view?.keyed) throw badExpression(map, view?.warning ?? `${node.datum.type.name} is not a standard map or set`);
    const datum = evaluator.guarded(key, (): Datum | undefined => evaluator.lookUp(view, evaluator.parse(key).expression));
    return {
      found: datum !== undefined,
      value: datum && describer.value({ name: `[${key}]`, datum, format: node.format }, depth),
      warning: view.warning,
    };
  }),

  children: onTarget((target, { ref, filter, start, limit, hex }) => {
    const node = nodeFor(target, ref);
    using describer = new Describer(target, { editor: true, hex });
    const evaluator = new Evaluator(target, describer.arena, 'none');
    return target.memory.inPages(() => {
      const children = evaluator.guarded(node.name, () => describer.children(node, filter, start, limit));
      return { variables: children.map((child) => describer.value(child, 0)) };
    });
  }),

  assign: inFrame(
    (tools, args) => {
      const { evaluator, describer } = tools;
      const node = placeOf(tools, args);
      const place = evaluator.guarded(args.name, () => referentOf(node.datum));
      // The editor offers the old value for editing, as in `65 'A'` or `Red (0)`.
      const text = args.value.replace(/^(-?\w+) '.*'$/, '$1').replace(/^(\w[\w| ]*?) \(-?\w+\)$/, '$1');
      const datum = evaluator.guarded(args.name, () => store(place, referentOf(evaluator.run(text, place.type).datum)));
      return { value: describer.value({ ...node, datum }, 0) };
    },
    { editor: true },
  ),

  locate: inFrame(
    (tools, args) => {
      const node = placeOf(tools, args);
      const datum = tools.evaluator.guarded(args.name, () => referentOf(node.datum));
      const { address, type } = datum;
      noteVariable(datum, node.expression ?? args.name);
      return address === undefined ? {} : { address: hex(address), size: type.size };
    },
    { editor: true },
  ),

  type_layout(args, slot) {
    if (!args.pdb) return onTarget(typeLayout)(args, slot);
    const target = (slot.target = openEngineImage(slot.engine));
    return typeLayout(target, { ...args, name: `${loadBarePdb(target, args.pdb)}!${args.name.replace(/^[^!<]*!/, '')}` });
  },

  set_visualizers: onTarget((target, args) => ({ problems: setVisualizers(target, args) })),
};
