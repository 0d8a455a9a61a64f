// An enum with data is a union of `variant0`, `variant1`… and a `tag`. Each variant has constants that say which tags mean it.
// rustc describes this in compiler/rustc_codegen_llvm/src/debuginfo/metadata/enums/cpp_like.rs.
import { shortName } from '../../../analysis/rust/names';
import type { CType, Member } from '../ctype';
import { Unavailable, type Datum } from '../datum';
import { rustFields, type RustView } from './view';

interface Tag {
  value: bigint;
  bits: number;
}

function tagOf(datum: Datum): Tag | undefined {
  const tag = datum.member('tag');
  if (tag) return { value: BigInt.asUintN(tag.type.size * 8, tag.integer), bits: tag.type.size * 8 };
  const low = datum.member('tag128_lo');
  const high = datum.member('tag128_hi');
  return low && high && { value: (high.integer << 64n) | low.integer, bits: 128 };
}

function constant({ constants }: CType, name: 'EXACT' | 'BEGIN' | 'END', bits: number): bigint | undefined {
  const read = (key: string, width: number): bigint | undefined => {
    const value = constants?.get(key);
    return value === undefined ? undefined : BigInt.asUintN(width, value);
  };
  if (bits <= 64) return read(`DISCR_${name}`, bits);
  const low = read(`DISCR128_${name}_LO`, 64);
  const high = read(`DISCR128_${name}_HI`, 64);
  return low === undefined || high === undefined ? undefined : (high << 64n) | low;
}

/** Where the tag lies in a niche of one variant's data, that variant has a range of tags, which may wrap around. */
function isTagOf(variant: CType, { value, bits }: Tag): boolean | undefined {
  const exact = constant(variant, 'EXACT', bits);
  const begin = exact ?? constant(variant, 'BEGIN', bits);
  const end = exact ?? constant(variant, 'END', bits);
  if (begin === undefined || end === undefined) return undefined;
  return begin <= end ? value >= begin && value <= end : value >= begin || value <= end;
}

const variantsOf = (type: CType): Member[] => (type.members ?? []).filter(({ name }) => /^variant\d+$/.test(name));

/** Of an enum with or without data. */
export function variantNames(type: CType): string[] {
  if (type.kind === 'enum') return [...type.enumerators!.keys()];
  return variantsOf(type).flatMap((variant) =>
    variant.type.members!.filter(({ name }) => name === 'value').map((value) => shortName(value.type.name)),
  );
}

export function enumView(datum: Datum): RustView | undefined {
  const variants = variantsOf(datum.type);
  const tag = tagOf(datum);
  // An enum with one variant needs no tag.
  const active = tag ? variants.find(({ type }) => isTagOf(type, tag)) : variants[0];
  const value = active && datum.of(active).member('value');
  if (value) return { variant: shortName(value.type.name), named: rustFields(value) };
  if (!tag || variants.some(({ type }) => isTagOf(type, tag) === undefined)) return undefined;
  throw new Unavailable('error', `its tag ${tag.value} is no variant's: it is moved, corrupt or not set yet`);
}
