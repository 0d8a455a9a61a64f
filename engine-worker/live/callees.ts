// Which function a call instruction calls.
import { memoryOperands, type Step } from '../../analysis/code/decode';
import type { Context } from '../../analysis/stack/context';
import { placeOf } from '../target/places';
import type { Target } from '../target/target';
import { LONGEST_INSTRUCTION, stepAt } from './locations';

/** A call passes an incremental-link thunk and an import thunk at most; the rest is for hooks. */
export const MOST_THUNKS = 4;
/** With Control Flow Guard, an indirect call goes through this pointer, and has its real destination in rax. */
const GUARD_DISPATCH = /guard_(xfg_\w*)?dispatch_icall/;

/** Where a call or a jump goes, if it is direct or through a fixed slot. */
function fixedDestination({ memory }: Target, { target, slot }: Step): bigint | undefined {
  return target ?? (slot === undefined ? undefined : memory.pointer(slot));
}

function pastThunks(target: Target, start: bigint): bigint {
  let address = start;
  for (let count = 0; count < MOST_THUNKS; count++) {
    const first = stepAt(target, address);
    const next = first?.flow === 'jump' && !placeOf(target, address).file ? fixedDestination(target, first) : undefined;
    if (next === undefined) break;
    address = next;
  }
  return address;
}

const isGuarded = (target: Target, { slot }: Step): boolean =>
  slot !== undefined && GUARD_DISPATCH.test(placeOf(target, slot).function ?? '');

/** `undefined` when only the registers at the call will tell. */
export function fixedCallee(target: Target, call: Step): bigint | undefined {
  const destination = isGuarded(target, call) ? undefined : fixedDestination(target, call);
  return destination === undefined ? undefined : pastThunks(target, destination);
}

function indirectDestination(target: Target, call: Step, now: Context): bigint | undefined {
  if (isGuarded(target, call)) return now.general.get('rax');
  const operands = memoryOperands(target.memory.read(now.ip, LONGEST_INSTRUCTION), now);
  // The other operand is the stack, where the return address goes.
  const operand = operands.find(({ access }) => access !== 'write');
  return operand?.access === 'read' ? target.memory.pointer(operand.address) : operand?.address;
}

/** The thread is at the call. x86 and x64 only. */
export function calleeAt(target: Target, call: Step, now: Context): bigint | undefined {
  const fixed = fixedCallee(target, call);
  if (fixed !== undefined) return fixed;
  const destination = indirectDestination(target, call, now);
  return destination === undefined ? undefined : pastThunks(target, destination);
}
