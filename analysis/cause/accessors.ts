// Unoptimised code calls a function for `p->` of a smart pointer, for `*it` and for `v[i]`. The source shows no call there.
import type { Type } from '../debug-info/model';
import type { Activation } from './activation';
import { methodArgument, passedAs } from './call-stack';
import { registerAt, type Use } from './definitions';
import type { Instruction } from './instruction';
import { tight } from './member-path';
import type { Name, Naming } from './naming';

const POINTER_ACCESSORS = /^(std|ATL|Microsoft::WRL)::.*_?[pP]tr(_access|Base|_base)?<.*>::(operator->|operator\*|get|Get)(<.*>)?$/;
const ITERATOR_ACCESSORS = /^(__gnu_cxx|std)::(__\w+::)?\w*_iter(ator)?<.*>::operator(->|\*)$/;
const ELEMENT_ACCESSORS = /^std::(__\w+::)?(vector|array|span|deque|basic_string)<.*>::(operator\[\]|at)$/;
const MAP_ACCESSORS = /^std::(__\w+::)?(unordered_)?map<.*>::(operator\[\]|at)$/;
const END_ACCESSORS = /^std::(__\w+::)?(vector|array|span|deque|list|queue|stack|priority_queue)<.*>::(?<method>front|back|top)$/;
const ACCESSORS = [POINTER_ACCESSORS, ITERATOR_ACCESSORS, ELEMENT_ACCESSORS, MAP_ACCESSORS, END_ACCESSORS];
const LIBRARY_CLASSES = /^(std|__gnu_cxx|ATL|Microsoft)::/;
/** Only a damaged PDB nests first members this deeply. */
const DEEPEST_MEMBER = 8;

/** An object's first member has the object's address. */
function libraryObjectIn(object: Name): string | undefined {
  let { text } = object;
  let type: Type = object.type;
  for (let depth = 0; type.kind === 'record' && !LIBRARY_CLASSES.test(type.name); depth++) {
    const first = type.members.find((member) => member.offset === 0 && member.type.size > 1);
    if (!first || depth === DEEPEST_MEMBER) return undefined;
    if (first.name) text = text.startsWith('*') ? `${text.slice(1)}->${first.name}` : `${text}.${first.name}`;
    type = first.type;
  }
  return text;
}

function indexText(namer: Naming, { flow }: Activation, index: Use | undefined): string {
  const made = index && flow.madeBy(index);
  return (index && namer.name(index)?.text) ?? (made?.kind === 'constant' ? String(made.value) : '...');
}

/** A key is passed by its address. One that was made for the call, as from a literal, has no name. */
function keyText(namer: Naming, key: Use | undefined): string {
  return (key && namer.objectAt(key.at, namer.expand([{ use: key, scale: 1n }]))?.text) ?? '...';
}

/** The name of what the call returns, if it is to one of these. */
export function accessorResult(namer: Naming, activation: Activation, call: Instruction): Name | undefined {
  const { code, pointerSize } = activation;
  const { name = '', routine } = code.callees.of(call);
  const type = routine?.body.returns;
  if (type?.kind !== 'pointer' || !ACCESSORS.some((pattern) => pattern.test(name))) return undefined;
  const object = namer.objectAt(call, namer.expand([{ use: registerAt(call, 'rcx', pointerSize), scale: 1n }]));
  const text = object?.type.kind === 'record' ? libraryObjectIn(object) : undefined;
  if (!object || text === undefined) return undefined;

  const container = tight(text);
  const part = { ...object, kind: object.kind === 'variable' ? 'member' : object.kind, type };
  const index = passedAs(activation, methodArgument(code.arch, 1), call);
  if (ELEMENT_ACCESSORS.test(name))
    return { ...part, text: `${container}[${indexText(namer, activation, index)}]`, element: { container, index } };
  if (MAP_ACCESSORS.test(name)) return { ...part, text: `${container}[${keyText(namer, index)}]` };
  const method = END_ACCESSORS.exec(name)?.groups?.method;
  if (method) return { ...part, text: `${container}.${method}()` };
  return { ...(text === object.text ? object : part), text, type: { ...type, isReference: false } };
}
