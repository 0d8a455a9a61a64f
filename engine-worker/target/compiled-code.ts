// How the function at an address was compiled, as far as its PDB says.
import { debugInfoAt, functionAt } from './reader';
import type { TargetWithSymbols } from './with-symbols';

export function isUnoptimized(target: TargetWithSymbols, address: bigint): boolean {
  return target.whileLoaded(`unoptimized ${address}`, () => {
    if (functionAt(target, address)?.optimized !== false) return false;
    // That flag is only for optimising for speed. Optimising for size shows in variables that are kept in registers.
    return debugInfoAt(target, address)?.routineAt(address)?.optimized !== true;
  });
}

/** An unoptimised x64 function uses rbp only as a frame pointer, or else says that it saves registers. */
export function leavesFramePointerAlone(target: TargetWithSymbols, address: bigint): boolean {
  const { savedRegisters, localsOnStackPointer } = functionAt(target, address) ?? {};
  return target.arch === 'x64' && savedRegisters === 0 && localsOnStackPointer === true && isUnoptimized(target, address);
}
