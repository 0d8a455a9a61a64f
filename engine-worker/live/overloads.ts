// Chooses the function that a call in an expression means, as C++ would. Where the PDB cannot tell, it refuses: a wrong call does harm.
import { friendlyName } from '../../analysis/expression/type-names';
import { debugInfoAt, functionAt } from '../target/reader';
import { matchingSymbols, splitSymbol } from '../target/symbol-search';
import type { Target } from '../target/target';
import { addressOf, refuse, scalar } from '../values/arithmetic';
import { derivesFrom, type CType } from '../values/ctype';
import type { Datum } from '../values/datum';
import { mostDerived } from '../values/dynamic-type';
import { functionTypeAt, type FunctionType } from '../values/function-type';

export interface Callable extends FunctionType {
  address: bigint;
  /** What it gets as `this`. */
  self?: bigint;
}

/** How well an argument fits, best first. `same` is another name for the type, and `forced` what C++ would want a cast for. */
const Fit = { exact: 0, same: 1, promoted: 2, converted: 3, forced: 4, none: Infinity };

/** The PDB's types have lost their `const`. */
export function isSameType(a: CType, b: CType): boolean {
  if (a.kind !== b.kind || a.size !== b.size) return false;
  if (a.kind === 'struct' || a.kind === 'enum') return a.name === b.name;
  if (a.kind === 'pointer' || a.kind === 'array') return isSameType(a.inner!, b.inner!);
  return a.kind === 'float' || Boolean(a.signed) === Boolean(b.signed);
}

function pointerFit(given: CType, wanted: CType): number {
  if (given.kind !== 'pointer') return given.kind === 'int' ? Fit.forced : Fit.none;
  const from = given.inner!;
  const to = wanted.inner!;
  if (from.kind === 'struct' && to.kind === 'struct') return derivesFrom(from, to) ? Fit.promoted : Fit.none;
  return to.kind === 'void' ? Fit.converted : Fit.forced;
}

function numberFit(given: CType, wanted: CType): number {
  if (given.kind === 'pointer' && wanted.kind === 'bool') return Fit.converted;
  if (given.kind === 'pointer') return wanted.kind === 'int' && wanted.size === given.size ? Fit.forced : Fit.none;
  if (wanted.kind === 'enum') return given.kind === 'int' ? Fit.forced : Fit.none;
  const promotesToInt = given.kind === 'enum' || (given.kind !== 'float' && given.size < 4);
  const isPromotion = given.kind === 'float' ? wanted.name === 'double' : promotesToInt && wanted.name === 'int';
  return isPromotion ? Fit.promoted : Fit.converted;
}

function fitOf(argument: Datum, parameter: CType): number {
  const wanted = parameter.reference ? parameter.inner! : parameter;
  if (argument.storage.text !== undefined) {
    // A literal has lost its `L`, so it fits narrow and wide text alike.
    if (wanted.kind !== 'pointer' || parameter.reference) return Fit.none;
    if (wanted.inner!.kind === 'char') return Fit.exact;
    return wanted.inner!.size <= 2 && wanted.inner!.kind !== 'struct' ? Fit.forced : Fit.none;
  }
  if (wanted.kind === 'array') return isSameType(argument.type, wanted) ? Fit.exact : Fit.none;
  if (wanted.kind === 'struct' || argument.type.kind === 'struct') {
    if (argument.type.name === wanted.name) return Fit.exact;
    return derivesFrom(argument.type, wanted) ? Fit.converted : Fit.none;
  }
  const given = scalar(argument).type;
  if (isSameType(given, wanted)) return given.name === wanted.name ? Fit.exact : Fit.same;
  return wanted.kind === 'pointer' ? pointerFit(given, wanted) : numberFit(given, wanted);
}

const ownName = (name: string): string => name.replace(/^.*::/, '');

