// Adds what the program and its crash reporter said to the facts of its end.
import { isProcessorFault } from '../../analysis/cause/find-cause';
import { STACK_OVERFLOW } from '../../analysis/diagnosis/exceptions';
import type { Facts } from '../../analysis/diagnosis/facts';
import { lastWordsFacts } from '../../analysis/facts/last-words';
import { unrealWords } from '../../analysis/facts/unreal-words';
import type { PhysicalFrame } from '../../analysis/target-reader';
import { hex, type Hex } from '../../common/hex';
import { attempt } from '../com/call';
import { readerOf } from '../target/reader';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';

/** The reporting of a failure lies at the top of its stack. */
const MOST_FRAMES = 64;

/** Those of the exception. A kernel's trap frame has only some of them, so none are given there. */
function registersOf({ isKernel }: Target, { exception }: Facts, top: PhysicalFrame | undefined): Record<string, Hex> | undefined {
  if (isKernel || !exception || !top) return undefined;
  const { general, ip, sp, fp, lr } = top.context;
  const control = lr === undefined ? [] : Object.entries({ fp, lr, sp, pc: ip });
  return Object.fromEntries([...general, ...control].map(([name, value]) => [name, hex(value)]));
}

/** analysis/cause decodes the x86 faults whose operands it follows. The engine's disassembler serves for the rest. */
function instructionOf({ engine, memory }: Target, { exception }: Facts, top: PhysicalFrame | undefined): string | undefined {
  if (!exception || exception.instruction || !top || hex(top.context.ip) !== exception.address) return exception?.instruction;
  const { ip, arch } = top.context;
  const isFault = arch.startsWith('arm') && isProcessorFault({ code: exception.code, address: ip, parameters: [] });
  if ((!isFault && exception.code !== STACK_OVERFLOW) || !memory.exact(ip, 1)) return undefined;
  memory.patches.lift(ip, 1);
  const [line] = attempt(() => engine.control.DisassembleWide(memory.toEngine(ip), 0)) ?? [];
  // The engine's line is the address, the bytes, then the instruction.
  return line?.trim().split(/\s+/).slice(2).join(' ') || undefined;
}

/** `stack` is that of the thread which the facts are about. */
export function withLastWords(target: Target, facts: Facts, stack: Frame[]): Facts {
  const { annotations = [], unreal } = target.notes ?? {};
  const frames = stack.slice(0, MOST_FRAMES).flatMap(({ inline, physical }) => (inline ? [] : [physical]));
  const words = unreal && unrealWords(unreal, target.crash?.recorded?.culprit);
  return {
    ...facts,
    exception: facts.exception && { ...facts.exception, instruction: instructionOf(target, facts, frames[0]) },
    ...(words ? { words } : lastWordsFacts(readerOf(target), facts, frames, annotations)),
    annotations: [...annotations, ...(unreal?.annotations ?? [])],
    registers: registersOf(target, facts, frames[0]),
  };
}
