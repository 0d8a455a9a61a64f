// Which code belongs to an inlined function. Its record says so in "binary annotations": a small program of offsets and lengths.
import type { Range } from './model';

/** BinaryAnnotationOpcode. The others change only the line, the column or the file, and take one operand. */
const Opcode = {
  Invalid: 0,
  CodeOffset: 1,
  ChangeCodeOffsetBase: 2,
  ChangeCodeOffset: 3,
  ChangeCodeLength: 4,
  ChangeCodeOffsetAndLineOffset: 11,
  ChangeCodeLengthAndCodeOffset: 12,
};

/** `chunks` are the pieces of the function that it was inlined into. */
export function inlineRanges(annotations: Buffer, chunks: Range[]): Range[] {
  const ranges: Range[] = [];
  let at = 0;
  let chunk = chunks[0];
  let offset = 0;
  let openedAt: number | undefined;

  /** The high bits of the first byte say whether it has one, two or four. */
  function compressed(): number {
    const first = annotations.readUInt8(at);
    if (first < 0x80) return annotations.readUInt8(at++);
    const size = first < 0xc0 ? 2 : 4;
    at += size;
    return annotations.readUIntBE(at - size, size) & (size === 2 ? 0x3fff : 0x1fffffff);
  }

  function advance(distance: number): void {
    offset += distance;
    openedAt ??= offset;
  }

  function close(length: number): void {
    if (chunk) ranges.push({ start: chunk.start + BigInt(openedAt ?? offset), end: chunk.start + BigInt(offset + length) });
    openedAt = undefined;
  }

  while (at < annotations.length) {
    const opcode = compressed();
    if (opcode === Opcode.Invalid) break;
    const operand = compressed();
    if (opcode === Opcode.CodeOffset) offset = operand;
    else if (opcode === Opcode.ChangeCodeOffset) advance(operand);
    else if (opcode === Opcode.ChangeCodeOffsetAndLineOffset) advance(operand & 0xf);
    else if (opcode === Opcode.ChangeCodeOffsetBase) {
      chunk = chunks[operand];
      offset = 0;
    } else if (opcode === Opcode.ChangeCodeLength) {
      close(operand);
      offset += operand;
    } else if (opcode === Opcode.ChangeCodeLengthAndCodeOffset) {
      advance(compressed());
      close(operand);
    }
  }
  return ranges;
}