function functionsNamed(target: Target, qualified: string): Callable[] {
  const { modules, name } = splitSymbol(target, qualified);
  for (const module of modules) {
    // The name also matches the places where it was inlined.
    const starts = matchingSymbols(target, module, name)
      // The engine's search ignores case, so the method `m` would find the constructor `M`.
      .filter((symbol) => ownName(symbol.name) === ownName(name))
      .filter(({ address }) => functionAt(target, address)?.start === address);
    const found = starts.flatMap(({ address }) => {
      const type = functionTypeAt(target, address);
      return type ? [{ address, ...type }] : [];
    });
    if (found.length > 0) return found;
  }
  return [];
}

/** Those of the nearest class that has one with this many parameters, and that class's part of the object. */
function methodsNamed(object: Datum, name: string, count: number): { methods: Callable[]; object: Datum } | undefined {
  const methods = functionsNamed(object.target, `${object.type.name}::${name}`).filter(({ parameters }) => parameters.length === count);
  if (methods.length > 0) return { methods, object };
  for (const member of object.type.members ?? []) {
    const inherited = member.base ? methodsNamed(object.of(member), name, count) : undefined;
    if (inherited) return inherited;
  }
  return undefined;
}

/** False only where the PDB says so. */
function mayBeVirtual(target: Target, { address }: Callable, name: string): boolean {
  const self = debugInfoAt(target, address)
    ?.routineAt(address)
    ?.variables.find((variable) => variable.name === 'this')?.type;
  const owner = self?.kind === 'pointer' ? self.target : undefined;
  return owner?.kind !== 'record' || owner.size === 0 || owner.virtualNames.includes(name);
}

/** Only a virtual method, or one that the declared class lacks, is looked for in the real class. */
function methodsFor(object: Datum, name: string, count: number): ReturnType<typeof methodsNamed> {
  const declared = methodsNamed(object, name, count);
  return declared && !mayBeVirtual(object.target, declared.methods[0]!, name) ? declared : methodsNamed(mostDerived(object), name, count);
}

const listOf = (types: CType[]): string => `(${types.map(({ name }) => friendlyName(name)).join(', ')})`;

function bestOf(candidates: Callable[], name: string, args: Datum[]): Callable {
  const rated = candidates.map((callable) => ({ callable, fits: args.map((arg, index) => fitOf(arg, callable.parameters[index]!)) }));
  const viable = rated.filter(({ fits }) => !fits.includes(Fit.none));
  const best = viable.filter(({ fits }) => viable.every((other) => fits.every((fit, index) => fit <= other.fits[index]!)));
  // A method and its `const` twin have the same parameters.
  const signaturesOf = (some: typeof rated): string[] => [...new Set(some.map(({ callable }) => listOf(callable.parameters)))];
  if (signaturesOf(best).length === 1) return best[0]!.callable;
  const given = listOf(args.map(({ type }) => type));
  if (viable.length === 0) refuse(`${name} takes ${signaturesOf(rated).join(' or ')}, and not ${given}`);
  return refuse(`${given} fits more than one ${name}: ${signaturesOf(viable).join(', ')}; a cast picks one`);
}

export function findCallable(target: Target, name: string, self: Datum | undefined, args: Datum[]): Callable {
  const { methods, object } = (self && methodsFor(self, name, args.length)) ?? {};
  const candidates = self ? methods : functionsNamed(target, name).filter(({ parameters }) => parameters.length === args.length);
  if (!candidates?.length) {
    const count = args.length === 1 ? '1 argument' : `${args.length} arguments`;
    refuse(`there is no code for ${name} with ${count}; check its name and parameters, or else it may have been inlined`);
  }
  const callable = bestOf(candidates, name, args);
  const thisOffset = debugInfoAt(target, callable.address)?.routineAt(callable.address)?.thisOffset();
  if (thisOffset === undefined) return callable;
  if (!object) refuse(`${name} is a method, and needs an object before it`);
  return { ...callable, self: addressOf(object).integer + BigInt(thisOffset) };
}
