// Names the bad value behind a fault, and finds where it came from. The method is that of RETracer (Cui and others, ICSE 2016):
// decode the faulting instruction, and follow its operand backwards through the code of each frame.
import { hex } from '../../common/hex';
import { shorten } from '../../common/text';
import type { Cause, OriginStep } from '../../reports/cause';
import { ACCESS_VIOLATION } from '../diagnosis/exceptions';
import { EXCEPTION_EXECUTE_FAULT, EXCEPTION_WRITE_FAULT, UNREPORTED_ADDRESS } from '../diagnosis/memory-faults';
import type { ExceptionRecord } from '../formats/exception-record';
import type { Context } from '../stack/context';
import { pointerSizeOf, readPointer, type TargetReader } from '../target-reader';
import { registerIn, type Activation } from './activation';
import { CallStack, type StackFrame } from './call-stack';
import { registerAt, type Use } from './definitions';
import { decodeOne, instructionText, LONGEST_INSTRUCTION, type Instruction, type MemoryOperand, type X86 } from './instruction';
import { libraryArgument } from './library';
import { isNearNull, looksOf } from './looks';
import { findOrigin } from './origin';
import { inAddress, named, namerOf, type Suspect } from './suspect';

const INTEGER_DIVIDE_BY_ZERO = 0xc0000094;
/** printf lies about six frames above the strlen that it calls. */
const MOST_LIBRARY_FRAMES = 12;
/** The report has 8 KiB for everything. A template's name alone can be longer. */
const LONGEST_NAME = 160;
const MOST_STEPS = 8;

type Access = MemoryOperand & { address: bigint; isWrite: boolean };

function accessesOf(instruction: Instruction, context: Context): Access[] {
  const valueOf = (register?: string): bigint => (register ? (registerIn(context, register) ?? 0n) : 0n);
  return instruction.accesses.map((access) => {
    const address = valueOf(access.base) + valueOf(access.index) * BigInt(access.scale) + access.displacement;
    return { ...access, address: BigInt.asUintN(8 * pointerSizeOf(context), address) };
  });
}

/** Nothing matches if the registers are not those of the fault. */
function faultingAccess(instruction: Instruction, context: Context, reported: bigint): Access | undefined {
  const accesses = accessesOf(instruction, context).filter(({ base }) => base !== 'rsp' || instruction.stackChange === 0);
  if (reported !== UNREPORTED_ADDRESS)
    return accesses.find(({ address, size }) => reported >= address && reported < address + BigInt(size || 8));
  return accesses.find(({ address, size }) => address >> 47n !== 0n || (size >= 16 && address % 16n !== 0n));
}

function calledPointer(stack: CallStack, activation: Activation, value: bigint | undefined): Suspect | undefined {
  const use =
    activation.at.target === undefined || activation.code.callees.isGuardDispatch(activation.at) ? activation.callTarget() : undefined;
  const held = use && activation.valueOf(use);
  if (!use || (held !== undefined && value !== undefined && held !== value)) return undefined;
  return named(stack, { role: 'function', activation, use, value: value ?? held });
}

/** The processor is at the bad address, and the caller's frame is at the call that went there. */
function badCall(stack: CallStack, address: bigint): Suspect | undefined {
  const [top, below] = stack.frames;
  // A `ret` to a smashed address ends up there too, with no return address on top of the stack.
  const caller = top && below?.context.sp === top.context.sp + BigInt(pointerSizeOf(stack.reader)) ? stack.at(1) : undefined;
  if (!caller) return undefined;
  const { name, address: target } = stack.calleeOf(caller);
  if (target === address || (!name && target === undefined)) return calledPointer(stack, caller, address);
  const [jumper, other] = [...stack.tailCallsUnder(caller)].filter((each) => !stack.calleeOf(each).name);
  return jumper && !other ? calledPointer(stack, jumper, address) : undefined;
}

/** For a fault outside the program's own code: the frame of the program that called there. */
function libraryCaller(stack: CallStack): Activation | undefined {
  const position = stack.frames.slice(0, MOST_LIBRARY_FRAMES).findIndex(({ isOwn }) => isOwn);
  const isUnbroken = stack.frames.slice(1, position + 1).every(({ trust }) => trust !== 'context');
  return position > 0 && isUnbroken ? stack.at(position) : undefined;
}

