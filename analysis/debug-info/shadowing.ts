// Orders the variables that share a name at one address, by pairing what the engine found with the PDB's declarations.
import { covers, type Home, type Variable } from './model';

/** Where the engine found a variable. */
export interface Namesake {
  address?: bigint;
  register?: { name: string };
}

export type Declaration = Pick<Variable, 'block' | 'homes'>;

/** The same for a register and its parts: `si` for rsi, esi and sil, and `r8` for r8d. */
const familyOf = (register: string): string =>
  register.replace(/^[re](?=[a-z]{2})|(?<=\d)[dwb]$|(?<=[ip])l$/, '').replace(/^([a-d])[lh]$/, '$1x');

const homeAt = ({ homes }: Declaration, site: bigint): Home | undefined => homes.find(({ ranges }) => covers(ranges, site));

/** `undefined` unless the pairs are certain. */
function pairUp<T extends Namesake>(found: T[], declared: Declaration[], site: bigint): Map<T, Declaration> | undefined {
  const pairs = new Map<T, Declaration>();

  // Those on the stack lie in the order of their offsets, wherever the frame is.
  const onStack = found.filter(({ address }) => address !== undefined).sort((a, b) => Number(a.address! - b.address!));
  const offsetOf = (declaration: Declaration): number | undefined => homeAt(declaration, site)?.offset;
  const withOffsets = declared.filter((each) => offsetOf(each) !== undefined).sort((a, b) => offsetOf(a)! - offsetOf(b)!);
  const bases = new Set(withOffsets.map((each) => homeAt(each, site)!.register));
  if (onStack.length !== withOffsets.length || bases.size > 1) return undefined;
  onStack.forEach((variable, index) => pairs.set(variable, withOffsets[index]!));

  const unpaired = (): Declaration[] => declared.filter((each) => ![...pairs.values()].includes(each));
  for (const variable of found) {
    const family = variable.register && familyOf(variable.register.name);
    const declaration = family && unpaired().find((each) => familyOf(homeAt(each, site)?.register ?? '') === family);
    if (declaration) pairs.set(variable, declaration);
  }

  // Those without a place, dead or constant, all look alike, so any pairing will do.
  const rest = found.filter((variable) => !pairs.has(variable));
  const restDeclared = unpaired();
  const isCertain = rest.every(({ register }) => !register) || restDeclared.length === 1;
  if (!isCertain || rest.length > restDeclared.length) return undefined;
  rest.forEach((variable, index) => pairs.set(variable, restDeclared[index]!));
  return pairs;
}

/** Its first home is further on in the code, as is that of a later loop's counter. */
function isYetToCome({ homes }: Declaration, site: bigint): boolean {
  return homes.length > 0 && homes.every(({ ranges }) => ranges.every(({ start }) => start > site));
}

/**
 * `found`, with the one that the name means at `site` first. `declarations` are in the PDB's order.
 * clang moves the variables of a block whose code is in pieces into the enclosing one, after that one's own. So within a block,
 * the later declaration is the inner one.
 */
export function innermostFirst<T extends Namesake>(found: T[], declarations: Declaration[], site: bigint): T[] | undefined {
  const declared = declarations.filter(({ block }) => covers(block.ranges, site));
  const pairs = pairUp(found, declared, site);
  if (!pairs) return undefined;
  const compare = (a: Declaration, b: Declaration): number =>
    b.block.depth - a.block.depth ||
    Number(isYetToCome(a, site)) - Number(isYetToCome(b, site)) ||
    declared.indexOf(b) - declared.indexOf(a);
  return found.toSorted((a, b) => compare(pairs.get(a)!, pairs.get(b)!));
}
