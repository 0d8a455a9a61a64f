// What a value looks like at one level: its own text or number, and what lies under it.
import type { Format } from '../../analysis/expression/parse';
import { hex } from '../../common/hex';
import { viewOf } from './containers';
import type { Child, View } from './containers/view';
import { DEEPEST_BASE, type CType, type Member } from './ctype';
import { asUnavailable, Datum, Unavailable } from './datum';
import { mostDerived } from './dynamic-type';
import type { Arena } from './model';
import { hasNatvis } from './natvis';
import { readText, showScalar, showText, type Shown } from './scalars';

export interface Shape {
  /** Of a scalar, a pointer or a text. */
  shown?: Shown;
  /** A visualizer's line, or a remark such as a use count. */
  summary?: string;
  named: Child[];
  /** A container, and the value that it belongs to. */
  elements?: { view: View; owner: Datum };
  /** The class of what a pointer points to, where that is not the declared one. */
  dynamicType?: CType;
  /** What lies under it was reached through a pointer. */
  indirect?: boolean;
  /** A visualizer stands between the value and its fields. */
  visualized?: boolean;
  warning?: string;
}

export interface ShapeOptions {
  format: Format;
  arena: Arena;
  /** In characters. */
  textLimit: number;
}

const isTablePointer = (name: string): boolean => /^(__vfptr|__vbptr|_vptr\W)/.test(name);

/** Whether a member's fields are listed as its owner's. */
function isFlattened(owner: CType, member: Member): boolean {
  if (!member.base) return !member.name;
  // A standard base, such as a container that a class extends, is only readable whole.
  return !member.name.startsWith('std::') || owner.name.startsWith('std::');
}

/** Its own fields, after those of its bases. A base that `staysWhole` is one field. Of two with one name, a base's is `Base::name`. */
export function fieldsOf(datum: Datum, staysWhole?: (base: Datum) => boolean, depth = 0): Child[] {
  if (datum.storage.parts) return datum.storage.parts;
  // A class lists the virtual bases of its bases as its own.
  const isListed = ({ name, address, virtual }: Member): boolean =>
    address === undefined && !isTablePointer(name) && !(virtual && depth > 0);
  const members = (datum.type.members ?? []).filter(isListed);
  const byMember = members.map((member): Child[] => {
    const field = orUnavailable(datum, member.type, () => datum.of(member));
    const isFlat = depth < DEEPEST_BASE && isFlattened(datum.type, member) && !(member.base && staysWhole?.(field));
    return isFlat ? fieldsOf(field, staysWhole, depth + 1) : [[member.name, field]];
  });
  const names = byMember.flat().map(([name]) => name);
  const isShared = (name: string): boolean => names.indexOf(name) !== names.lastIndexOf(name);
  return members.flatMap(({ base, name: owner }, index) =>
    byMember[index]!.map(([name, field]): Child => [base && isShared(name) ? `${owner}::${name}` : name, field]),
  );
}

/** A value that cannot be reached stands in the tree as one that cannot be read. */
export function orUnavailable(near: Datum, type: CType, get: () => Datum): Datum {
  try {
    return get();
  } catch (problem) {
    return new Datum(near.target, type, { problem: asUnavailable(problem) });
  }
}

/** A dump may hold only a part of an object, so it is missing only if none of its members starts in readable memory. */
function isWhollyMissing({ target, type, address }: Datum): boolean {
  if (address === undefined || type.kind !== 'struct' || type.size === 0) return false;
  const isMissingAt = (offset: number): boolean => !target.memory.exact(address + BigInt(offset), 1);
  return isMissingAt(0) && isMissingAt(type.size - 1) && (type.members ?? []).every(({ offset }) => isMissingAt(offset));
}

