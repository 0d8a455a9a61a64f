// Which variable holds a value, by the homes that the PDB gives.
import { covers, VIRTUAL_FRAME, type Home, type Scope, type Type, type Variable } from '../debug-info/model';
import type { Activation } from './activation';
import { ARGUMENT_REGISTERS } from './call-stack';
import { registerAt, type Location, type Use } from './definitions';
import type { Instruction } from './instruction';
import { pathIn } from './member-path';
import { distanceFrom, ENTRY, type Slot } from './stack-layout';

/** A variable, or a member of one. */
export interface Holder {
  variable: Variable;
  /** Empty for the whole variable. */
  path: string;
  type: Type;
}

interface Resident {
  variable: Variable;
  home: Home;
}

function residentsAt({ code }: Activation, at: Instruction, scope: Scope): Resident[] {
  // Unoptimised code never shares a slot. clang's reads `this` back from it before its range begins.
  const isThere = ({ isParameter }: Variable, { ranges, offset }: Home): boolean =>
    covers(ranges, at.address) || (isParameter && offset !== undefined && !code.optimized);
  return code.routine.variables
    .filter((variable) => variable.scope === scope)
    .flatMap((variable) => variable.homes.filter((home) => isThere(variable, home)).map((home) => ({ variable, home })));
}

function holderOf({ variable, home }: Resident, offset: number | undefined, size: number): Holder[] {
  const total = offset === undefined ? -1 : offset + (home.piece ?? 0);
  // Nothing gives the size of a piece, so only its start counts.
  if (total < 0 || total >= variable.type.size || (home.piece !== undefined && offset !== 0)) return [];
  const path = pathIn(variable.type, { offset: total, subscripts: [], size: Math.min(size, variable.type.size) });
  return path ? [{ variable, path: path.text, type: path.type }] : [];
}

/** Optimised code reuses the slot of a parameter once it has the parameter in a register. */
function isTrusted({ code, flow }: Activation, { variable, home }: Resident, use: Use, slot: Slot): boolean {
  if (!home.wholeScope || !code.optimized) return true;
  const mayBeParameter = code.routine.optimized === undefined ? slot.base === ENTRY && slot.offset > 0 : variable.isParameter;
  return !mayBeParameter || flow.madeBy(use)?.kind === 'entry';
}

/** The variables whose home is the very location. */
function holdersAt(activation: Activation, use: Use, scope: Scope): Holder[] {
  const { location, at } = use;
  const residents = residentsAt(activation, at, scope);
  if (location.kind === 'memory') return [];
  if (location.kind === 'register') {
    const inRegister = residents.filter(({ home }) => home.register === location.name && home.offset === undefined && !home.wholeScope);
    return inRegister.flatMap((resident) => holderOf(resident, 0, activation.flow.width(use)));
  }
  const holders = residents.flatMap((resident) => {
    const start = activation.code.layout.slotOfHome(at, resident.home);
    if (!start || !isTrusted(activation, resident, use, start)) return [];
    return holderOf(resident, distanceFrom(start, location.slot), location.size).map((holder) => ({ ...holder, home: resident.home }));
  });
  // Variables with homes for the whole scope may share a slot, one after the other.
  const ranged = holders.filter(({ home }) => !home.wholeScope);
  return ranged.length || holders.length > 1 ? ranged : holders;
}

/** The parameter that arrives in a location. */
export function parameterAt(activation: Activation, location: Location): Holder | undefined {
  const { code, pointerSize } = activation;
  const { entry } = code.graph;
  if (!entry) return undefined;
  // An x64 caller leaves a slot for each argument in a register, and unoptimised code gives that as the parameter's home.
  const position = location.kind === 'register' && code.arch === 'x64' ? ARGUMENT_REGISTERS.x64.indexOf(location.name) : -1;
  const spare: Slot | undefined = position < 0 ? undefined : { base: ENTRY, offset: pointerSize * (position + 1) };
  const slot = location.kind === 'slot' ? location.slot : spare;
  const body = code.graph.instructions.find((instruction) => code.layout.pointedAtBy(instruction, 'rbp')) ?? entry;
  const variables = code.routine.variables.filter(
    ({ scope, isParameter }) => !scope.parent && (isParameter || code.routine.optimized === undefined),
  );
  const holders = variables.flatMap((variable) =>
    variable.homes.flatMap((home) => {
      if (home.offset !== undefined) {
        const start = slot && code.layout.slotOfHome(body, home);
        const isOnArrival = location.kind === 'slot' || home.wholeScope;
        return start && isOnArrival && start.offset > 0 ? holderOf({ variable, home }, distanceFrom(start, slot), location.size) : [];
      }
      const arrives = location.kind === 'register' && home.register === location.name && covers(home.ranges, entry.address);
      return arrives ? holderOf({ variable, home }, 0, location.size) : [];
    }),
  );
  return holders.every(({ variable }) => variable === holders[0]!.variable) ? holders[0] : undefined;
}

