// Where a breakpoint can be left in the code without misleading the engine.
import type { CodePatch } from '../target/code-patches';
import { functionAt } from '../target/reader';
import type { Target } from '../target/target';
import { stepAt } from './locations';

/** In hex, after any prefix: `pop`, `ret`, and `jmp` through a register or memory. */
const ENDS_FUNCTION = /^(f[23])?(4.)?(5[89a-f]|c[23]|ff[26ae][0-7])/;
const DIRECT_JUMP = /^e[9b]/;
/** Enough for both patterns. */
const OPCODE_BYTES = 4;

/** The engine's unwinder knows that a thread is part of the way through an epilogue by reading on from where it is. */
function mayBeInEpilogue(target: Target, address: bigint): boolean {
  const code = target.memory.read(address, OPCODE_BYTES).toString('hex');
  if (!DIRECT_JUMP.test(code)) return ENDS_FUNCTION.test(code);
  const home = functionAt(target, address)?.start;
  const destination = stepAt(target, address)?.target;
  return home === undefined || destination === undefined || destination === home || functionAt(target, destination)?.start !== home;
}

/**
 * For an address in the current process; `undefined` where the breakpoint has to be the engine's. An x86 stack walk reads the code
 * of every call, and code outside a module may be freed with no event.
 */
export function patchFor(target: Target, address: bigint): CodePatch | undefined {
  const { arch, engine, modules, threads } = target;
  const module = modules.at(address);
  if (arch !== 'x64' || !module || module.unloaded) return undefined;
  if (target.whileLoaded(`in epilogue ${address}`, () => mayBeInEpilogue(target, address))) return undefined;
  return { process: threads.current.process.id, handle: engine.system.GetCurrentProcessHandle(), address, module: module.base };
}
