// Whether a symbol is the function that a path means, as Rust writes it: `Cart::total`, `billing::pick`, `<Shape as Area>::area`.
import type { Routine, Type } from '../debug-info/model';
import { partsOf } from '../diagnosis/function-names';
import { splitTemplate } from '../expression/type-names';
import { shortName } from './names';

/** `<Shape as Area>::area` is `Shape::area`, and `Stack::<u8>::push` is `Stack<u8>::push`. `crate::` says nothing to a search. */
export const plainPath = (text: string): string =>
  text
    .replace(/^<(.+?) as .+>::/, '$1::')
    .replace(/::<(?!lambda|unnamed)/g, '<')
    .replace(/^crate::/, '');

/** With no type arguments. An enum's methods are under its name as the PDB spells it: `enum2$<shop::Shape>::scale`. */
function segmentsOf(symbol: string): string[] {
  const owner = /^enum2\$<.+>(?=::)/.exec(symbol)?.[0];
  return owner ? [...partsOf(splitTemplate(owner).args[0] ?? ''), ...partsOf(symbol).slice(1)] : partsOf(symbol);
}

function nameBehindPointers(type: Type): string {
  if (type.kind === 'pointer') return nameBehindPointers(type.target);
  return type.kind === 'record' ? type.name : '';
}

/** The type of `self`; for a function with none, such as `default`, the one that it returns. */
function selfType({ variables, body }: Routine): string {
  const self = variables.find(({ name, scope }) => name === 'self' && scope === body);
  return shortName(nameBehindPointers(self?.type ?? body.returns));
}

export function isFunctionAt(path: string, symbol: string, routine: () => Routine | undefined): boolean {
  const wanted = partsOf(path);
  const given = segmentsOf(symbol);
  const typeArguments = /<.+>/.exec(path)?.[0].replaceAll(' ', '');
  if (wanted.at(-1) !== given.at(-1) || (typeArguments && !symbol.replaceAll(' ', '').includes(typeArguments))) return false;
  // The methods of `impl Trait for Type` are numbered, as in `shop::impl$3::area`, and name neither the trait nor the type.
  const found = wanted.length > 1 && given.at(-2)?.startsWith('impl$') ? routine() : undefined;
  if (found) return selfType(found) === wanted.at(-2);
  return given.slice(-wanted.length).join() === wanted.join();
}
