// Reading the kernel's structures through its own symbols, where any page may be missing.
import { needsKernelSymbols } from '../../common/errors/target';
import { link } from '../io/link';
import type { Walked } from '../../protocol';
import { tryAddress } from '../target/operands';
import type { Target } from '../target/target';
import type { CType } from '../values/ctype';
import { Datum, Unavailable } from '../values/datum';
import { typesOf } from '../values/types';

const LONGEST_LIST = 100_000;

export class Walk {
  private readonly warnings = new Set<string>();
  private readonly qualifier: string;

  constructor(readonly target: Target) {
    const kernel = target.modules.named('nt');
    target.symbolFiles.fetch([kernel]);
    this.qualifier = kernel ? 'nt!' : '';
  }

  /** For the result. */
  get remarks(): Walked {
    return this.warnings.size ? { partial: true, warnings: [...this.warnings].slice(0, 8) } : {};
  }

  /** A part that cannot be read costs only itself. */
  part<T>(what: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (problem) {
      if (!(problem instanceof Unavailable)) throw problem;
      return void this.warnings.add(`${what} is missing: ${problem.why}.`);
    }
  }

  type(name: string): CType {
    const type = typesOf(this.target).find(this.qualifier + name);
    if (!type?.size) throw needsKernelSymbols(name);
    return type;
  }

  at(name: string, address: bigint): Datum {
    return new Datum(this.target, this.type(name), { address });
  }

  /** Public symbols have no type, so only the address is used. */
  global(name: string): bigint | undefined {
    return tryAddress(this.target, this.qualifier + name);
  }

  pointer(address: bigint): bigint {
    const value = this.target.memory.pointer(address);
    if (value === undefined) throw new Unavailable('memory-missing', `the memory at 0x${address.toString(16)} is not there`);
    return value;
  }

  field(datum: Datum, ...paths: string[]): Datum {
    const found = datum.find(...paths);
    if (!found) throw needsKernelSymbols(`${datum.type.name}.${paths[0]}`);
    return found;
  }

  number(datum: Datum, ...paths: string[]): bigint {
    return this.field(datum, ...paths).integer;
  }

  /** Of a UNICODE_STRING. */
  text(string: Datum): string {
    return string
      .at(this.number(string, 'Buffer'), string.type)
      .bytes(Number(this.number(string, 'Length') & 0x7fen))
      .toString('utf16le');
  }

  /** Follows `next` until it gives 0 or comes round. */
  chain(what: string, first: () => bigint, next: (address: bigint) => bigint, end = 0n): bigint[] {
    const seen = new Set<bigint>();
    this.part(`The rest of ${what}`, () => {
      for (let address = first(); address !== end && address !== 0n; address = next(address)) {
        link.checkCancelled();
        if (seen.has(address) || seen.size >= LONGEST_LIST) throw new Unavailable('error', 'the list is corrupt');
        seen.add(address);
      }
    });
    return [...seen];
  }
}
