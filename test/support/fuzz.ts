// Seeded damage to a parser's input, under caps on time and memory.
import { createContext, Script } from 'node:vm';
import { seeded } from './random';

/** For one input. These take milliseconds, so this is a limit against hangs. */
const TIME_LIMIT = 10_000;
/** Buffers lie outside the heap, whose own cap does not see them. */
const MOST_BYTES_READ = 256 << 20;

/** A copy with a few numbers, bits or runs of bytes changed, and now and then cut short. The first `spared` bytes stay. */
export function mutated(original, random, spared = 0) {
  const bytes = Buffer.from(original);
  const pick = (choices) => choices[random(choices.length)];
  // Headers and tables are at the start of most files, and at the end of some.
  const span = bytes.length - spared - 4;
  const place = () => spared + pick([random(span), random(Math.min(span, 400)), span - 1 - random(Math.min(span, 400))]);
  const changes = [
    (at) => bytes.writeUInt32LE(pick([0, 1, 0xffff, 0x7fffffff, 0xffffffff, random(bytes.length), random(2 ** 32)]), at - (at % 4)),
    (at) => bytes.writeUInt8(bytes[at] ^ (1 << random(8)), at),
    (at) => bytes.fill(pick([0, 0xff]), at, Math.min(bytes.length, at + random(64))),
    (at) => bytes.copy(bytes, at, place()),
  ];
  for (let left = 1 + random(6); left > 0; left--) pick(random(20) ? changes.slice(0, 3) : changes)(place());
  return random(10) ? bytes : bytes.subarray(0, spared + random(span));
}

/** Reads as from a file: each read is a new buffer, and there is nothing past the end. */
function cappedReader(bytes) {
  let total = 0;
  return (offset, size) => {
    const part = Buffer.from(bytes.subarray(offset, offset + size));
    total += part.length;
    if (total > MOST_BYTES_READ) throw new Error(`It read over ${MOST_BYTES_READ} bytes of a file of ${bytes.length}.`);
    return part;
  };
}

const call = new Script('work()');
const context = createContext();

/** Unlike mocha's limit, this one ends a loop that never yields. */
function withTimeLimit(work) {
  context.work = work;
  return call.runInContext(context, { timeout: TIME_LIMIT });
}

function asJson(_key, value) {
  if (typeof value === 'bigint') return String(value);
  return value instanceof Map || value instanceof Set ? [...value] : value;
}

/** Throws if `parse` does, or passes a cap. Returns how many of its results differ from that for the undamaged input. */
export function fuzz(name, original, rounds, parse, spared = 0) {
  const random = seeded(21);
  const resultFor = (bytes) => {
    const result = withTimeLimit(() => parse(cappedReader(bytes), bytes));
    return JSON.stringify(result, asJson);
  };
  const undamaged = resultFor(original);
  let differing = 0;
  for (let round = 0; round < rounds; round++) {
    try {
      if (resultFor(mutated(original, random, spared)) !== undamaged) differing++;
    } catch (cause) {
      throw new Error(`${name} failed in round ${round}`, { cause });
    }
  }
  return differing;
}
