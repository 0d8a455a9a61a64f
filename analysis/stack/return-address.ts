import { pointerSizeOf, type CodeModule, type TargetReader } from '../target-reader';
import { isKernelAddress } from './trap-frames';

/**
 * What is known about a value that might be a return address.
 * `call`: the bytes before it are a call. `function`: it lies inside a known function, which may be generated code. `module`: it lies in a module.
 */
export type Evidence = { kind: 'call'; target?: bigint } | { kind: 'function' | 'module' };

/** The system never maps the first 64 KiB. */
const LOWEST_ADDRESS = 0x10000n;
/** An image's headers take at least this much. Old drivers start their code right after them. */
const SMALLEST_HEADERS = 0x400n;
const PAGE = 0x1000n;
/** Without its prefixes, the longest call has 7 bytes and the shortest 2. */
const BYTES_EXAMINED = 8;
const SHORTEST_CALL = 2;

// x86 and x64: `E8 rel32`, and `FF /2` with a ModRM byte.
const CALL_RELATIVE = 0xe8;
const CALL_INDIRECT = 0xff;
const CALL_INDIRECT_REG = 2;

// ARM64: BL, and BLR with or without pointer authentication.
const BL_OPCODE = 0x25;
const BLR_MASK = 0xfefff000;
const BLR = 0xd63f0000;
const ARM64_ADDRESS_BITS = 47;
/** The one high bit that a signature leaves alone. It is set in the kernel. */
const ARM64_KERNEL_BIT = 1n << 55n;

/** ARM64 signs return addresses in their top bits. */
export function withoutSignature(value: bigint): bigint {
  const address = BigInt.asUintN(ARM64_ADDRESS_BITS, value);
  return value & ARM64_KERNEL_BIT ? BigInt.asUintN(64, -1n << BigInt(ARM64_ADDRESS_BITS)) | address : address;
}

/** The length of an indirect call, from its ModRM and SIB bytes, as Intel's manual gives it. */
function indirectLength(modrm: number, sib: number): number {
  const mod = modrm >> 6;
  const rm = modrm & 7;
  if (mod === 3) return 2;
  const hasSib = rm === 4;
  const hasNoBase = (hasSib ? sib & 7 : rm) === 5;
  const displacementSize = [hasNoBase ? 4 : 0, 1, 4][mod]!;
  return 2 + Number(hasSib) + displacementSize;
}

function arm64Call(address: bigint, instruction: number): Evidence | undefined {
  // BL's low 26 bits are a signed count of instructions.
  if (instruction >>> 26 === BL_OPCODE) return { kind: 'call', target: address - 4n + 4n * BigInt.asIntN(26, BigInt(instruction)) };
  return (instruction & BLR_MASK) >>> 0 === BLR ? { kind: 'call' } : undefined;
}

/** The kernel turns a driver's indirect calls into direct ones, to stubs in the page that follows its image. */
function isRetpoline(module: CodeModule | undefined, target: bigint): boolean {
  const end = module && module.base + BigInt(module.size);
  return end !== undefined && isKernelAddress('x64', end) && target >= end && target < end + PAGE;
}

/** `code` ends at `address`. */
function callBefore(reader: TargetReader, address: bigint, code: Buffer): Evidence | undefined {
  // Thumb's calls are not decoded, so any code passes.
  if (reader.arch === 'arm') return { kind: 'call' };
  const lastWord = code.length - 4;
  if (reader.arch === 'arm64') return arm64Call(address, code.readUInt32LE(lastWord));

  const target = BigInt.asUintN(8 * pointerSizeOf(reader), address + BigInt(code.readInt32LE(lastWord)));
  if (code[lastWord - 1] === CALL_RELATIVE && (reader.moduleAt(target) || reader.isExecutable(target))) return { kind: 'call', target };
  if (code[lastWord - 1] === CALL_RELATIVE && isRetpoline(reader.moduleAt(address), target)) return { kind: 'call' };
  for (let length = SHORTEST_CALL; length < code.length; length++) {
    const [opcode, modrm = 0, sib = 0] = code.subarray(-length);
    if (opcode === CALL_INDIRECT && ((modrm >> 3) & 7) === CALL_INDIRECT_REG && indirectLength(modrm, sib) === length)
      return { kind: 'call' };
  }
  return undefined;
}

function codeBefore(reader: TargetReader, address: bigint): Buffer | undefined {
  const code = reader.readCode(address - BigInt(BYTES_EXAMINED), BYTES_EXAMINED);
  if (code.length === BYTES_EXAMINED) return code;
  // Generated code may start at the edge of readable memory.
  const inPage = Number(address % PAGE);
  if (inPage < SHORTEST_CALL || inPage >= BYTES_EXAMINED) return undefined;
  const part = reader.readCode(address - BigInt(inPage), inPage);
  return part.length === inPage ? Buffer.concat([Buffer.alloc(BYTES_EXAMINED - inPage), part]) : undefined;
}

/** For an address in no module that exact unwinding gave. It is a smashed stack's, unless the memory or the bytes there vouch for it. */
export function isGeneratedCode(reader: TargetReader, address: bigint): boolean {
  const executable = address >= LOWEST_ADDRESS && reader.isExecutable(address - 1n);
  if (executable === false) return false;
  const code = codeBefore(reader, address);
  return code ? callBefore(reader, address, code) !== undefined : executable === true;
}

/** `undefined` when `address` cannot be a return address. */
export function examine(reader: TargetReader, address: bigint): Evidence | undefined {
  if (address < LOWEST_ADDRESS || (reader.arch === 'arm64' && address % 4n !== 0n)) return undefined;
  const module = reader.moduleAt(address);
  if (module && address - module.base < SMALLEST_HEADERS) return undefined;
  const executable = module?.unloaded ? undefined : reader.isExecutable(address - 1n);
  if (executable === false || (!module && !executable)) return undefined;

  const code = codeBefore(reader, address);
  if (code) return callBefore(reader, address, code);
  if (!module) return reader.generatedFunctionAt(address - 1n) && { kind: 'function' };

  // With no code to look at: a call cannot lie in a prologue, and the start of a function is a pointer to it.
  const inside = reader.functionAt(address - 1n);
  if (inside) return address - inside.start > Math.max(1, inside.bodyStart) ? { kind: 'function' } : undefined;
  return reader.functionAt(address)?.start === address ? undefined : { kind: 'module' };
}
