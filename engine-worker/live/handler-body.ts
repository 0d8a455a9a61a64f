// From where a runtime enters a catch or `__except` block to its first statement, where the caught object can be read.
import { decodeOne, LONGEST_INSTRUCTION, type Instruction } from '../../analysis/cause/instruction';
import { placeOf } from '../target/places';
import type { Target } from '../target/target';
import { fixedCallee } from './callees';
import type { Landing } from './unwinding';

/** In instructions. Well above what copying an exception into a catch block's variable takes. */
const LONGEST_ENTRY = 64;

/** As the thread will run them, until it has a choice. */
function straightFrom({ memory, arch }: Target, start: bigint): Instruction[] {
  const path: Instruction[] = [];
  let address: bigint | undefined = start;
  while (address !== undefined && path.length < LONGEST_ENTRY) {
    const instruction: Instruction | undefined = decodeOne(
      memory.read(address, LONGEST_INSTRUCTION),
      address,
      arch === 'x86' ? 'x86' : 'x64',
    );
    if (!instruction) break;
    path.push(instruction);
    if (instruction.flow === 'jump') address = instruction.target;
    else address = instruction.flow === 'next' || instruction.flow === 'call' ? instruction.next : undefined;
  }
  return path;
}

/** A funclet reaches its function's variables through rbp, which its prologue sets last. */
const setsFramePointer = ({ mnemonic, writes }: Instruction): boolean =>
  (mnemonic === 'Lea' || mnemonic === 'Mov') && writes.includes('rbp');

/** It does nothing, or stores what the runtime has left in rax: the exception's address or code. */
function isBookkeeping({ mnemonic, flow, operands: [, source] }: Instruction): boolean {
  return flow === 'jump' || mnemonic === 'Nop' || (mnemonic === 'Mov' && source?.kind === 'register' && source.name === 'rax');
}

const loadsFromFrame = ({ mnemonic, writes, accesses }: Instruction): boolean =>
  mnemonic === 'Mov' && writes.includes('rax') && accesses.some(({ base }) => base === 'rbp' || base === 'rsp');

function endsCatch(target: Target, instruction: Instruction): boolean {
  const callee = instruction.flow === 'call' ? fixedCallee(target, instruction) : undefined;
  return callee !== undefined && /cxa_(end_catch|rethrow|throw)|CxxThrowException/.test(placeOf(target, callee).function ?? '');
}

export function firstStatement(target: Target, entry: bigint, kind: Landing['kind']): bigint {
  if (kind === 'longjmp') return entry;
  const path = straightFrom(target, entry);
  const entryLine = placeOf(target, kind === 'catch' ? entry - 1n : entry).line;
  const isOnAnotherLine = ({ address }: Instruction): boolean => ![undefined, entryLine].includes(placeOf(target, address).line);
  const body = kind === 'funclet' ? path.slice(path.findIndex(setsFramePointer) + 1) : path;
  const first = body.find((instruction) => isOnAnotherLine(instruction) || !isBookkeeping(instruction));
  // The rest of the first line copies the exception or its code, unless the whole block stands on that line.
  const isPartOfBlock = (instruction: Instruction): boolean =>
    kind === 'handler' ? !isBookkeeping(instruction) && !loadsFromFrame(instruction) : endsCatch(target, instruction);
  const next = body.find((instruction) => isOnAnotherLine(instruction) || isPartOfBlock(instruction));
  return (next && isOnAnotherLine(next) ? next : first)?.address ?? entry;
}
