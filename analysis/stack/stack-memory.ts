import { pointerSizeOf, type MemoryReader } from '../target-reader';
import { pointerIn } from './context';
import { storedExceptions, type StoredException } from './stored-exceptions';

/** What the linker reserves for a stack by default. It is read when the stack's end is not known. */
const DEFAULT_STACK = 1 << 20;
/** A choice: an end further off than this is taken for damage. */
const LARGEST_STACK = 16 << 20;
const PAGE = 0x1000n;
/** After an overflow the stack pointer lies in the guard pages, which dumps leave out. A choice: room for four of them. */
const LARGEST_GAP = 4n * PAGE;

/** A copy of a stack from some stack pointer up, read once. */
export class StackMemory {
  base = 0n;
  /** Innermost first. */
  exceptions: StoredException[] = [];
  private bytes: Buffer = Buffer.alloc(0);
  private readonly pointerSize: number;

  constructor(
    private readonly reader: MemoryReader,
    private readonly end: bigint | undefined,
  ) {
    this.pointerSize = pointerSizeOf(reader);
  }

  /** Reads again only if `sp` is outside the copy, as when a walk crosses to another stack. */
  cover(sp: bigint): void {
    if (this.slot(sp) !== undefined) return;
    const size = this.end ? Number(this.end - sp) : 0;
    const length = size > 0 && size < LARGEST_STACK ? size : DEFAULT_STACK;
    for (let base = sp; base <= sp + LARGEST_GAP; base += PAGE - (base % PAGE)) {
      this.base = base;
      this.bytes = this.reader.read(base, Math.max(0, length - Number(base - sp)));
      if (this.bytes.length) break;
    }
    this.exceptions = storedExceptions(this.reader.arch, this.base, this.bytes);
  }

  /** The pointer-sized value at an address. */
  slot(address: bigint): bigint | undefined {
    const offset = Number(address - this.base);
    return offset >= 0 && offset + this.pointerSize <= this.bytes.length ? pointerIn(this.bytes, offset, this.pointerSize) : undefined;
  }
}