/** An optimiser that knows a pointer's value keeps no variable for it. It loads the constant, or puts it into the instruction. */
function constantPointer(activation: Activation, { base, index, address }: Access): Suspect | undefined {
  if (index || !isNearNull(address)) return undefined;
  const literal: Suspect = { role: 'pointer', activation, value: 0n, isLiteral: true };
  if (!base) return literal;
  const { at, flow, pointerSize } = activation;
  const use = registerAt(at, base, pointerSize);
  const made = flow.madeBy(use);
  if (made?.kind === 'constant') return { role: 'pointer', activation, use, value: made.value };
  // Code that the dump lacks may jump here too. It hardly does so between a zero and its only use.
  const [only, other] = flow.definitionsOf(use).filter(({ kind }) => kind !== 'unseen');
  return only?.kind === 'constant' && !other && only.value === 0n && only.by.next === at.address ? literal : undefined;
}

function badAccess(stack: CallStack, reported: bigint, isWrite: boolean): { suspect?: Suspect; address?: bigint; isWrite: boolean } {
  const { reader, frames } = stack;
  const { context } = frames[0]!;
  const code =
    reported === UNREPORTED_ADDRESS || reader.routineAt(context.ip) ? reader.readCode(context.ip, LONGEST_INSTRUCTION) : undefined;
  const instruction = code?.length ? decodeOne(code, context.ip, reader.arch as X86) : undefined;
  const access = instruction && faultingAccess(instruction, context, reported);
  if (reported === UNREPORTED_ADDRESS && instruction?.flow === 'return')
    return { address: readPointer(reader, context.sp), isWrite: false };
  const fault =
    reported === UNREPORTED_ADDRESS ? { address: access?.address, isWrite: access?.isWrite ?? false } : { address: reported, isWrite };

  const caller = libraryCaller(stack);
  const passed = caller && libraryArgument(stack, caller, fault.address, fault.isWrite);
  const top = passed ? undefined : stack.at(0);
  if (!top) return { ...fault, suspect: passed };
  if (access) {
    const suspect = inAddress(stack, top, namerOf(top).addressOf(top.at, access), access.address, access.size || undefined);
    return { ...fault, suspect: suspect?.name ? suspect : (constantPointer(top, access) ?? suspect) };
  }
  // A call to a non-canonical address faults before it leaves.
  const isTransfer = reported === UNREPORTED_ADDRESS && (top.at.flow === 'call' || top.at.flow === 'jump');
  return { ...fault, suspect: isTransfer ? calledPointer(stack, top, undefined) : undefined };
}

function divisorOf(stack: CallStack): { activation: Activation; use: Use } | undefined {
  const activation = stack.at(0);
  const use = activation && /^(Div|Idiv)$/.test(activation.at.mnemonic) ? activation.operand(0) : undefined;
  return activation && use && { activation, use };
}

/** The processor raises one fault for a zero divisor and for a quotient that does not fit. Windows tells them apart, and Wine does not. */
function isQuotientTooLarge(stack: CallStack, { code }: ExceptionRecord): boolean {
  const divisor = code === INTEGER_DIVIDE_BY_ZERO ? divisorOf(stack) : undefined;
  if (!divisor) return false;
  const value = divisor.activation.valueOf(divisor.use);
  // Only -1 does that to operands of the same size. Any other number is more likely to be stale.
  return value !== undefined && BigInt.asIntN(8 * divisor.activation.flow.width(divisor.use), value) === -1n;
}

/** A long trail keeps its start, and the step that made the value. */
function fitted(steps: OriginStep[]): OriginStep[] {
  const kept = steps.length > MOST_STEPS ? [...steps.slice(0, MOST_STEPS - 1), steps.at(-1)!] : steps;
  return kept.map((step) => ({
    ...step,
    name: shorten(step.name, LONGEST_NAME),
    function: step.function && shorten(step.function, LONGEST_NAME),
  }));
}

function describe(stack: CallStack, suspect: Suspect, isWrite: boolean): Cause | undefined {
  const { role, activation, use, value, name, passedTo } = suspect;
  const scope = name?.scope ?? activation.ownScopesAt(activation.at)[0];
  if (!scope) return undefined;
  const isPointer = role !== 'divisor' && role !== 'element';
  const isNull = isPointer && value !== undefined && isNearNull(value);
  const place = activation.placeIn(scope, activation.at);
  const literal: OriginStep[] = suspect.isLiteral ? [{ kind: 'constant', name: 'null', ...place }] : [];
  const { steps, stopped } = use
    ? findOrigin(stack, { activation, use, value, isPointer, isNull, scope })
    : { steps: literal, stopped: undefined };
  if (!name && steps.length === 0) return undefined;
  const bits = 8 * (use ? activation.flow.width(use) : activation.pointerSize);
  return {
    role,
    expression: name && shorten(name.text, LONGEST_NAME),
    index: suspect.index && shorten(suspect.index.text, LONGEST_NAME),
    value:
      value === undefined
        ? undefined
        : hex(BigInt.asUintN(isPointer || suspect.index?.type.kind !== 'scalar' || suspect.index.type.isSigned ? 64 : bits, value)),
    looks_like: isPointer && value !== undefined ? looksOf(stack.reader, value, isWrite) : undefined,
    frame: activation.frameIndexOf(scope),
    ...place,
    function: place.function && shorten(place.function, LONGEST_NAME),
    passed_to: passedTo && shorten(passedTo, LONGEST_NAME),
    origin: fitted(steps),
    stopped: stopped && shorten(stopped, 2 * LONGEST_NAME),
  };
}

