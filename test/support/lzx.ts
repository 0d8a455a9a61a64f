// A small LZX compressor and cabinet writer, since no tool on Linux makes them. It aims to use every feature, not to pack well.
const FRAME = 0x8000;
const SLOT_COUNTS = { 15: 30, 16: 32, 17: 34, 18: 36, 19: 38, 20: 42, 21: 50 };
const BLOCK_TYPES = { verbatim: 1, aligned: 2, uncompressed: 3 };
const footerBits = (slot) => Math.min(17, Math.max(0, Math.floor(slot / 2) - 1));

class BitWriter {
  bytes = [];
  pending = '';

  text(bits) {
    this.pending += bits;
    while (this.pending.length >= 16) {
      const word = parseInt(this.pending.slice(0, 16), 2);
      this.bytes.push(word & 0xff, word >> 8);
      this.pending = this.pending.slice(16);
    }
  }

  number(value, count) {
    if (count) this.text(value.toString(2).padStart(count, '0'));
  }

  fillWord() {
    if (this.pending) this.text('0'.repeat(16 - this.pending.length));
  }
}

/** A complete code for the symbols that occur: a Huffman tree over the roots of their counts, which keeps it shallow. */
function treeFor(symbols, size) {
  const counts = new Array(size).fill(0);
  for (const symbol of symbols) counts[symbol]++;
  // A tree needs two leaves.
  counts[0] ||= 1;
  counts[1] ||= 1;
  const lengths = new Array(size).fill(0);
  const nodes = counts.flatMap((count, symbol) => (count ? [{ weight: Math.sqrt(count), leaves: [symbol] }] : []));
  while (nodes.length > 1) {
    const [a, b] = nodes.sort((x, y) => x.weight - y.weight).splice(0, 2);
    nodes.push({ weight: a.weight + b.weight, leaves: [...a.leaves, ...b.leaves] });
    for (const leaf of nodes.at(-1).leaves) lengths[leaf]++;
  }
  const codes = [];
  let next = 0;
  for (let length = 1; length <= 16; length++) {
    next *= 2;
    for (let symbol = 0; symbol < size; symbol++)
      if (lengths[symbol] === length) codes[symbol] = (next++).toString(2).padStart(length, '0');
  }
  return { lengths, codes };
}

function writeLengths(out, lengths, previous) {
  const steps = [];
  for (let at = 0; at < lengths.length; at += steps.at(-1).run) {
    let same = 1;
    while (lengths[at + same] === lengths[at]) same++;
    const difference = (previous[at] - lengths[at] + 17) % 17;
    if (lengths[at] === 0 && same >= 20) steps.push({ code: 18, run: Math.min(same, 51), least: 20, bits: 5 });
    else if (lengths[at] === 0 && same >= 4) steps.push({ code: 17, run: same, least: 4, bits: 4 });
    else if (same >= 4) steps.push({ code: 19, run: Math.min(same, 5), least: 4, bits: 1, difference });
    else steps.push({ code: difference, run: 1, least: 1, bits: 0 });
  }
  const pretree = treeFor(
    steps.flatMap(({ code, difference }) => [code, difference ?? code]),
    20,
  );
  for (const length of pretree.lengths) out.number(length, 4);
  for (const { code, run, least, bits, difference } of steps) {
    out.text(pretree.codes[code]);
    out.number(run - least, bits);
    if (difference !== undefined) out.text(pretree.codes[difference]);
  }
}

function withAbsoluteCalls(plain, translationSize) {
  const data = Buffer.from(plain);
  for (let start = 0; start < data.length; start += FRAME) {
    for (let at = start; at < Math.min(start + FRAME, data.length) - 10; at++) {
      if (data[at] !== 0xe8) continue;
      const relative = data.readInt32LE(at + 1);
      if (relative >= -at && relative < translationSize)
        data.writeInt32LE(relative < translationSize - at ? relative + at : relative - translationSize, at + 1);
      at += 4;
    }
  }
  return data;
}

class Compressor {
  out = new BitWriter();
  frames = [];
  position = 0;
  offsets = [1, 1, 1];
  /** Where each three bytes were last seen. */
  seen = new Map();

  constructor(data, windowBits) {
    this.data = data;
    this.windowSize = 2 ** windowBits;
    this.main = new Array(256 + 8 * SLOT_COUNTS[windowBits]).fill(0);
    this.lengths = new Array(249).fill(0);
  }

  advance(count) {
    this.position += count;
    if (this.position % FRAME !== 0 && this.position !== this.data.length) return;
    this.out.fillWord();
    this.frames.push({ data: Buffer.from(this.out.bytes.splice(0)), size: this.position - FRAME * this.frames.length });
  }

  /** No match crosses the end of a block or of a frame. */
  longestMatch(at, end) {
    const limit = Math.min(257, end - at, FRAME - (at % FRAME));
    const start = this.data.toString('latin1', at, at + 3);
    const candidates = [...this.offsets, at - (this.seen.get(start) ?? at)];
    this.seen.set(start, at);
    let best = { length: 1 };
    for (const offset of candidates.filter((distance) => distance > 0 && distance <= Math.min(at, this.windowSize - 4))) {
      let length = 0;
      while (length < limit && this.data[at + length] === this.data[at + length - offset]) length++;
      if (length > best.length) best = { length, offset };
    }
    return best;
  }

