// Lines for the supervisor that can wait a moment, in memory that the two threads share. Waking the I/O thread for each of a
// thousand exceptions a second costs more than the exceptions do. The engine thread cannot keep them: it may block for good.

/** Some hundreds of lines. A power of two, so that the counts can wrap around. */
const CAPACITY = 1 << 16;
/** The counts of bytes that have been put and taken, and 1 while the I/O thread has been told to come. */
const Header = { put: 0, taken: 1, isDue: 2, count: 3 };
const HEADER_BYTES = Header.count * Uint32Array.BYTES_PER_ELEMENT;

export const outboxMemory = (): SharedArrayBuffer => new SharedArrayBuffer(HEADER_BYTES + CAPACITY);

/** A ring, which one thread fills and the other empties. */
export class Outbox {
  private readonly header: Uint32Array;
  private readonly ring: Buffer;

  constructor(memory: SharedArrayBuffer) {
    this.header = new Uint32Array(memory, 0, Header.count);
    this.ring = Buffer.from(memory, HEADER_BYTES);
  }

  /** `first` means that the other thread has to be told to take it. */
  put(line: string): 'first' | 'added' | 'full' {
    const { header, ring } = this;
    const bytes = Buffer.from(line);
    const put = Atomics.load(header, Header.put);
    if (((put - Atomics.load(header, Header.taken)) >>> 0) + bytes.length > CAPACITY) return 'full';
    const beforeEnd = bytes.copy(ring, put % CAPACITY);
    bytes.copy(ring, 0, beforeEnd);
    Atomics.add(header, Header.put, bytes.length);
    return Atomics.exchange(header, Header.isDue, 1) === 0 ? 'first' : 'added';
  }

  take(): Buffer | undefined {
    const { header, ring } = this;
    Atomics.store(header, Header.isDue, 0);
    const taken = Atomics.load(header, Header.taken);
    const length = (Atomics.load(header, Header.put) - taken) >>> 0;
    if (length === 0) return undefined;
    const bytes = Buffer.concat([ring.subarray(taken % CAPACITY), ring], length);
    Atomics.add(header, Header.taken, length);
    return bytes;
  }
}
