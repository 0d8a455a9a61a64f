// Tells, without the engine, that a natvis file has nothing for a type.
import type { Element } from './document';

/** `vector` for `std::vector<int>`. An entry can match only a type that has its stem. */
const stemOf = (typeName: string): string => /[^\s!:]*$/.exec(typeName.split('<')[0]!.trim())![0];

function namesIn({ name, attributes, children }: Element): string[] {
  const own = (name === 'Type' || name === 'AlternativeType') && attributes.Name ? [attributes.Name] : [];
  return [...own, ...children.flatMap(namesIn)];
}

/** The test that is returned may say true wrongly, but never false. */
export function mayMatchIn(root: Element): (typeName: string) => boolean {
  const stems = new Set(namesIn(root).map(stemOf));
  const hasWildcard = [...stems].some((stem) => stem === '' || stem.includes('*'));
  return (typeName) => hasWildcard || stems.has(stemOf(typeName));
}