/** With no name for the value, its bits may still say something. */
function byLooks(reader: TargetReader, role: Cause['role'], address: bigint | undefined, isWrite: boolean): Cause | undefined {
  if (address === undefined) return undefined;
  // All of a loaded module is mapped, so a write that faults there needs no image to explain it.
  const module = isWrite ? reader.moduleAt(address) : undefined;
  const looks = looksOf(reader, address, isWrite) ?? (module && `an address in the read-only part of ${module.name}`);
  return looks ? { role, value: hex(address), looks_like: looks, origin: [] } : undefined;
}

function causeOf(stack: CallStack, { code, address: ip, parameters: [kind, reported] }: ExceptionRecord): Cause | undefined {
  const { reader } = stack;
  if (code === INTEGER_DIVIDE_BY_ZERO) {
    const divisor = divisorOf(stack);
    return divisor && describe(stack, named(stack, { role: 'divisor', ...divisor, value: 0n }), false);
  }
  if (code !== ACCESS_VIOLATION || reported === undefined) return undefined;
  if (kind === EXCEPTION_EXECUTE_FAULT || reported === ip) {
    const pointer = badCall(stack, ip);
    return (pointer && describe(stack, pointer, false)) ?? byLooks(reader, 'function', ip, false);
  }
  const { suspect, address, isWrite } = badAccess(stack, reported, kind === EXCEPTION_WRITE_FAULT);
  return (suspect && describe(stack, suspect, isWrite)) ?? byLooks(reader, 'pointer', address, isWrite);
}

/** The processor raises these: the in-page error, the illegal and the privileged instruction, and the faults of arithmetic. */
const OTHER_FAULTS = [0xc0000006, 0xc000001d, 0xc0000096, 0xc000008c, 0xc000008e, 0xc0000090, 0xc0000091, 0xc0000095];

/** Only these have a faulting instruction. The decoder is not loaded for any other. */
export const isProcessorFault = ({ code }: ExceptionRecord): boolean =>
  [ACCESS_VIOLATION, INTEGER_DIVIDE_BY_ZERO, ...OTHER_FAULTS].includes(code);

/** Some crash handlers record the registers of a caller. The instruction there touches no memory, and is not the one that faulted. */
function canHaveFaulted(code: Buffer, record: ExceptionRecord, arch: X86): boolean {
  if (record.code !== ACCESS_VIOLATION || record.parameters[1] === UNREPORTED_ADDRESS) return true;
  const instruction = decodeOne(code, record.address, arch);
  return instruction?.flow !== 'next' || instruction.accesses.length > 0 || instruction.operands.some(({ kind }) => kind === 'other');
}

export interface FaultFacts {
  instruction?: string;
  quotientOverflowed?: true;
  cause?: Cause;
  /** For a fault inside a library: the function of it that the program called. */
  libraryCall?: string;
}

/** `frames` are those of the thread that faulted, innermost first. */
export function examineFault(reader: TargetReader, record: ExceptionRecord, frames: StackFrame[]): FaultFacts {
  const { arch } = reader;
  // A program may raise these codes itself, and a handler may record its own registers.
  const isAtFault = frames[0]?.trust === 'context' && frames[0].context.ip === record.address;
  if (!isAtFault || !isProcessorFault(record) || (arch !== 'x86' && arch !== 'x64')) return {};
  const stack = new CallStack(reader, frames);
  const ranNothing = record.code === ACCESS_VIOLATION && record.parameters[1] === record.address;
  const code = ranNothing ? undefined : reader.readCode(record.address, LONGEST_INSTRUCTION);
  const caller = ranNothing ? undefined : libraryCaller(stack);
  return {
    instruction: code?.length && canHaveFaulted(code, record, arch) ? instructionText(code, record.address, arch) : undefined,
    ...(isQuotientTooLarge(stack, record) ? { quotientOverflowed: true } : { cause: causeOf(stack, record) }),
    libraryCall: caller && stack.calleeOf(caller).name,
  };
}