  slotFor(offset) {
    const repeated = this.offsets.indexOf(offset);
    if (repeated >= 0) {
      this.offsets[repeated] = this.offsets[0];
      this.offsets[0] = offset;
      return { slot: repeated, footer: 0 };
    }
    this.offsets = [offset, ...this.offsets.slice(0, 2)];
    let slot = 0;
    let footer = offset + 2;
    for (; footer >= 2 ** footerBits(slot); slot++) footer -= 2 ** footerBits(slot);
    return { slot, footer };
  }

  tokensUpTo(end) {
    const tokens = [];
    for (let at = this.position; at < end; at += tokens.at(-1).length) {
      const { length, offset } = this.longestMatch(at, end);
      if (offset === undefined) {
        tokens.push({ symbol: this.data[at], length, footer: 0, bits: 0 });
        continue;
      }
      const { slot, footer } = this.slotFor(offset);
      tokens.push({ symbol: 256 + slot * 8 + Math.min(7, length - 2), length, footer, bits: footerBits(slot) });
    }
    return tokens;
  }

  writeUncompressed(size) {
    const { out } = this;
    out.text('0'.repeat(16 - out.pending.length));
    out.bytes.push(...new Uint8Array(Uint32Array.from(this.offsets).buffer));
    for (let left = size; left > 0; left--) {
      out.bytes.push(this.data[this.position]);
      if (left === 1 && size % 2) out.bytes.push(0);
      this.advance(1);
    }
  }

  writeCompressed(size, aligned) {
    const { out } = this;
    const tokens = this.tokensUpTo(this.position + size);
    const main = treeFor(
      tokens.map(({ symbol }) => symbol),
      this.main.length,
    );
    const lengths = treeFor(
      tokens.filter(({ length }) => length >= 9).map(({ length }) => length - 9),
      249,
    );
    const lowBits = treeFor(
      tokens.map(({ footer }) => footer % 8),
      8,
    );
    if (aligned) for (const length of lowBits.lengths) out.number(length, 3);
    writeLengths(out, main.lengths.slice(0, 256), this.main.slice(0, 256));
    writeLengths(out, main.lengths.slice(256), this.main.slice(256));
    writeLengths(out, lengths.lengths, this.lengths);
    this.main = main.lengths;
    this.lengths = lengths.lengths;
    for (const { symbol, length, footer, bits } of tokens) {
      out.text(main.codes[symbol]);
      if (length >= 9) out.text(lengths.codes[length - 9]);
      if (aligned && bits >= 3) {
        out.number(footer >> 3, bits - 3);
        out.text(lowBits.codes[footer % 8]);
      } else out.number(footer, bits);
      this.advance(length);
    }
  }
}

/** `blocks` lists `[type, size]`, and is repeated until the data ends. Returns the frames. */
export function compressLzx(plain, { windowBits, blocks, translationSize = 0 }) {
  const compressor = new Compressor(translationSize ? withAbsoluteCalls(plain, translationSize) : plain, windowBits);
  const { out } = compressor;
  out.number(translationSize ? 1 : 0, 1);
  if (translationSize) out.number(translationSize, 32);
  for (let index = 0; compressor.position < plain.length; index++) {
    const [type, most] = blocks[index % blocks.length];
    const size = Math.min(most, plain.length - compressor.position);
    out.number(BLOCK_TYPES[type], 3);
    out.number(size, 24);
    if (type === 'uncompressed') compressor.writeUncompressed(size);
    else compressor.writeCompressed(size, type === 'aligned');
  }
  return compressor.frames;
}

const u16 = (...values) => Buffer.from(Uint16Array.from(values).buffer);
const u32 = (...values) => Buffer.from(Uint32Array.from(values).buffer);

function dataBlock({ data, size }) {
  const sizes = u16(data.length, size);
  let checksum = sizes.readInt32LE();
  for (let at = 0; at < data.length; at += 4) {
    const word = data.subarray(at, at + 4);
    checksum ^= word.length === 4 ? word.readInt32LE() : word.readUIntBE(0, word.length);
  }
  return Buffer.concat([u32(checksum), sizes, data]);
}

/** A cabinet with one folder, whose frames hold the files one after another. `files` maps names to sizes. */
export function lzxCabinet(files, frames, windowBits) {
  const DATE = 0x5021;
  let start = 0;
  const records = Object.entries(files).flatMap(([name, size]) => {
    start += size;
    return [u32(size, start - size), u16(0, DATE, 0, 0), Buffer.from(`${name}\0`)];
  });
  const fileTable = Buffer.concat(records);
  const data = Buffer.concat(frames.map(dataBlock));
  const filesAt = 44;
  const dataAt = filesAt + fileTable.length;
  const header = [Buffer.from('MSCF'), u32(0, dataAt + data.length, 0, filesAt, 0), u16(0x103, 1, Object.keys(files).length, 0, 0, 0)];
  const folder = [u32(dataAt), u16(frames.length, 3 | (windowBits << 8))];
  return Buffer.concat([...header, ...folder, fileTable, data]);
}
