// Reading the kernel's structures through its own symbols, where any page may be missing.
import { needsKernelSymbols } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { link } from '../io/link';
import type { Walked } from '../../protocol';
import { tryAddress } from '../target/operands';
import type { Target } from '../target/target';
import type { CType } from '../values/ctype';
import { Datum, Unavailable } from '../values/datum';
import { typesOf } from '../values/types';

/** Judged: no sound list of processes or devices comes near this, so a longer one is corrupt. */
const LONGEST_LIST = 100_000;
/** A small dump may lack hundreds of parts, and the first few make the point. */
const MOST_WARNINGS = 8;
/** In bytes: 1,024 characters hold any usual path, and bound the read of a corrupt string. */
const LONGEST_TEXT = 2048;

/** One answer's reading of the kernel's structures, with a note of each part that was not there. */
export class Walk {
  private readonly warnings = new Set<string>();
  private readonly qualifier: string;

  constructor(readonly target: Target) {
    const kernel = target.modules.named('nt');
    target.symbolFiles.fetch([kernel]);
    this.qualifier = kernel ? 'nt!' : '';
  }

  /** What a result says about its missing parts. */
  get remarks(): Walked {
    return this.warnings.size ? { partial: true, warnings: [...this.warnings].slice(0, MOST_WARNINGS) } : {};
  }

  /** A part that cannot be read costs only itself. */
  part<T>(what: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (problem) {
      if (!(problem instanceof Unavailable)) throw problem;
      this.warnings.add(`${what} is missing: ${problem.why}.`);
      return undefined;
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
    if (value === undefined) throw new Unavailable('memory-missing', `the memory at ${hex(address)} is not there`);
    return value;
  }

  /** The first of the members that exists: their names differ between versions of Windows. */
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
    const size = Math.min(Number(this.number(string, 'Length')), LONGEST_TEXT);
    return string.at(this.number(string, 'Buffer'), string.type).bytes(size).toString('utf16le');
  }

  /** Follows `next` until it gives 0 or `end`. A list that is cut short gives what there is of it. */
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
