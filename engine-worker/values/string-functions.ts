// C's string functions and a standard string's comparisons, worked out from memory. No code runs in the target.
import { hex } from '../../common/hex';
import { link } from '../io/link';
import type { Target } from '../target/target';
import { refuse, scalar } from './arithmetic';
import { viewOf } from './containers';
import { builtInType, type CType } from './ctype';
import { Datum, Unavailable } from './datum';
import type { Arena } from './model';
import { typesOf } from './types';

/** In bytes. It ends the search for a terminator that never comes, and bounds what one hit of a condition reads. */
const LONGEST_TEXT = 16 << 20;
/** In bytes. Most strings end within it; each further read is eight times as long. */
const FIRST_READ = 256;

/** Characters of one size, as bytes. A literal has no address. */
interface Characters {
  bytes: Buffer;
  address?: bigint;
}

const tooLong = (): never => refuse(`it would read more than ${LONGEST_TEXT >> 20} MiB`);

function unreadable(address: bigint): never {
  throw new Unavailable('memory-missing', address ? `the memory at ${hex(address)} cannot be read` : 'an argument is a null pointer');
}

/** In bytes, and only where a character starts; -1 if it is not there. */
function offsetOf(text: Buffer, wanted: Buffer, charSize: number, from = 0): number {
  let offset = text.indexOf(wanted, from);
  while (offset > 0 && offset % charSize !== 0) offset = text.indexOf(wanted, offset + 1);
  return offset;
}

function lastOffsetOf(text: Buffer, wanted: Buffer, charSize: number): number {
  let offset = text.lastIndexOf(wanted);
  while (offset > 0 && offset % charSize !== 0) offset = text.lastIndexOf(wanted, offset - 1);
  return offset;
}

function readExactly({ memory }: Target, address: bigint, size: number): Buffer {
  if (size > LONGEST_TEXT) tooLong();
  const bytes = memory.read(address, size);
  return bytes.length === size ? bytes : unreadable(address + BigInt(bytes.length));
}

/** Without the terminator, and `limit` bytes at most. */
function readTerminated({ memory }: Target, address: bigint, charSize: number, limit: number): Buffer {
  for (let size = FIRST_READ; ; size *= 8) {
    link.checkCancelled();
    const wanted = Math.min(size, limit, LONGEST_TEXT);
    const bytes = memory.read(address, wanted);
    const end = offsetOf(bytes, Buffer.alloc(charSize), charSize);
    if (end >= 0) return bytes.subarray(0, end);
    if (bytes.length < wanted) unreadable(address + BigInt(bytes.length));
    if (wanted === limit) return bytes;
    if (wanted === LONGEST_TEXT) tooLong();
  }
}

function encodeLiteral({ text = '', narrow }: Datum['storage'], charSize: number): Buffer {
  if (charSize === 1) return narrow ?? Buffer.from(text);
  if (charSize === 2) return Buffer.from(text, 'utf16le');
  return Buffer.from(Uint32Array.from(text, (character) => character.codePointAt(0)!).buffer);
}

/** The arguments of one call, each read as what the function takes it for. */
class Call {
  constructor(
    readonly target: Target,
    private readonly arena: Arena,
    private readonly name: string,
    private readonly args: Datum[],
    readonly charSize: number,
  ) {}

  get count(): number {
    return this.args.length;
  }

  private checkCharSize(size: number, type: CType): void {
    if (size !== this.charSize) refuse(`${this.name} takes characters of ${this.charSize * 8} bits, not ${type.name}`);
  }

  /** A count of characters, in bytes. */
  length(index: number): number {
    return Number(BigInt.asUintN(64, scalar(this.args[index]!).integer)) * this.charSize;
  }

  character(index: number): Buffer {
    const bytes = Buffer.alloc(this.charSize);
    bytes.writeUIntLE(Number(BigInt.asUintN(this.charSize * 8, scalar(this.args[index]!).integer)), 0, this.charSize);
    return bytes;
  }