function pointerShape(datum: Datum, options: ShapeOptions): Shape {
  const shown = showScalar(datum, options.format);
  const { inner } = datum.type;
  if (datum.integer === 0n || !inner || inner.kind === 'void' || inner.kind === 'function') return { shown, named: [] };
  if (options.format.noAddress) shown.display = '';
  if (inner.kind !== 'struct') return { shown, named: [['*', datum.pointee]], indirect: true };
  const whole = mostDerived(datum.pointee);
  const dynamicType = whole.type.name === inner.name ? undefined : whole.type;
  try {
    const under = shapeOf(whole, options);
    // The members are shown right under the pointer, unless the object has a value of its own, as a string does.
    const contents: Shape = under.shown ? { named: [['*', whole]] } : under;
    return { ...contents, shown, dynamicType, indirect: true };
  } catch (problem) {
    return { shown, dynamicType, named: [['*', new Datum(datum.target, inner, { problem: asUnavailable(problem) })]], indirect: true };
  }
}

function textShape(datum: Datum, { format, textLimit }: ShapeOptions): Shape | undefined {
  const { type, target, storage } = datum;
  if (storage.text !== undefined) return { shown: showText({ text: storage.text, truncated: false }), named: [] };
  const isCString = (type.kind === 'pointer' || type.kind === 'array') && type.inner?.kind === 'char' && !format.radix && !format.raw;
  const charSize = format.text ?? (isCString ? type.inner!.size : undefined);
  if (!charSize || !['pointer', 'array', 'int'].includes(type.kind)) return undefined;
  const address = type.kind === 'array' ? datum.address : datum.integer;
  if (!address) return undefined;
  const length = type.kind === 'array' ? Math.floor(type.size / charSize) : undefined;
  const shown = showText(readText(target, { address, length, charSize }, textLimit, true), charSize, format);
  const hasAddress = type.kind === 'pointer' && !format.noAddress && !format.bare;
  return { shown: hasAddress ? { ...shown, display: `${hex(address)} ${shown.display}` } : shown, named: [] };
}

function wholeShape(object: Datum, options: ShapeOptions): Shape {
  const whole = mostDerived(object);
  return { ...shapeOf(whole, options), dynamicType: whole.type.name === object.type.name ? undefined : whole.type };
}

function viewShape(datum: Datum, view: View, options: ShapeOptions): Shape {
  const common = { visualized: datum.type.kind === 'struct', warning: view.warning };
  if (view.text) {
    const text = readText(datum.target, view.text, options.textLimit);
    return { ...common, shown: showText(text, view.text.charSize, options.format), named: [] };
  }
  if (view.shown) return { ...common, shown: view.shown, named: [] };
  if (view.empty) return { ...common, shown: { value: null, display: view.empty }, named: [] };
  if (view.same) {
    const inner = shapeOf(view.same, options);
    return {
      ...inner,
      dynamicType: view.heldType ?? inner.dynamicType,
      visualized: true,
      summary: inner.shown ? view.display || undefined : inner.summary,
    };
  }
  if (view.at || view.walk) return { ...common, summary: view.display, named: view.named ?? [], elements: { view, owner: datum } };
  return { ...common, summary: view.display, named: view.named ?? fieldsOf(datum) };
}

/** Throws `Unavailable` when the value itself cannot be read. */
export function shapeOf(datum: Datum, options: ShapeOptions): Shape {
  const { type, storage } = datum;
  if (storage.problem) throw storage.problem;
  if (type.reference) return wholeShape(datum.pointee, options);
  if (storage.isIndirect && type.kind === 'struct')
    return wholeShape(new Datum(datum.target, type, { ...storage, isIndirect: false }), options);
  const text = textShape(datum, options);
  if (text) return text;
  if (type.kind === 'pointer') return pointerShape(datum, options);
  if (type.kind === 'void' && !storage.object) return { shown: { value: null, display: 'void' }, named: [] };
  if (!['struct', 'array', 'void'].includes(type.kind)) return { shown: showScalar(datum, options.format), named: [] };
  if (storage.parts) return { named: storage.parts };
  if (isWhollyMissing(datum)) throw new Unavailable('memory-missing', `the memory at ${hex(datum.address!)} cannot be read`);
  const view = options.format.raw && type.kind === 'struct' ? undefined : viewOf(datum, options.arena, options.format.view);
  if (view) return viewShape(datum, view, options);
  // The engine does not apply a base's visualizer to a derived class.
  const named = fieldsOf(datum, (base) => !options.format.raw && hasNatvis(base, options.arena));
  return { named, warning: type.size === 0 ? 'The PDB does not hold the definition of this type.' : undefined };
}
