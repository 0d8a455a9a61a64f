// Which of a function's like calls a frame is at. That tells two `throw`s or two locks in one function apart, and outlasts their line numbers.
import { Callees } from '../cause/callees';
import { decodeAll, LONGEST_INSTRUCTION } from '../cause/instruction';
import { decodeStep, type Step } from '../code/decode';
import { callSite, type FactFrame, type Facts } from '../diagnosis/facts';
import { isOwn, isProgram } from '../diagnosis/ownership';
import type { TargetReader } from '../target-reader';

// Choices that bound the time. Blame and a wait's site fall on one of the innermost frames.
const FRAMES_RANKED = 3;
const LARGEST_FUNCTION = 32 * 1024;
const MOST_CALLS = 200;
const THROW = /^_*(cxa_throw|CxxThrowException)$/;

/** The calls and traps of the function that holds `address`. None where its code is not all at hand. */
function callsAround(reader: TargetReader, address: bigint): Step[] {
  const { start, size } = reader.functionAt(address) ?? {};
  if (start === undefined || !size || size > LARGEST_FUNCTION) return [];
  const code = reader.readCode(start, size);
  if (code.length < size) return [];
  const calls: Step[] = [];
  for (let offset = 0; offset < size;) {
    const step = decodeStep(code.subarray(offset, offset + LONGEST_INSTRUCTION), start + BigInt(offset), reader.arch);
    if (!step) break;
    // Compilers put a trap after a call that does not return.
    const isPadding = step.flow === 'trap' && calls.at(-1)?.next === step.address;
    if (step.flow === 'call' || (step.flow === 'trap' && !isPadding)) calls.push(step);
    offset = Number(step.next - start);
  }
  return calls;
}

/** On x64, the second argument of a throw is the address of a description of the type. It is loaded after the call before. */
function typeThrownBy(reader: TargetReader, calls: Step[], call: Step): bigint | undefined {
  const start = calls[calls.indexOf(call) - 1]?.next;
  if (start === undefined) return undefined;
  const between = [...decodeAll(reader.readCode(start, Number(call.address - start)), start, 'x64')];
  const source = between.findLast(({ writes }) => writes.includes('rdx'))?.operands[1];
  return source?.kind === 'memory' && !source.base && !source.index ? source.displacement : undefined;
}

/** Every throw is a call of one function. Those of other types are left out, so that a new one changes no other's rank. */
function ofSameType(reader: TargetReader, calls: Step[], alike: Step[], own: Step): Step[] {
  const isThrow = reader.arch === 'x64' && THROW.test(new Callees(reader).of(own).name ?? '');
  const type = isThrow ? typeThrownBy(reader, calls, own) : undefined;
  return type === undefined ? alike : alike.filter((call) => (typeThrownBy(reader, calls, call) ?? type) === type);
}

/** How many earlier lines of the frame's function make the same call. Lines are counted, since the optimiser copies and reorders code. */
function callRank(reader: TargetReader, { address, function: name, line = 0 }: FactFrame): number {
  const ip = BigInt(address);
  const calls = callsAround(reader, ip - 1n);
  const own = calls.find((step) => step.next === ip) ?? calls.find((step) => step.flow === 'trap' && step.address === ip);
  if (!own) return 0;
  const alike = calls.filter(({ flow, target, slot }) => flow === own.flow && target === own.target && slot === own.slot);
  if (alike.length === 1 || alike.length > MOST_CALLS) return 0;
  const lines = ofSameType(reader, calls, alike, own).flatMap(
    (call) => reader.placesAt(call.address).find((place) => place.function === name)?.line ?? [],
  );
  return new Set(lines.filter((other) => other > 0 && other < line)).size;
}

/** For the innermost frames of the program on each of these stacks. */
export function callRanks(reader: TargetReader, stacks: FactFrame[][]): Facts['callRanks'] {
  const ranks: Record<string, number> = {};
  for (const frames of stacks) {
    const withLines = frames.filter(({ line }) => line !== undefined);
    const innermost = [...withLines.filter(isProgram).slice(0, 1), ...withLines.filter(isOwn).slice(0, FRAMES_RANKED)];
    for (const frame of innermost) ranks[callSite(frame)] ??= callRank(reader, frame);
  }
  return ranks;
}
