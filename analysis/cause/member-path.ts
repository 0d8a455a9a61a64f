// From a type and an offset to the members and subscripts that the source would write.
import { UNKNOWN_TYPE, type Member, type RecordType, type Type } from '../debug-info/model';

/** A part of an address that varies: `scale` bytes for each step of the index. `text` is absent where the index has no name. */
export interface Subscript {
  text?: string;
  scale: number;
}

export interface Access {
  offset: number;
  subscripts: Subscript[];
  /** Absent where only the address is taken. The outermost member that starts there is then meant. */
  size?: number;
}

/** `text` is what follows the object's own name: `.next`, `[i].name`. */
export interface Path {
  text: string;
  type: Type;
}

export const VIRTUAL_TABLE = '__vfptr';
/** Only a damaged PDB nests types this deeply. */
const DEEPEST_TYPE = 32;

/** The standard library's classes as their users know them: what stands for the pointer or the array inside. */
const WRAPPERS: [type: RegExp, member: RegExp, text: string][] = [
  [/^std::(__\w+::)?(unique_ptr|shared_ptr)</, /\.(_M_head_impl|_M_ptr|_Myval2|_Myptr|_Ptr|__ptr_|__value_)$/, ''],
  [/^std::(__\w+::)?(atomic|array)</, /\.(_M_p|_M_i|_Value|_M_elems|_Elems|__elems_)(\[.*)?$/, '$2'],
  [/^std::(__\w+::)?(vector|span|basic_string(_view)?)</, /\.(_M_start|_M_ptr|_M_p|_M_str|_Myfirst|_Mydata|_Ptr|__begin_)$/, '.data()'],
  [/^(__gnu_cxx::__normal_iterator|std::_Vector_(const_)?iterator)</, /\.(_M_current|_Ptr)$/, ''],
  [/^(ATL::CCom(QI)?Ptr|Microsoft::WRL::ComPtr)</, /\.(p|ptr_)$/, ''],
];

/** `*slot` needs brackets before `->`. */
export const tight = (text: string): string => (/^[*&]| [-+] (?![^[]*\])/.test(text) ? `(${text})` : text);

function asUsersKnowIt(record: RecordType, path: Path): Path {
  const [, member, text] = WRAPPERS.find(([type]) => type.test(record.name)) ?? [];
  const match = member?.exec(path.text);
  return match ? { ...path, text: match[0].replace(member!, text!) } : path;
}

/** `[i + 1]`, and what is left of the access inside that element. */
export function subscriptOf({ offset, subscripts, size }: Access, elementSize: number): { text: string; rest: Access } {
  const own = subscripts.filter(({ scale }) => scale % elementSize === 0);
  const constant = Math.floor(offset / elementSize);
  const rest = { offset: offset - constant * elementSize, subscripts: subscripts.filter((each) => !own.includes(each)), size };
  const [only] = own;
  if (!only) return { text: `[${constant}]`, rest };
  if (own.length > 1 || !only.text || only.scale !== elementSize) return { text: '[...]', rest };
  const added = constant > 0 ? ` + ${constant}` : ` - ${-constant}`;
  return { text: `[${only.text}${constant ? added : ''}]`, rest };
}

function virtualMethodsOf(record: RecordType, depth: number): Member[] {
  const first = record.members.find(({ name, offset, type }) => !name && offset === 0 && type.size > 1)?.type;
  return [...(first?.kind === 'record' && depth < DEEPEST_TYPE ? virtualMethodsOf(first, depth + 1) : []), ...record.virtualMethods];
}

/** The virtual table, as a structure of function pointers. */
function virtualTable(methods: Member[], size: number): Type {
  const members = methods.map((method): Member => ({
    name: method.name,
    offset: method.offset,
    get type(): Type {
      return { kind: 'pointer', size, isReference: false, target: method.type };
    },
  }));
  const target: Type = {
    kind: 'record',
    name: '',
    size: Math.max(...members.map(({ offset }) => offset)) + size,
    members,
    virtualMethods: [],
    virtualNames: [],
  };
  return { kind: 'pointer', size, isReference: false, target };
}

/** A structure may end in an array of no or one element, and be allocated with room for more. */
const isOpenEnded = (type: Type): boolean => type.kind === 'array' && type.size <= type.element.size;

function inRecord(record: RecordType, access: Access, depth: number): Path | undefined {
  const { offset, size, subscripts } = access;
  if (offset === 0 && size !== undefined && subscripts.length === 0) {
    const methods = virtualMethodsOf(record, depth);
    if (methods.length) return { text: `.${VIRTUAL_TABLE}`, type: virtualTable(methods, size) };
  }
  const isLast = (member: Member): boolean => member === record.members.at(-1);
  const holders = record.members.filter(
    (member) => member.offset <= offset && (offset < member.offset + member.type.size || (isLast(member) && isOpenEnded(member.type))),
  );
  const paths = holders.flatMap((member) => {
    const inner = pathIn(member.type, { ...access, offset: offset - member.offset }, depth + 1);
    return inner ? [{ text: `${member.name ? `.${member.name}` : ''}${inner.text}`, type: inner.type }] : [];
  });
  // The members of a union overlap. Code that follows a value as a pointer means a member that is one.
  const pointers = paths.filter(({ type }) => type.kind === 'pointer');
  const [path, other] = pointers.length ? pointers : paths;
  if (!other) return path && asUsersKnowIt(record, path);
  const isWholeUnion = record.members.every((member) => member.offset === 0);
  return isWholeUnion && depth > 0 ? { text: '', type: UNKNOWN_TYPE } : undefined;
}

/** Absent unless the access is exactly one member or element. */
export function pathIn(type: Type, access: Access, depth = 0): Path | undefined {
  const { offset, size, subscripts } = access;
  if (depth > DEEPEST_TYPE || offset < 0) return undefined;
  const isAtStart = offset === 0 && subscripts.length === 0;
  if (isAtStart && size === undefined) return { text: '', type };
  if (type.kind === 'record') return inRecord(type, access, depth);
  if (type.kind !== 'array') return isAtStart && size! <= type.size ? { text: '', type } : undefined;
  if (type.element.size === 0) return undefined;
  const { text, rest } = subscriptOf(access, type.element.size);
  const inner = pathIn(type.element, rest, depth + 1);
  return inner && { text: text + inner.text, type: inner.type };
}
