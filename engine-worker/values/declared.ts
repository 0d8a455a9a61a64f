// What the PDB says of a variable, where the engine does not pass that on.
import { covers, type Type, type Variable } from '../../analysis/debug-info/model';
import { CONTEXTS } from '../../analysis/stack/context';
import { attempt } from '../com/call';
import { debugInfoAt } from '../target/reader';
import type { Target } from '../target/target';
import { LONG_DOUBLE, type CType } from './ctype';
import { Datum } from './datum';
import { typesOf } from './types';

/** In the entered frame. */
export function variablesNamed(target: Target, name: string): Variable[] {
  const site = target.stacks.scope?.frame.site;
  const routine = site === undefined ? undefined : debugInfoAt(target, site)?.routineAt(site);
  return routine?.variables.filter((variable) => variable.name === name) ?? [];
}

/** For a reference the engine gives what it refers to, as if that were the variable. */
export function markedIfReference(local: Datum, name: string): Datum {
  const isReference = ({ type }: Variable): boolean => type.kind === 'pointer' && type.isReference;
  return local.type.kind === 'struct' && variablesNamed(local.target, name).some(isReference) ? local.asIndirect : local;
}

/** MinGW's `long double`, an array of them or a pointer to one. The engine gives such a variable no type and no place. */
function ofLongDoubles(target: Target, type: Type): CType | undefined {
  if (type.kind === 'scalar') return type.isLongDouble && LONG_DOUBLE;
  if (type.kind !== 'pointer' && type.kind !== 'array') return undefined;
  const inner = ofLongDoubles(target, type.kind === 'pointer' ? type.target : type.element);
  if (!inner) return undefined;
  return type.kind === 'pointer'
    ? typesOf(target).pointerTo(inner, type.isReference)
    : typesOf(target).arrayOf(inner, type.size / inner.size);
}

/** Only one that lies whole in the entered frame's memory. */
export function longDoubleLocal(target: Target, name: string): Datum | undefined {
  const [variable, namesake] = variablesNamed(target, name);
  const type = variable && !namesake ? ofLongDoubles(target, variable.type) : undefined;
  if (!variable || !type) return undefined;
  const { frame, registers } = target.stacks.scope!;
  const { arch, bytes } = frame.physical.context;
  const home = variable.homes.find(({ ranges, piece }) => covers(ranges, frame.site) && piece === undefined);
  const base = home && registers.has(home.register) ? CONTEXTS[arch].registers[home.register]?.read(bytes) : undefined;
  return base === undefined || home?.offset === undefined ? undefined : new Datum(target, type, { address: base + BigInt(home.offset) });
}

/** `name` is `module!name`. */
export function longDoubleGlobal(target: Target, name: string): Datum | undefined {
  const address = attempt(() => target.memory.fromEngine(target.engine.symbols.GetOffsetByNameWide(name)));
  const global = address === undefined ? undefined : debugInfoAt(target, address)?.globalAt(address);
  const type = global && global.address === address ? ofLongDoubles(target, global.type) : undefined;
  return type && new Datum(target, type, { address });
}
