// The engine takes a dozen reads of the target to find a local, and a breakpoint's condition needs it at every hit.
// So once the engine and the PDB have agreed on where it is, it is read from there.
import { covers, type Home, type Variable } from '../../analysis/debug-info/model';
import { CONTEXTS, type Context } from '../../analysis/stack/context';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';
import type { CType } from './ctype';
import { Datum } from './datum';
import { variablesNamed } from './declared';
import { bindByEngine } from './engine-names';

interface KnownLocal {
  variable: Variable;
  home: Home;
  type: CType;
}

function readLocal(target: Target, context: Context, { variable, home, type }: KnownLocal): Datum | undefined {
  // Homes have the registers' 64-bit names.
  const field = CONTEXTS[context.arch].registers[context.arch === 'x86' ? home.register.replace(/^r/, 'e') : home.register];
  if (!field) return undefined;
  const value = field.read(context.bytes);
  const slot = home.offset === undefined ? undefined : value + BigInt(home.offset);
  // For a reference the engine may give what it refers to.
  if (variable.type.kind === 'pointer' && variable.type.isReference && !type.reference) {
    const address = slot === undefined ? value : target.memory.pointer(slot);
    return address ? new Datum(target, type, { address }) : undefined;
  }
  if (slot !== undefined) return new Datum(target, type, { address: slot });
  if (type.size > target.memory.pointerSize) return undefined;
  const bytes = Buffer.from(context.bytes.subarray(field.offset, field.offset + type.size));
  return new Datum(target, type, { bytes, variable: variable.name });
}

function isSame(ours: Datum | undefined, engines: Datum): boolean {
  if (ours?.address !== undefined) return ours.address === engines.address;
  return ours !== undefined && engines.storage.bytes !== undefined && engines.storage.bytes.equals(ours.bytes());
}

/** The one place that the PDB gives for that name here, if the engine has found it there too. */
function agreedHome(target: Target, { site, physical }: Frame, name: string, bound: Datum): KnownLocal | undefined {
  const [only, ...others] = variablesNamed(target, name).flatMap((variable) =>
    variable.homes.filter(({ ranges }) => covers(ranges, site)).map((home) => ({ variable, home, type: bound.type })),
  );
  if (!only || others.length > 0 || only.home.piece !== undefined) return undefined;
  return isSame(readLocal(target, physical.context, only), bound) ? only : undefined;
}

/** A local of the entered frame, whose registers must all be known, and in which no other has that name. */
export function bindLocal(target: Target, name: string): Datum | undefined {
  const { frame } = target.stacks.scope!;
  const kept = target.whileLoaded(`home ${frame.site} ${frame.level} ${name}`, (): { known?: KnownLocal } => ({}));
  const read = kept.known && readLocal(target, frame.physical.context, kept.known);
  if (read) return read;
  const bound = bindByEngine(target, name);
  if (bound && !bound.storage.problem) kept.known = agreedHome(target, frame, name, bound);
  return bound;
}
