// Takes a thread past a breakpoint by carrying out its instruction for it. That spares the event of a single step, which is
// half the cost of a hit whose condition is false.
import { carryOut, decodeMove, type MoveMemory } from '../../analysis/code/move';
import { CONTEXT_X64, EFLAGS } from '../../analysis/formats/context';
import { attempt } from '../com/call';
import { INT_3 } from '../target/code-patches';
import type { Target } from '../target/target';
import { LONGEST_INSTRUCTION } from './locations';

/**
 * A debugger's reads and writes pay no heed to a page's protection, so they could hide a fault. These are allowed only where there
 * can be none: in the part of the thread's stack that is in use, and to read a module.
 */
function safeMemory({ memory, modules, threads }: Target, sp: bigint): MoveMemory {
  const isInModule = (address: bigint): boolean => modules.at(address) !== undefined && !modules.at(address)?.unloaded;
  const isOnStack = (address: bigint, size: number): boolean => address >= sp && address + BigInt(size) <= (threads.stackEnd(sp) ?? 0n);
  return {
    read: (address, size) => (isInModule(address) || isOnStack(address, size) ? memory.exact(address, size) : undefined),
    write: (address, bytes) => isOnStack(address, bytes.length) && attempt(() => memory.write(address, bytes)) === bytes.length,
  };
}

/** For the current thread, on x64. False if it has to be stepped. `hasBreakpoint` is asked about the next instruction. */
export function emulateInstruction(target: Target, hasBreakpoint: (address: bigint) => boolean): boolean {
  const { memory, threads } = target;
  const context = threads.context();
  const { ip, sp } = context;
  const code = memory.read(ip, LONGEST_INSTRUCTION + 1);
  const move = target.whileLoaded(`move ${ip} ${code.toString('hex')}`, () => decodeMove(code, ip));
  if (!move || CONTEXT_X64.EFlags.read(context.bytes) & EFLAGS.TRAP) return false;
  // The engine would pass over a breakpoint that the thread is left at.
  if (code[Number(move.next - ip)] === INT_3 || hasBreakpoint(move.next)) return false;
  const after = carryOut(move, context, safeMemory(target, sp));
  if (after) threads.setContext(after);
  return after !== undefined;
}
