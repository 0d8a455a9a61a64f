// What a call instruction calls, and how that function treats the stack and the registers.
import { decodeStep, withInstruction, type Step } from '../code/decode';
import type { Routine } from '../debug-info/model';
import { demangleFunction } from '../expression/demangle';
import { readPointer, type TargetReader } from '../target-reader';
import { LONGEST_INSTRUCTION } from './instruction';

export interface Callee {
  name?: string;
  /** Absent for an import whose address is not in the dump. */
  address?: bigint;
  routine?: Routine;
}

/** An incremental link puts one jump before a function, and an import adds another. */
const MOST_THUNKS = 3;
/** Enough for the first path through most functions to reach its `ret`. */
const LONGEST_SEARCH_FOR_RET = 400;

const NEVER_RETURN =
  /^_*(abort|exit|Exit(Process|Thread)|w?assert|longjmp|CxxThrowException|cxa_(throw|rethrow|bad_\w+)|Unwind_Resume|stack_chk_fail|report_(gsfailure|rangecheckfailure)|invalid_parameter_noinfo_noreturn|invoke_watson|clang_call_terminate|(std::)?terminate|std::(__throw_|_X)\w+)$/;
/** The compiler inserts calls of these, which keep every register. */
const CHECKS = /^_*(chkstk(_ms)?|alloca_probe\w*|security_check_cookie|RTC_Check(Esp|StackVars))$/;
/** These are done with the pointers that they are given when they return. */
const KEEP_NO_POINTER = /^_*(w?mem(set|cpy|move|cmp)|(str|wcs)n?(len|cpy|cat|cmp))$/;
/** On x86 these move the stack pointer by `eax`. */
const STACK_ALLOCATORS = /^_*(chkstk|alloca|alloca_probe\w*)$/;

/** `__imp__strlen` and `@check@4` are `strlen` and `check` in the source. */
function undecorated(name: string, arch: string): string {
  const imported = name.replace(arch === 'x86' ? /^_?_imp__?/ : /^_?_imp_/, '');
  const plain = imported.replace(/^@/, '').replace(/@\d+$/, '');
  return /^_+(dynamic_cast|RTDynamicCast)$/.test(plain) ? 'dynamic_cast' : plain;
}

export class Callees {
  private readonly known = new Map<bigint, Callee>();
  private readonly popped = new Map<bigint, number | undefined>();

  constructor(private readonly reader: TargetReader) {}

  private stepAt(address: bigint): Step | undefined {
    return decodeStep(this.reader.readCode(address, LONGEST_INSTRUCTION), address, this.reader.arch);
  }

  /** The symbol that starts exactly there. */
  symbolAt(address: bigint): string | undefined {
    const { function: name, displacement } = this.reader.placeOf(address);
    return displacement ? undefined : name;
  }

  private imported(slot: bigint): Callee {
    const name = this.symbolAt(slot);
    if (!name || !/^_?_imp_/.test(name)) return {};
    return { name: demangleFunction(undecorated(name, this.reader.arch)), address: readPointer(this.reader, slot) };
  }

  /** The function at an address, behind any thunks. */
  at(address: bigint, thunks = 0): Callee {
    if (!this.known.has(address)) this.known.set(address, this.identify(address, thunks));
    return this.known.get(address)!;
  }

  private identify(address: bigint, thunks: number): Callee {
    const routine = this.reader.routineAt(address);
    if (routine) return routine.start === address ? { name: routine.body.name, address, routine } : { address };
    const first = thunks < MOST_THUNKS ? this.stepAt(address) : undefined;
    if (first?.flow === 'jump' && first.target !== undefined) return this.at(first.target, thunks + 1);
    const imported = first?.flow === 'jump' && first.slot !== undefined ? this.imported(first.slot) : undefined;
    if (imported?.name) return imported;
    const name = this.symbolAt(address);
    return { name: name && demangleFunction(undecorated(name, this.reader.arch)), address };
  }

  /** Of a call, or of a jump to another function. Nothing is known of one through a function pointer. */
  of({ target, slot }: Step): Callee {
    if (target !== undefined) return this.at(target);
    return slot === undefined ? {} : this.imported(slot);
  }

  neverReturns(call: Step): boolean {
    const { name = '', routine } = this.of(call);
    return routine?.neverReturns || NEVER_RETURN.test(name);
  }

  keepsRegisters(call: Step): boolean {
    return CHECKS.test(this.of(call).name ?? '');
  }

  keepsNoPointer(call: Step): boolean {
    return KEEP_NO_POINTER.test(this.of(call).name ?? '');
  }

  /** With Control Flow Guard, an indirect x64 call goes through a dispatcher, with its target in `rax`. */
  isGuardDispatch({ slot, target }: Step): boolean {
    const address = slot ?? target;
    return address !== undefined && /^_*guard_(xfg_)?dispatch_icall/.test(this.symbolAt(address) ?? '');
  }

  /** How many bytes of arguments an x86 callee takes off the stack. */
  bytesPopped(call: Step): number | undefined {
    const { name = '', address } = this.of(call);
    if (address === undefined || STACK_ALLOCATORS.test(name)) return undefined;
    if (!this.popped.has(address)) this.popped.set(address, this.operandOfRet(address));
    return this.popped.get(address);
  }

  private operandOfRet(start: bigint): number | undefined {
    const pending = [start];
    const seen = new Set<bigint>();
    for (let address = pending.pop(); address !== undefined && seen.size < LONGEST_SEARCH_FOR_RET; address = pending.pop()) {
      if (seen.has(address)) continue;
      seen.add(address);
      const step = this.stepAt(address);
      if (step?.flow === 'return') {
        const code = this.reader.readCode(address, LONGEST_INSTRUCTION);
        return withInstruction(code, address, 'x86', (ret) => (ret.opCount ? ret.immediate16 : 0));
      }
      if (!step || step.flow === 'trap') continue;
      if (step.flow !== 'call' && step.target !== undefined) pending.push(step.target);
      if (step.flow !== 'jump') pending.push(step.next);
    }
    return undefined;
  }
}
