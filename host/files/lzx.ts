// LZX as cabinets use it. The terms are those of [MS-PATCH], which describes its successor.
// The stream is a series of blocks, each with its own Huffman trees. Its output is cut into frames of 32 KiB, wherever blocks end.

/** One CFDATA of a cabinet. */
export interface PackedFrame {
  data: Buffer;
  /** Unpacked. */
  size: number;
}

const BlockType = { verbatim: 1, alignedOffset: 2, uncompressed: 3 };
/** Pretree codes that stand for runs; the codes below them are differences of one length. */
const Run = { fewZeroes: 17, manyZeroes: 18, same: 19 };

const LITERALS = 256;
const SHORTEST_MATCH = 2;
/** A match's symbol holds its position slot and one of eight length headers. The last header says that more length follows. */
const LENGTH_HEADERS = 8;
const LENGTH_TREE_SIZE = 249;
const PRETREE_SIZE = 20;
const ALIGNED_BITS = 3;
const LONGEST_CODE = 16;
/** The first position slots stand for the offsets that were used last. */
const REPEATED_OFFSETS = 3;

/** By the window's size in bits. */
const POSITION_SLOTS: Record<number, number> = { 15: 30, 16: 32, 17: 34, 18: 36, 19: 38, 20: 42, 21: 50 };
const FOOTER_BITS = Array.from({ length: 50 }, (_, slot) => Math.min(17, Math.max(0, (slot >> 1) - 1)));
const SLOT_BASES = FOOTER_BITS.reduce((bases, bits, slot) => [...bases, bases[slot]! + 2 ** bits], [0]);

const CALL_OPCODE = 0xe8;
const CALL_LENGTH = 5;
/** Calls are not translated in a frame's last bytes, nor past the first gigabyte. */
const UNTRANSLATED_TAIL = 10;
const TRANSLATED_BYTES = 2 ** 30;

const damaged = (): Error => new Error('its LZX data is damaged');

/** Reads 16-bit little-endian words, most significant bit first. */
class BitReader {
  private data: Buffer = Buffer.alloc(0);
  private at = 0;
  private word = 0;
  private bitsLeft = 0;

  append(data: Buffer): void {
    this.data = Buffer.concat([this.data.subarray(this.at), data]);
    this.at = 0;
  }

  byte(): number {
    if (this.at >= this.data.length) throw damaged();
    return this.data[this.at++]!;
  }

  uint32(): number {
    return Buffer.of(this.byte(), this.byte(), this.byte(), this.byte()).readUInt32LE();
  }

  bit(): number {
    if (this.bitsLeft === 0) {
      this.word = this.byte() | (this.byte() << 8);
      this.bitsLeft = 16;
    }
    this.bitsLeft--;
    return (this.word >> this.bitsLeft) & 1;
  }

  bits(count: number): number {
    let value = 0;
    for (let index = 0; index < count; index++) value = value * 2 + this.bit();
    return value;
  }

  skipRestOfWord(): void {
    this.bitsLeft = 0;
  }
}

/** A canonical Huffman code, given by the length of each symbol's code. */
class Tree {
  /** How many codes have each length. */
  private readonly counts = new Array<number>(LONGEST_CODE + 1).fill(0);
  /** In the order of their codes. */
  private readonly symbols: number[];

  constructor(lengths: ArrayLike<number> = []) {
    this.symbols = Array.from(lengths, (_, symbol) => symbol)
      .filter((symbol) => lengths[symbol])
      .sort((a, b) => lengths[a]! - lengths[b]! || a - b);
    for (const symbol of this.symbols) this.counts[lengths[symbol]!]!++;
  }

  /** The small trees are sent as plain lengths of a few bits each. */
  static readPlain(input: BitReader, size: number, bitsEach: number): Tree {
    return new Tree(Array.from({ length: size }, () => input.bits(bitsEach)));
  }

  read(input: BitReader): number {
    // `code` counts from the first code of the current length, and `first` is that code's place in `symbols`.
    let code = 0;
    let first = 0;
    for (let length = 1; length <= LONGEST_CODE; length++) {
      const count = this.counts[length]!;
      code = code * 2 + input.bit();
      if (code < count) return this.symbols[first + code]!;
      first += count;
      code -= count;
    }
    throw damaged();
  }
}

/** The large trees are sent as differences from the previous block's lengths, which a pretree encodes. */
function updateLengths(input: BitReader, lengths: Uint8Array): void {
  const pretree = Tree.readPlain(input, PRETREE_SIZE, 4);
  let at = 0;
  const changedBy = (difference: number): number => (lengths[at]! - difference + 2 * (LONGEST_CODE + 1)) % (LONGEST_CODE + 1);
  const fill = (count: number, length: number): void => {
    lengths.fill(length, at, at + count);
    at += count;
  };
  while (at < lengths.length) {
    const code = pretree.read(input);
    if (code === Run.fewZeroes) fill(4 + input.bits(4), 0);
    else if (code === Run.manyZeroes) fill(20 + input.bits(5), 0);
    else if (code === Run.same) fill(4 + input.bit(), changedBy(pretree.read(input)));
    else fill(1, changedBy(code));
  }
}

