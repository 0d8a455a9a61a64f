import { noSuchType } from '../../common/errors/target';
import { matchesWildcard } from '../../common/text';
import { attempt, query } from '../com/call';
import { link } from '../io/link';
import { splitSymbol } from '../target/symbol-search';
import { pageOf } from '../../common/page';
import type { Args, Field, TypeLayout } from '../../protocol';
import type { Target } from '../target/target';
import { each, SymbolKind } from './model';
import { exact } from './scalars';
import { typesOf, type CType } from './types';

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

function padding(type: CType): { offset: number; size: number }[] {
  const used = type
    .members!.filter(({ address, virtual }) => address === undefined && !virtual)
    .map(
      ({ offset, type: { size, members }, base }) => [offset, offset + (base && members?.length === 0 && size <= 1 ? 0 : size)] as const,
    );
  const gaps: { offset: number; size: number }[] = [];
  // What precedes the first member is the pointer to the virtual table, and virtual bases follow the last.
  let end = Math.min(type.size, ...used.map(([start]) => start));
  const last = type.members!.some(({ virtual }) => virtual) ? [] : [[type.size, type.size] as const];
  for (const [start, stop] of [...used.toSorted(([a], [b]) => a - b), ...last]) {
    if (start > end) gaps.push({ offset: end, size: start - end });
    end = Math.max(end, stop);
  }
  return gaps;
}

export function typeLayout(target: Target, args: Args<'type_layout'>): TypeLayout {
  // A star may also belong to a template argument.
  const type = /^[^<]*[*?]|[*?][^>]*$/.test(args.name) ? undefined : typesOf(target).find(args.name);
  if (!type && /[*?]/.test(args.name)) {
    const types = listTypes(target, args.name);
    return { types: pageOf(types, args), total: types.length };
  }
  if (!type) throw noSuchType(args.name);
  const { name, size, kind } = type;
  if (kind === 'enum')
    return {
      name,
      kind,
      size,
      values: pageOf([...type.enumerators!], args).map(([label, value]) => ({ name: label, value: exact(value) })),
      total: type.enumerators!.size,
    };
  if (kind !== 'struct') return { name, kind, size, fields: [], total: 0 };
  const members = type.members!.filter(({ address }) => address === undefined);
  const fields = members
    .filter(({ base }) => !base)
    .map(({ name, type, offset, bits }): Field => ({
      name,
      type: type.name,
      offset,
      size: type.size,
      bit_offset: bits?.offset,
      bit_length: bits?.length,
    }));
  const bases = members
    .filter(({ base }) => base)
    .map(({ type, offset, virtual }) => ({ type: type.name, size: type.size, ...(virtual ? { virtual: true } : { offset }) }));
  using newer = type.host && attempt(() => query(type.host!, 'IDebugHostType4'));
  return {
    name,
    kind: UDT_KINDS[attempt(() => newer?.GetUDTKind()) ?? 0],
    size,
    fields: pageOf(fields, args),
    bases,
    padding: padding(type),
    total: fields.length,
  };
}