  /** A literal, a character pointer or array, or a standard string; `limit` bytes of it at most. */
  text(index: number, limit = Infinity): Characters {
    const { target, charSize } = this;
    const argument = this.args[index]!;
    const { type, storage } = argument;
    if (storage.text !== undefined) return { bytes: encodeLiteral(storage, charSize).subarray(0, limit) };
    if (type.kind === 'struct' && !storage.problem) {
      const range = viewOf(argument, this.arena)?.text ?? refuse(`${type.name} is not a string that can be read`);
      this.checkCharSize(range.charSize, type);
      const { address, length } = range;
      if (length === undefined) return { address, bytes: readTerminated(target, address, charSize, limit) };
      return { address, bytes: readExactly(target, address, Math.min(length * charSize, limit)) };
    }
    const pointer = scalar(argument);
    if (pointer.type.inner?.size) this.checkCharSize(pointer.type.inner.size, type);
    return { address: pointer.integer, bytes: readTerminated(target, pointer.integer, charSize, limit) };
  }

  /** A C string with its terminator, which `strchr` can find. */
  terminatedText(index: number): Characters {
    const { bytes, address } = this.text(index);
    return { address, bytes: Buffer.concat([bytes], bytes.length + this.charSize) };
  }

  /** What a string's method looks for: text, or one character. */
  needle(index: number): Buffer {
    const { kind } = this.args[index]!.type;
    return kind === 'char' || kind === 'int' ? this.character(index) : this.text(index).bytes;
  }

  memory(index: number, size: number): Characters {
    const argument = this.args[index]!;
    if (argument.storage.text === undefined) {
      const address = scalar(argument).integer;
      return { address, bytes: readExactly(this.target, address, size) };
    }
    const { bytes } = this.terminatedText(index);
    return size > bytes.length ? refuse(`${this.name} would read past the end of the literal`) : { bytes: bytes.subarray(0, size) };
  }

  size(bytes: number): Datum {
    return Datum.of(this.target, typesOf(this.target).find('size_t')!, bytes < 0 ? -1n : BigInt(bytes / this.charSize));
  }

  bool(value: boolean): Datum {
    return Datum.of(this.target, 'bool', value);
  }

  /** -1, 0 or 1. Case is that of the "C" locale, in which a program starts. */
  order(left: Buffer, right: Buffer, { ignoreCase = false } = {}): Datum {
    const { charSize, target } = this;
    const codeAt = (bytes: Buffer, offset: number): number => {
      const code = bytes.readUIntLE(offset, charSize);
      return ignoreCase && code >= 0x41 && code <= 0x5a ? code + 0x20 : code;
    };
    for (let offset = 0; offset < Math.min(left.length, right.length); offset += charSize) {
      const difference = codeAt(left, offset) - codeAt(right, offset);
      if (difference !== 0) return Datum.of(target, 'int', Math.sign(difference));
    }
    return Datum.of(target, 'int', Math.sign(left.length - right.length));
  }

  /** A pointer to the match, or null. A literal is nowhere in the target, so there it only says whether there is one. */
  found({ bytes, address }: Characters, wanted: Buffer, search = offsetOf): Datum {
    const offset = search(bytes, wanted, this.charSize);
    if (address === undefined) return this.bool(offset >= 0);
    const type = typesOf(this.target).pointerTo(builtInType(this.charSize === 1 ? 'char' : 'wchar_t'));
    return Datum.of(this.target, type, offset < 0 ? 0n : address + BigInt(offset));
  }
}

function compareTexts(call: Call, options?: { ignoreCase: boolean }): Datum {
  const limit = call.count === 3 ? call.length(2) : Infinity;
  return call.order(call.text(0, limit).bytes, call.text(1, limit).bytes, options);
}

const compareIgnoringCase = (call: Call): Datum => compareTexts(call, { ignoreCase: true });