/** The compressor makes the operands of x86 calls absolute, so that they repeat. `start` is where the frame lies in the output. */
function restoreCalls(frame: Buffer, start: number, translationSize: number): void {
  const end = frame.length - UNTRANSLATED_TAIL;
  for (let at = frame.indexOf(CALL_OPCODE); at >= 0 && at < end; at = frame.indexOf(CALL_OPCODE, at + CALL_LENGTH)) {
    const position = start + at;
    const absolute = frame.readInt32LE(at + 1);
    if (absolute < -position || absolute >= translationSize) continue;
    frame.writeInt32LE(absolute >= 0 ? absolute - position : absolute + translationSize, at + 1);
  }
}

class Decoder {
  private readonly input = new BitReader();
  private readonly window: Buffer;
  private readonly mainLengths: Uint8Array;
  private readonly lengthLengths = new Uint8Array(LENGTH_TREE_SIZE);
  private mainTree = new Tree();
  private lengthTree = new Tree();
  private alignedTree = new Tree();
  /** The latest first. */
  private offsets = [1, 1, 1];
  private block = { type: 0, size: 0, end: 0 };
  /** How many bytes have been unpacked. */
  private position = 0;
  private frameStart = 0;
  /** From the stream's header; 0 when calls were not translated. */
  private translationSize?: number;

  constructor(windowBits: number) {
    const slots = POSITION_SLOTS[windowBits];
    if (!slots) throw damaged();
    this.window = Buffer.alloc(2 ** windowBits);
    this.mainLengths = new Uint8Array(LITERALS + slots * LENGTH_HEADERS);
  }

  private inWindow(position: number): number {
    return position & (this.window.length - 1);
  }

  private put(byte: number): void {
    this.window[this.inWindow(this.position)] = byte;
    this.position++;
  }

  private readBlockHeader(): void {
    const { input } = this;
    // An uncompressed block is padded to whole words.
    if (this.block.type === BlockType.uncompressed && this.block.size % 2) input.byte();
    const type = input.bits(3);
    const size = input.bits(24);
    this.block = { type, size, end: this.block.end + size };
    if (type === BlockType.uncompressed) {
      // The padding is 1 to 16 bits, never none.
      input.bit();
      input.skipRestOfWord();
      this.offsets = [input.uint32(), input.uint32(), input.uint32()];
      return;
    }
    if (type === BlockType.alignedOffset) this.alignedTree = Tree.readPlain(input, 2 ** ALIGNED_BITS, 3);
    else if (type !== BlockType.verbatim) throw damaged();
    updateLengths(input, this.mainLengths.subarray(0, LITERALS));
    updateLengths(input, this.mainLengths.subarray(LITERALS));
    updateLengths(input, this.lengthLengths);
    this.mainTree = new Tree(this.mainLengths);
    this.lengthTree = new Tree(this.lengthLengths);
  }

  private readFooter(bits: number): number {
    if (this.block.type !== BlockType.alignedOffset || bits < ALIGNED_BITS) return this.input.bits(bits);
    return (this.input.bits(bits - ALIGNED_BITS) << ALIGNED_BITS) + this.alignedTree.read(this.input);
  }

  private readOffset(slot: number): number {
    const { offsets } = this;
    if (slot < REPEATED_OFFSETS) {
      const offset = offsets[slot]!;
      offsets[slot] = offsets[0]!;
      offsets[0] = offset;
    } else {
      // The first slot after the repeated ones is offset 1.
      offsets.unshift(SLOT_BASES[slot]! + this.readFooter(FOOTER_BITS[slot]!) - (REPEATED_OFFSETS - 1));
      offsets.pop();
    }
    return offsets[0]!;
  }

  private readToken(): void {
    const symbol = this.mainTree.read(this.input);
    if (symbol < LITERALS) return this.put(symbol);
    const header = (symbol - LITERALS) % LENGTH_HEADERS;
    const length = SHORTEST_MATCH + header + (header === LENGTH_HEADERS - 1 ? this.lengthTree.read(this.input) : 0);
    const offset = this.readOffset(Math.floor((symbol - LITERALS) / LENGTH_HEADERS));
    for (let index = 0; index < length; index++) this.put(this.window[this.inWindow(this.position - offset)]!);
  }

  unpack({ data, size }: PackedFrame): Buffer {
    const { input, frameStart } = this;
    input.append(data);
    this.translationSize ??= input.bit() ? input.bits(32) : 0;
    while (this.position < frameStart + size) {
      if (this.position >= this.block.end) this.readBlockHeader();
      else if (this.block.type === BlockType.uncompressed) this.put(input.byte());
      else this.readToken();
    }
    input.skipRestOfWord();
    this.frameStart += size;
    // A copy: later matches refer to the window, in which calls stay translated.
    const frame = Buffer.from(this.window.subarray(this.inWindow(frameStart), this.inWindow(frameStart) + size));
    if (this.translationSize && frameStart < TRANSLATED_BYTES) restoreCalls(frame, frameStart, this.translationSize);
    return frame;
  }
}

export function* lzxFrames(frames: Iterable<PackedFrame>, windowBits: number): Generator<Buffer, void> {
  const decoder = new Decoder(windowBits);
  for (const frame of frames) yield decoder.unpack(frame);
}