/** An optimiser may keep the variable in one place, and use a copy in another. */
function holdersOfCopies(activation: Activation, use: Use, scope: Scope): Holder[] {
  const { code, flow } = activation;
  const { at } = use;
  const size = flow.width(use);
  const identity = flow.identity(use);
  return residentsAt(activation, at, scope).flatMap(({ home }) => {
    const slot = code.layout.slotOfHome(at, home);
    if (home.wholeScope || (!slot && home.offset !== undefined)) return [];
    const other: Use = slot ? { location: { kind: 'slot', slot, size }, at } : registerAt(at, home.register, size);
    return flow.identity(other) === identity ? holdersAt(activation, other, scope) : [];
  });
}

const isTypedPointer = ({ type }: Holder): boolean => type.kind === 'pointer' && type.target.kind !== 'void';

/**
 * The variables of a scope that hold the value, with the one that the source most likely used first: the nearest copy.
 * Where several share a register, that is the one declared last, as `job` after `Job* job = (Job*)context`.
 */
export function holdersOf(activation: Activation, use: Use, scope: Scope): Holder[] {
  const { code, flow } = activation;
  const inOrder = (holders: Holder[]): Holder[] => holders.toReversed();
  const holders = flow.copies(use).flatMap((copy) => inOrder(holdersAt(activation, copy, scope)));
  // Unoptimised code too goes on with the register that brought it a structure's address.
  if (code.optimized || holders.length === 0) holders.push(...inOrder(holdersOfCopies(activation, use, scope)));
  const parameter = !scope.parent && flow.madeBy(use)?.kind === 'entry' ? parameterAt(activation, flow.source(use).location) : undefined;
  if (parameter) holders.push(parameter);
  return code.optimized ? [...holders.filter(isTypedPointer), ...holders.filter((holder) => !isTypedPointer(holder))] : holders;
}

/** The variable that lies over a slot, and the slot's offset in it. */
export function variableOver(
  activation: Activation,
  at: Instruction,
  slot: Slot,
  scope: Scope,
): { variable: Variable; offset: number } | undefined {
  const found = residentsAt(activation, at, scope).flatMap(({ variable, home }) => {
    const start = home.piece === undefined ? activation.code.layout.slotOfHome(at, home) : undefined;
    const offset = start && distanceFrom(start, slot);
    return offset !== undefined && offset >= 0 && offset < variable.type.size ? [{ variable, offset }] : [];
  });
  return found.length === 1 ? found[0] : undefined;
}

/** A large argument is passed by its address, and its home is then where a register points. `offset` is from `pointer`. */
export function variableBehind(activation: Activation, pointer: Use, scope: Scope): { variable: Variable; offset: number } | undefined {
  const { flow, pointerSize } = activation;
  const [only, other] = residentsAt(activation, pointer.at, scope).filter(
    ({ home: { register, offset, piece } }) =>
      offset !== undefined &&
      piece === undefined &&
      !['rsp', 'rbp', VIRTUAL_FRAME].includes(register) &&
      flow.identity(registerAt(pointer.at, register, pointerSize)) === flow.identity(pointer),
  );
  return only && !other ? { variable: only.variable, offset: only.home.offset! } : undefined;
}

/** The compiler's own variables of a range-based `for`: clang's `__begin1`, MSVC's `<begin>$L0`. */
export const isLoopVariable = ({ name }: Variable): boolean => /^(__(range|begin|end)\d+|<(range|begin|end)>\$L\d+)$/.test(name);

/** For such a loop's iterator: the address of what it goes over. */
export function rangeOf(activation: Activation, iterator: Variable, at: Instruction): Use | undefined {
  const size = activation.pointerSize;
  const name = iterator.name.replace('begin', 'range');
  const home = residentsAt(activation, at, iterator.scope).find(({ variable }) => variable.name === name)?.home;
  if (!home || name === iterator.name) return undefined;
  const slot = activation.code.layout.slotOfHome(at, home);
  if (slot) return { location: { kind: 'slot', slot, size }, at };
  return home.offset === undefined ? registerAt(at, home.register, size) : undefined;
}
