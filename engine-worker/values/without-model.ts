// A debug server offers no data model, so its types and globals come from the engine's older calls.
// Those know no bit fields, and list a base's members as the class's own.
import { attempt } from '../com/call';
import type { IDebugSymbols5 } from '../com/interfaces.generated';
import type { CType, Member } from './ctype';

interface TypeFinder {
  find(name: string): CType | undefined;
  arrayOf(element: CType, count: number): CType;
}

/** Each field costs two trips to the server. The kernel's largest structures have a few hundred. */
const MOST_FIELDS = 2000;

function fieldNames(symbols: IDebugSymbols5, module: bigint, id: number): string[] {
  const names: string[] = [];
  while (names.length < MOST_FIELDS) {
    const name = attempt(() => symbols.GetFieldNameWide(module, id, names.length));
    if (!name) break;
    names.push(name);
  }
  return names;
}

export function typeByName(symbols: IDebugSymbols5, types: TypeFinder, module: bigint, name: string): CType | undefined {
  const id = attempt(() => symbols.GetTypeIdWide(module, name));
  if (id === undefined) return undefined;
  const size = attempt(() => symbols.GetTypeSize(module, id)) ?? 0;
  const fields = fieldNames(symbols, module, id);
  // These calls do not give a type's kind. Nearly every enum has a name for 0 or for 1.
  const hasNameFor = (value: bigint): boolean => Boolean(attempt(() => symbols.GetConstantNameWide(module, id, value)));
  if (size <= 8 && fields.length > 0 && (hasNameFor(0n) || hasNameFor(1n))) return { name, kind: 'int', size, signed: true };

  const memberNamed = (field: string): Member[] => {
    const place = attempt(() => symbols.GetFieldTypeAndOffsetWide(module, id, field));
    if (!place) return [];
    const [typeId, offset] = place;
    const type = typeById(symbols, types, module, typeId);
    return type ? [{ name: field, type, offset }] : [];
  };
  let members: Member[] | undefined;
  return {
    name,
    kind: 'struct',
    size,
    // Read late, because a member may point to this very type.
    get members(): Member[] {
      members ??= fields.flatMap(memberNamed);
      return members;
    },
  };
}

export function typeById(symbols: IDebugSymbols5, types: TypeFinder, module: bigint, id: number): CType | undefined {
  const name = attempt(() => symbols.GetTypeNameWide(module, id));
  if (!name) return undefined;
  // An array's name lacks its bound.
  const element = name.endsWith('[]') ? types.find(name.slice(0, -2)) : undefined;
  return element ? types.arrayOf(element, symbols.GetTypeSize(module, id) / element.size) : types.find(name);
}
