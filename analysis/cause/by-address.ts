// Values that cross a call through an address in the caller's frame: references, captures, large arguments and large results.
import type { Activation } from './activation';
import { argumentLocation, methodArgument, passedAs } from './call-stack';
import type { Use } from './definitions';
import type { Instruction } from './instruction';
import { Namer } from './names';
import { distanceFrom, moved, type Slot } from './stack-layout';

/** A capture by reference is an address inside an object that was itself passed by its address. */
const MOST_INDIRECTIONS = 2;

function slotAt(activation: Activation, pointer: Use | undefined, offset = 0n): Slot | undefined {
  const address = pointer && new Namer(activation, []).expand([{ use: pointer, scale: 1n }], offset);
  return address?.slot && address.terms.length === 0 ? moved(address.slot, Number(address.offset)) : undefined;
}

/** For a read of memory that the function has not changed: the same place, in the caller's frame at the call. */
export function callersLocal(activation: Activation, use: Use, caller: Activation, depth = 0): Use | undefined {
  const { flow } = activation;
  if (use.location.kind !== 'memory' || depth === MOST_INDIRECTIONS || !flow.isAsOnEntry(use)) return undefined;
  const { terms, offset } = new Namer(activation, []).addressOf(use.at, use.location.operand);
  const [pointer, index] = terms;
  if (!pointer || index || pointer.scale !== 1n) return undefined;
  const source = flow.source(pointer.use);
  const isArgument = flow.madeBy(source)?.kind === 'entry';
  const passed = isArgument ? passedAs(caller, source.location) : callersLocal(activation, source, caller, depth + 1);
  const slot = slotAt(caller, passed, offset);
  return slot && { location: { kind: 'slot', slot, size: use.location.size }, at: caller.at };
}

/** The call builds the object that it returns, such as a `unique_ptr`, over the slot. */
export function returnsInto(activation: Activation, call: Instruction, { location }: Use): boolean {
  const { arch, callees } = activation.code;
  const { routine } = call.flow === 'call' ? callees.of(call) : {};
  const result = routine?.body.returns;
  if (location.kind !== 'slot' || result?.kind !== 'record') return false;
  // A small plain structure comes back in a register, and the first argument is then an ordinary one.
  if (result.size <= 8 && !/^(std|ATL|Microsoft)::.*_?[pP]tr</.test(result.name)) return false;
  // Compilers differ on whether a method's `this` or its result's address comes first. The result's is the one of its own type.
  return [argumentLocation(arch, 0), methodArgument(arch, 0), methodArgument(arch, 1)].some((argument) => {
    const start = slotAt(activation, passedAs(activation, argument, call));
    const distance = start && distanceFrom(start, location.slot);
    if (!start || distance === undefined || distance < 0 || distance >= result.size) return false;
    const object = new Namer(activation, activation.scopesAt(activation.at)).objectAt(activation.at, {
      terms: [],
      offset: 0n,
      slot: start,
    });
    return object?.type.kind === 'record' && object.type.name === result.name;
  });
}
