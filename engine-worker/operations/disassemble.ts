import { unreadable } from '../../common/errors/target';
import { hex } from '../../common/hex';
import type { Args, Instruction } from '../../protocol';
import { attempt } from '../com/call';
import { LONGEST_INSTRUCTION } from '../live/locations';
import { addressOf } from '../target/operands';
import { placeOf, symbolAt } from '../target/places';
import type { Target } from '../target/target';

/** Judged: decoding from a function's start is exact, but beyond some 4,000 instructions it makes scrolling slow. */
const LONGEST_LEAD_IN = 0x4000n;
/** x86 code that is decoded from a wrong byte falls into step within a few instructions, which these bytes hold. */
const BLIND_LEAD_IN = 64;
/** An x86 instruction has at most 15 bytes, so one of this many bytes in a row is the start of one. */
const BLIND_STARTS = 16;

function instructionAt(target: Target, address: bigint): { instruction: Instruction; next: bigint } {
  const { engine, memory } = target;
  const { file, line } = placeOf(target, address);
  memory.patches.lift(address, LONGEST_INSTRUCTION);
  const decoded = memory.exact(address, 1) && attempt(() => engine.control.DisassembleWide(memory.toEngine(address), 0));
  const [text, end] = decoded ?? [];
  const shortest = target.arch.startsWith('arm') ? 4n : 1n;
  const next = end === undefined ? address + shortest : memory.fromEngine(end);
  // The engine's line is the address, the bytes, then the instruction.
  const mnemonic = text
    ?.replace(/^\S+\s+\S+\s+/, '')
    .replace(/\s+/g, ' ')
    .replace(/\b([\da-f]{8})`([\da-f]{8})\b/g, (_, high: string, low: string) => hex(BigInt(`0x${high}${low}`)))
    .trim();
  const bytes = text && memory.read(address, Number(next - address)).toString('hex');
  return { instruction: { address: hex(address), bytes, text: mnemonic, symbol: symbolAt(target, address), file, line }, next };
}

/** Decodes for as long as `more` holds. `end` is the address after the last instruction. */
function decodeFrom(
  target: Target,
  start: bigint,
  more: (address: bigint, count: number) => boolean,
): { instructions: Instruction[]; end: bigint } {
  const instructions: Instruction[] = [];
  let address = start;
  while (more(address, instructions.length)) {
    const { instruction, next } = instructionAt(target, address);
    instructions.push(instruction);
    address = next > address ? next : address + 1n;
  }
  return { instructions, end: address };
}

/** Instructions cannot be decoded backwards, so this starts early, at a function's start if it can, and must land on `end`. */
function someBefore(target: Target, end: bigint): Instruction[] {
  const last = end - 1n;
  const { displacement } = placeOf(target, last);
  const starts = Array.from({ length: BLIND_STARTS }, (_, index) => end - BigInt(BLIND_LEAD_IN - index));
  if (displacement !== undefined && displacement < LONGEST_LEAD_IN) starts.unshift(last - displacement);
  for (const start of starts.filter((candidate) => candidate >= 0n)) {
    const decoded = decodeFrom(target, start, (address) => address < end);
    if (decoded.end === end) return decoded.instructions;
  }
  return [{ address: hex(last) }];
}

function instructionsBefore(target: Target, end: bigint, count: number): Instruction[] {
  const found: Instruction[] = [];
  for (let to = end; found.length < count && to > 0n; to = BigInt(found[0]!.address)) found.unshift(...someBefore(target, to));
  return found.slice(-count);
}

/** An image has no thread, so it starts at its entry point. */
function defaultStart(target: Target, frame: number | undefined): bigint {
  const { main } = target.modules;
  if (target.isImage && main) return main.base + BigInt(target.symbolFiles.image(main)?.entry ?? 0);
  return target.stacks.at(frame).physical.context.ip;
}

/** `offset` is in instructions. */
export function disassemble(target: Target, { address, count, offset, frame }: Args<'disassemble'>): Instruction[] {
  const start = address ? addressOf(target, address, frame) : defaultStart(target, frame);
  target.symbolFiles.fetch([target.modules.at(start)]);
  // This loads the module's symbols, which maps its image: a small dump lacks the code itself.
  placeOf(target, start);
  // The editor gives an offset, and wants a row for every place, readable or not.
  if (offset === undefined && !target.memory.exact(start, 1)) throw unreadable(hex(start));
  const earlier = offset !== undefined && offset < 0 ? instructionsBefore(target, start, -offset) : [];
  const skipped = Math.max(0, offset ?? 0);
  const { instructions } = decodeFrom(target, start, (_, done) => done < skipped + count - earlier.length);
  return [...earlier, ...instructions.slice(skipped)].slice(0, count);
}
