// Finds a driver's IRP_MJ_DEVICE_CONTROL routine, by following the driver object from its entry point.
import { DRIVER_OBJECT, IRP_MJ_DEVICE_CONTROL } from '../kernel/structures';
import { Machine, pointerInto } from './machine';
import { decoderFor, type Operation, type Program } from './program';

/** Drivers fill in their routines early; this covers an entry point and its helpers many times over. */
const MOST_INSTRUCTIONS = 20_000;

/** The address that this instruction stores in `MajorFunction[IRP_MJ_DEVICE_CONTROL]`, if that is what it does. */
function routineStoredBy({ mnemonic, operands: [destination, source] }: Operation, machine: Machine): bigint | undefined {
  if (mnemonic !== 'Mov' || destination?.kind !== 'memory') return undefined;
  const entry = DRIVER_OBJECT[machine.pointerSize].MajorFunction.offset + IRP_MJ_DEVICE_CONTROL * machine.pointerSize;
  const place = machine.addressOf(destination);
  if (place.kind !== 'pointer' || place.into !== 'driver' || place.offset !== BigInt(entry)) return undefined;
  const stored = machine.read(source!);
  return stored.kind === 'number' ? stored.value : undefined;
}

/** It may be stored by the entry point itself, or by a function that is handed the driver object. */
export function findDispatch(program: Program, entry: bigint): bigint | undefined {
  const decode = decoderFor(program);
  const start = new Machine(program, {});
  start.write(start.argument(0, 'at entry'), pointerInto('driver'));
  const open = [{ at: entry, machine: start }];
  const seen = new Set<bigint>();
  while (open.length > 0 && seen.size < MOST_INSTRUCTIONS) {
    const { at, machine } = open.pop()!;
    const operation = decode(at);
    if (!operation || seen.has(at)) continue;
    seen.add(at);
    const routine = routineStoredBy(operation, machine);
    if (routine !== undefined) return routine;

    const { flow, target, next } = operation;
    if (target !== undefined) {
      const there = machine.clone();
      if (flow === 'call') there.moveStack(-1);
      open.push({ at: target, machine: there });
    }
    if (flow === 'call') machine.skipCall();
    if (flow === 'next') machine.execute(operation);
    if (flow === 'next' || flow === 'call' || flow === 'branch') open.push({ at: next, machine });
  }
  return undefined;
}
