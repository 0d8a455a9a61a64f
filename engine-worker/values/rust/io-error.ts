// On 64-bit targets `std::io::Error` is one word, whose two low bits say what the others are: std/src/io/error/repr_bitpacked.rs.
import { Datum } from '../datum';
import { rustType, unwrapped } from './types';
import { holding, type RustView } from './view';

const Tag = { simpleMessage: 0n, custom: 1n, os: 2n, simple: 3n };
const TAG_MASK = 3n;

export function ioErrorView(datum: Datum): RustView | undefined {
  const word = datum.type.name === 'std::io::error::Error' ? unwrapped(datum) : undefined;
  if (word?.type.kind !== 'pointer' || word.type.size !== 8) return undefined;
  const tag = word.integer & TAG_MASK;
  const high = word.integer >> 32n;
  if (tag === Tag.os) return { variant: 'Os', named: [['code', Datum.of(datum.target, 'int', high)]] };
  if (tag === Tag.simple) {
    const kind = rustType(datum, 'std::io::error::ErrorKind');
    return kind && { variant: 'Kind', named: [['0', Datum.of(datum.target, kind, high)]] };
  }
  const details = rustType(datum, tag === Tag.custom ? 'std::io::error::Custom' : 'std::io::error::SimpleMessage');
  return details && holding(datum.at(word.integer - tag, details));
}
