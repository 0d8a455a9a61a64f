import type * as Iced from 'iced-x86';
import type { Architecture } from '../../reports/schema';
import type { Context } from '../stack/context';

let loaded: typeof Iced | undefined;

/** Loaded at first use: most dumps need no instruction decoded. */
export function iced(): typeof Iced {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (loaded ??= require('iced-x86') as typeof Iced);
}

export type Flow = 'next' | 'call' | 'jump' | 'branch' | 'return' | 'trap';

export interface Step {
  address: bigint;
  next: bigint;
  flow: Flow;
  /** Absent for an indirect call or jump. */
  target?: bigint;
  /** For an indirect one through a fixed address: where the pointer is. */
  slot?: bigint;
  /** A repeated string instruction, which single-steps once for each element. */
  repeats?: boolean;
}

/** Calls `use` with the instruction at the start of `code`. It lives in the decoder's memory, so it must not be kept. */
export function withInstruction<T>(
  code: Buffer,
  address: bigint,
  arch: Architecture,
  use: (instruction: Iced.Instruction) => T,
): T | undefined {
  const decoder = new (iced().Decoder)(arch === 'x86' ? 32 : 64, code, 0);
  decoder.ip = address;
  const instruction = decoder.decode();
  try {
    return instruction.isInvalid ? undefined : use(instruction);
  } finally {
    instruction.free();
    decoder.free();
  }
}

export function stepOf(instruction: Iced.Instruction): Step {
  const { FlowControl: F, OpKind, Register } = iced();
  const flows: Partial<Record<Iced.FlowControl, Flow>> = {
    [F.Call]: 'call',
    [F.IndirectCall]: 'call',
    [F.UnconditionalBranch]: 'jump',
    [F.IndirectBranch]: 'jump',
    [F.ConditionalBranch]: 'branch',
    [F.Return]: 'return',
    [F.Interrupt]: 'trap',
    [F.Exception]: 'trap',
  };
  const operand = instruction.opCount ? instruction.opKind(0) : undefined;
  // `syscall` counts as a call, to nowhere that can be followed.
  const flow = instruction.flowControl === F.Call && operand === undefined ? 'next' : (flows[instruction.flowControl] ?? 'next');
  const step: Step = {
    address: instruction.ip,
    next: instruction.nextIP,
    flow,
    repeats: instruction.isStringInstruction && (instruction.hasRepPrefix || instruction.hasRepnePrefix),
  };
  if (operand === OpKind.NearBranch64 || operand === OpKind.NearBranch32) step.target = instruction.nearBranchTarget;
  const fixed = instruction.isIpRelMemoryOperand || (instruction.memoryBase === Register.None && instruction.memoryIndex === Register.None);
  if (flow !== 'next' && operand === OpKind.Memory && fixed) step.slot = instruction.memoryDisplacement;
  return step;
}

function arm64Step(word: number, address: bigint): Step {
  const to = (flow: Flow, low: number, bits: number): Step => ({
    address,
    next: address + 4n,
    flow,
    target: address + BigInt(((word << (32 - low - bits)) >> (32 - bits)) * 4),
  });
  if (((word >>> 26) & 0x1f) === 5) return to(word >>> 31 ? 'call' : 'jump', 0, 26);
  if (word >>> 24 === 0x54 || ((word >>> 25) & 0x3f) === 0x1a) return to('branch', 5, 19);
  if (((word >>> 25) & 0x3f) === 0x1b) return to('branch', 5, 14);
  const indirect = word >>> 25 === 0x6b ? (['jump', 'call', 'return'] as const)[(word >>> 21) & 3] : undefined;
  return { address, next: address + 4n, flow: indirect ?? (word >>> 21 === 0x6a1 ? 'trap' : 'next') };
}

/** Where control goes from the instruction at the start of `code`. */
export function decodeStep(code: Buffer, address: bigint, arch: Architecture): Step | undefined {
  if (arch === 'arm' || code.length === 0) return undefined;
  if (arch === 'arm64') return code.length < 4 ? undefined : arm64Step(code.readUInt32LE(), address);
  return withInstruction(code, address, arch, stepOf);
}

/** The addresses that an x86 or x64 instruction touches, given the registers. */
export function memoryOperands(code: Buffer, context: Context): { address: bigint; access: 'read' | 'write' | 'execute' }[] {
  const { InstructionInfoFactory, OpAccess, OpKind, Register, RegisterExt } = iced();
  const registers = context.general;
  const valueOf = (register: Iced.Register): bigint => registers.get(Register[RegisterExt.fullRegister(register)].toLowerCase()) ?? 0n;
  const operands = withInstruction(code, context.ip, context.arch, (instruction) => {
    const { flow } = stepOf(instruction);
    if ((flow === 'call' || flow === 'jump') && instruction.op0Kind === OpKind.Register)
      return [{ address: valueOf(instruction.op0Register), access: 'execute' as const }];
    const factory = new InstructionInfoFactory();
    const info = factory.info(instruction);
    const used = (info.usedMemory() as Iced.UsedMemory[]).map((memory) => {
      const address = BigInt.asUintN(64, valueOf(memory.base) + valueOf(memory.index) * BigInt(memory.scale) + memory.displacement);
      const access = memory.access === OpAccess.Read || memory.access === OpAccess.CondRead ? ('read' as const) : ('write' as const);
      memory.free();
      return { address, access };
    });
    info.free();
    factory.free();
    return used;
  });
  return operands ?? [];
}
