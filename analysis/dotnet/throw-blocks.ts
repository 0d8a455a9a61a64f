// In a Release build, a failed bounds or overflow check jumps to a call at the end of its method. The runtime gives that call no
// source line, but the jump has one. This reads x64 code.

const INT3 = 0xcc;
const CALL_RELATIVE = 0xe8;
const CALL_INDIRECT = Buffer.from('ff15', 'hex');
const JMP_SHORT = 0xeb;
const JMP_NEAR = 0xe9;
const TWO_BYTE_OPCODE = 0x0f;
/** The low four bits hold the condition. */
const JCC_SHORT = 0x70;
const JCC_NEAR = 0x80;
const isWithAnyCondition = (byte: number | undefined, opcode: number): boolean => byte !== undefined && (byte & 0xf0) === opcode;

/** The JIT puts an int3 after a call that does not return. */
function startOfFinalCall(code: Buffer): number | undefined {
  const end = code.length - 1;
  if (code[end] !== INT3 || end < 6) return undefined;
  if (code.subarray(end - 6, end - 4).equals(CALL_INDIRECT)) return end - 6;
  return code[end - 5] === CALL_RELATIVE ? end - 5 : undefined;
}

/**
 * `code` ends with the byte at a return address. Gives the offset of a byte in each jump to that call.
 * Instructions are not decoded, so one may be false, but none is missed.
 */
export function jumpsToThrow(code: Buffer): number[] {
  const call = startOfFinalCall(code) ?? 0;
  const jumps: number[] = [];
  for (let at = 0; at < call; at++) {
    const isShort = code[at] === JMP_SHORT || isWithAnyCondition(code[at], JCC_SHORT);
    const isNear = code[at] === JMP_NEAR || (code[at - 1] === TWO_BYTE_OPCODE && isWithAnyCondition(code[at], JCC_NEAR));
    if (isShort && at + 2 + code.readInt8(at + 1) === call) jumps.push(at);
    if (isNear && at + 5 + code.readInt32LE(at + 1) === call) jumps.push(at);
  }
  return jumps;
}
