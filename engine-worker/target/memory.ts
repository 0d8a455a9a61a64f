import { LAYOUTS, pointerIn } from '../../analysis/stack/context';
import { attempt } from '../com/call';
import type { TargetState } from './state';

const PAGE = 0x1000n;

/** The target's memory. Addresses are plain here; the engine wants 32-bit ones sign-extended. */
export class Memory {
  constructor(private readonly target: TargetState) {}

  get pointerSize(): 4 | 8 {
    return LAYOUTS[this.target.arch].pointerSize;
  }

  toEngine(address: bigint): bigint {
    return BigInt.asUintN(64, this.target.narrow ? BigInt.asIntN(32, address) : address);
  }

  fromEngine(address: bigint): bigint {
    return this.pointerSize === 4 && address >> 31n === 0x1ffffffffn ? BigInt.asUintN(32, address) : address;
  }

  /** As many bytes as can be read from `address` on. */
  read(address: bigint, size: number): Buffer {
    const bytes = Buffer.allocUnsafe(size);
    if (size === 0 || address < 0n || address >> (this.target.narrow ? 32n : 64n)) return bytes.subarray(0, 0);
    const once = (offset: number, length: number): number =>
      attempt(() => this.target.engine.data.ReadVirtual(this.toEngine(address + BigInt(offset)), bytes.subarray(offset), length)) ?? 0;
    let done = once(0, size);
    // A live read fails whole when one of its pages does.
    for (let more = done === 0 && (address % PAGE) + BigInt(size) > PAGE; more && done < size;) {
      const length = Math.min(size - done, Number(PAGE - ((address + BigInt(done)) % PAGE)));
      const got = once(done, length);
      done += got;
      more = got === length;
    }
    return bytes.subarray(0, done);
  }

  /** All of the bytes, or nothing. */
  exact(address: bigint, size: number): Buffer | undefined {
    const bytes = this.read(address, size);
    return bytes.length === size ? bytes : undefined;
  }

  pointer(address: bigint): bigint | undefined {
    const bytes = this.exact(address, this.pointerSize);
    return bytes && pointerIn(bytes, 0, bytes.length);
  }

  uint32(address: bigint): number | undefined {
    return this.exact(address, 4)?.readUInt32LE();
  }

  /** The next address after `address` at which reading might succeed. */
  nextReadable(address: bigint): bigint {
    const pageEnd = (address | (PAGE - 1n)) + 1n;
    const region = attempt(() => this.target.engine.data.GetValidRegionVirtual(this.toEngine(address), Number(pageEnd - address)));
    const next = region?.[1] ? this.fromEngine(region[0]) : pageEnd;
    return next > address && next < pageEnd ? next : pageEnd;
  }

  write(address: bigint, bytes: Buffer): number {
    this.target.changed();
    return this.target.engine.data.WriteVirtual(this.toEngine(address), bytes, bytes.length);
  }

  /** `undefined` where the target does not say. */
  isExecutable(address: bigint): boolean | undefined {
    if (this.target.minidump && !this.target.minidump.hasRegions) return undefined;
    const information = Buffer.alloc(48);
    if (attempt(() => this.target.engine.data.QueryVirtual(this.toEngine(address), information)) === undefined) return undefined;
    const [base, size] = [this.fromEngine(information.readBigUInt64LE(0)), information.readBigUInt64LE(24)];
    return address >= base && address < base + size ? (information.readUInt32LE(36) & 0xf0) !== 0 : undefined;
  }
}
