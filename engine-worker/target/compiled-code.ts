// How the function at an address was compiled, as far as its PDB says.
import { isRustSource } from '../../analysis/rust/names';
import { placeOf } from './places';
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

/**
 * Where to look variables up, for a frame at `site`. Every `let` opens a scope, and LLVM starts it at the first instruction that has
 * a line of its own. The line table starts the line earlier, so there the variable of the line before would be missing.
 */
export function siteForVariables(target: TargetWithSymbols, site: bigint): bigint {
  return target.whileLoaded(`variables site ${site}`, () => {
    if (!isRustSource(placeOf(target, site).file) || !isUnoptimized(target, site)) return site;
    const routine = debugInfoAt(target, site)?.routineAt(site);
    const nextLine = routine?.lines().find(({ address }) => address > site)?.address;
    if (!routine || nextLine === undefined || site === routine.start) return site;
    const ranges = routine.variables.flatMap(({ homes }) => homes.flatMap((home) => home.ranges));
    return ranges.find(({ start }) => start > site && start < nextLine)?.start ?? site;
  });
}
