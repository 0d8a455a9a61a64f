// A type's size, fields and padding; or the names of the types that match a pattern.
import { noSuchType } from '../../common/errors/target';
import { matchesWildcard } from '../../common/text';
import { attempt, query } from '../com/call';
import { link } from '../io/link';
import { splitSymbol } from '../target/symbol-search';
import { pageOf } from '../../common/page';
import type { Args, Field, TypeLayout } from '../../protocol';
import type { Target } from '../target/target';
import type { CType, Member } from './ctype';
import { each, SymbolKind } from './model';
import { exact } from './scalars';
import { typesOf } from './types';

/** dbgmodel.h's UDTKind. */
const UDT_KINDS = ['struct', 'class', 'union', 'interface'];

function listTypes(target: Target, pattern: string): string[] {
  const { modules, name } = splitSymbol(target, pattern);
  const names = new Set<string>();
  for (const module of modules.filter((candidate) => target.symbolFiles.load(candidate) === 'pdb')) {
    using host = typesOf(target).hostModule(module);
    using types = attempt(() => host?.EnumerateChildren(SymbolKind.type, null));
    for (using type of types ? each(() => types.GetNext()) : []) {
      link.checkCancelled();
      const found = attempt(() => type.GetName());
      if (found && matchesWildcard(name, found)) names.add(found);
    }
  }
  return [...names].sort();
}

/** An empty base takes no room. */
const bytesUsedBy = ({ type, base }: Member): number => (base && type.members?.length === 0 && type.size <= 1 ? 0 : type.size);

function padding(size: number, members: Member[]): { offset: number; size: number }[] {
  const placed = members.filter(({ virtual }) => !virtual).toSorted((a, b) => a.offset - b.offset);
  const gaps: { offset: number; size: number }[] = [];
  // What precedes the first member is the pointer to the virtual table.
  let end = Math.min(size, placed[0]?.offset ?? size);
  for (const member of placed) {
    if (member.offset > end) gaps.push({ offset: end, size: member.offset - end });
    end = Math.max(end, member.offset + bytesUsedBy(member));
  }
  // Virtual bases follow the last member.
  const hasVirtualBases = placed.length < members.length;
  if (size > end && !hasVirtualBases) gaps.push({ offset: end, size: size - end });
  return gaps;
}

function fieldOf({ name, type, offset, bits }: Member): Field {
  return { name, type: type.name, offset, size: type.size, bit_offset: bits?.offset, bit_length: bits?.length };
}

function structLayout(type: CType, args: Args<'type_layout'>): TypeLayout {
  const { name, size, host } = type;
  const members = type.members!.filter(({ address }) => address === undefined);
  const fields = members.filter(({ base }) => !base).map(fieldOf);
  const bases = members
    .filter(({ base }) => base)
    .map(({ type, offset, virtual }) => ({ type: type.name, size: type.size, ...(virtual ? { virtual: true } : { offset }) }));
  using withKind = host && attempt(() => query(host, 'IDebugHostType4'));
  const kind = UDT_KINDS[attempt(() => withKind?.GetUDTKind()) ?? 0];
  return { name, kind, size, fields: pageOf(fields, args), bases, padding: padding(size, members), total: fields.length };
}

function enumLayout({ name, kind, size, enumerators }: CType, args: Args<'type_layout'>): TypeLayout {
  const values = [...enumerators!].map(([label, value]) => ({ name: label, value: exact(value) }));
  return { name, kind, size, values: pageOf(values, args), total: values.length };
}

export function typeLayout(target: Target, args: Args<'type_layout'>): TypeLayout {
  // Between angle brackets a star may be a pointer's, as in `Holder<int *>`, so such a name is tried as it stands.
  const isSurelyPattern = /^[^<]*[*?]|[*?][^>]*$/.test(args.name);
  const type = isSurelyPattern ? undefined : typesOf(target).find(args.name);
  if (type?.kind === 'struct') return structLayout(type, args);
  if (type?.kind === 'enum') return enumLayout(type, args);
  if (type) return { name: type.name, kind: type.kind, size: type.size, fields: [], total: 0 };
  if (!/[*?]/.test(args.name)) throw noSuchType(args.name);
  const types = listTypes(target, args.name);
  return { types: pageOf(types, args), total: types.length };
}