const FUNCTIONS: { narrow: string[]; wide: string[]; parameters: number; run(call: Call): Datum }[] = [
  { narrow: ['strlen', 'lstrlenA'], wide: ['wcslen', 'lstrlenW'], parameters: 1, run: (call) => call.size(call.text(0).bytes.length) },
  { narrow: ['strnlen'], wide: ['wcsnlen'], parameters: 2, run: (call) => call.size(call.text(0, call.length(1)).bytes.length) },
  { narrow: ['strcmp'], wide: ['wcscmp'], parameters: 2, run: compareTexts },
  { narrow: ['strncmp'], wide: ['wcsncmp'], parameters: 3, run: compareTexts },
  { narrow: ['stricmp', 'strcmpi', 'strcasecmp'], wide: ['wcsicmp', 'wcscmpi', 'wcscasecmp'], parameters: 2, run: compareIgnoringCase },
  { narrow: ['strnicmp', 'strncasecmp'], wide: ['wcsnicmp', 'wcsncasecmp'], parameters: 3, run: compareIgnoringCase },
  { narrow: ['strstr'], wide: ['wcsstr'], parameters: 2, run: (call) => call.found(call.text(0), call.text(1).bytes) },
  { narrow: ['strchr'], wide: ['wcschr'], parameters: 2, run: (call) => call.found(call.terminatedText(0), call.character(1)) },
  {
    narrow: ['strrchr'],
    wide: ['wcsrchr'],
    parameters: 2,
    run: (call) => call.found(call.terminatedText(0), call.character(1), lastOffsetOf),
  },
  { narrow: ['memchr'], wide: ['wmemchr'], parameters: 3, run: (call) => call.found(call.memory(0, call.length(2)), call.character(1)) },
  {
    narrow: ['memcmp'],
    wide: ['wmemcmp'],
    parameters: 3,
    run: (call) => call.order(call.memory(0, call.length(2)).bytes, call.memory(1, call.length(2)).bytes),
  },
];

/** `undefined` for any other function, whose arguments are then left unevaluated. */
export function callStringFunction(target: Target, arena: Arena, name: string, evaluateArguments: () => Datum[]): Datum | undefined {
  const bare = name.replace(/^(std::|_)/, '');
  const known = FUNCTIONS.find(({ narrow, wide }) => narrow.includes(bare) || wide.includes(bare));
  if (!known) return undefined;
  const args = evaluateArguments();
  if (args.length !== known.parameters) refuse(`${name} takes ${known.parameters} argument${known.parameters === 1 ? '' : 's'}`);
  return known.run(new Call(target, arena, name, args, known.wide.includes(bare) ? 2 : 1));
}

/** `compare(position, count, text)`. */
function comparePart(call: Call, own: Buffer): Datum {
  const start = call.length(0);
  if (start > own.length) refuse('the position is past the end of the string');
  return call.order(own.subarray(start, start + call.length(1)), call.text(2).bytes);
}

/** By name and number of arguments. `own` is the string's text. */
const METHODS: Record<string, (call: Call, own: Buffer) => Datum> = {
  'compare 1': (call, own) => call.order(own, call.text(0).bytes),
  'compare 3': comparePart,
  'starts_with 1': (call, own) => call.bool(offsetOf(own, call.needle(0), call.charSize) === 0),
  'ends_with 1': (call, own) => {
    const wanted = call.needle(0);
    return call.bool(wanted.length <= own.length && own.subarray(own.length - wanted.length).equals(wanted));
  },
  'contains 1': (call, own) => call.bool(offsetOf(own, call.needle(0), call.charSize) >= 0),
  'find 1': (call, own) => call.size(offsetOf(own, call.needle(0), call.charSize)),
  'find 2': (call, own) => call.size(offsetOf(own, call.needle(0), call.charSize, call.length(1))),
  'rfind 1': (call, own) => call.size(lastOffsetOf(own, call.needle(0), call.charSize)),
};

/** `undefined` for any other method, and for an object that is no standard string. */
export function callStringMethod(
  object: Datum,
  arena: Arena,
  name: string,
  count: number,
  evaluateArguments: () => Datum[],
): Datum | undefined {
  const method = METHODS[`${name} ${count}`];
  const isPointerToText = count === 0 && (name === 'c_str' || name === 'data');
  const owner = object.type.kind === 'pointer' ? object.pointee : object;
  const range = (method || isPointerToText) && owner.type.name.startsWith('std::') ? viewOf(owner, arena)?.text : undefined;
  if (!range) return undefined;
  const { target } = object;
  // An empty string has no first character to take the address of.
  if (!method)
    return range.length === 0
      ? Datum.of(target, typesOf(target).pointerTo(builtInType(range.charSize === 1 ? 'char' : 'wchar_t')), range.address)
      : undefined;
  const own = new Call(target, arena, name, [owner], range.charSize).text(0).bytes;
  return method(new Call(target, arena, name, evaluateArguments(), range.charSize), own);
}
