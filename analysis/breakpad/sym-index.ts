// Where each record of a Breakpad symbol file lies. A browser's file has up to a gigabyte, so it is read through once, in pieces,
// and a record is parsed only when it is needed. The format is in Breakpad's docs/symbol_files.md.
import { stripVTControlCharacters } from 'node:util';
import { floorOf, type ReadBytes } from '../formats/bytes';

const PIECE_SIZE = 4 << 20;
/** Bounds what one lookup reads. A function's lines, or one template's name, take far less. */
const LARGEST_RECORD = 4 << 20;
/** Room for the MODULE record. */
const HEADER_SIZE = 1024;

interface Encoding {
  mark: Buffer;
  /** The size of a code unit. */
  unit: 1 | 2;
  isBigEndian?: boolean;
}

/** Windows PowerShell saves what dump_syms prints as UTF-16. A file with no mark is UTF-8. */
const ENCODINGS: Encoding[] = [
  { mark: Buffer.from('fffe', 'hex'), unit: 2 },
  { mark: Buffer.from('feff', 'hex'), unit: 2, isBigEndian: true },
  { mark: Buffer.from('efbbbf', 'hex'), unit: 1 },
  { mark: Buffer.alloc(0), unit: 1 },
];

const ESCAPE = '\x1b';
const NO_BREAK_SPACE = '\xa0';
const isPasted = (text: string): boolean => text.includes(ESCAPE) || text.includes(NO_BREAK_SPACE);

/** Text that went through a terminal or a web page has colour codes, or no-break spaces for spaces. */
function plainLine(line: string): string {
  if (!isPasted(line)) return line;
  const text = stripVTControlCharacters(line).trim();
  // A path may really have one.
  return /^FILE \d+ /.test(text) ? text : text.replaceAll(NO_BREAK_SPACE, ' ');
}

/** For a piece that was read as `latin1`. Each line keeps its length, so that a position still gives an offset in the file. */
function plainPiece(piece: string): string {
  if (!isPasted(piece)) return piece;
  // In UTF-8, a no-break space has two bytes.
  return piece.replace(/.+/g, (line) => plainLine(line.replaceAll('\xc2\xa0', NO_BREAK_SPACE)).padEnd(line.length));
}

/** A file's text, by the offsets of its bytes. */
export class SymText {
  readonly encoding: Encoding;

  constructor(private readonly read: ReadBytes) {
    const start = read(0, 4);
    this.encoding = ENCODINGS.find(({ mark }) => mark.equals(start.subarray(0, mark.length)))!;
  }

  /** With `latin1`, each character stands for one code unit, so that a position in the text gives an offset in the file. */
  at(offset: number, size: number, narrow: 'utf8' | 'latin1' = 'utf8'): string {
    const { unit, isBigEndian } = this.encoding;
    const bytes = this.read(offset, size);
    if (unit === 1) return bytes.toString(narrow);
    const whole = bytes.subarray(0, bytes.length - (bytes.length % unit));
    return (isBigEndian ? Buffer.from(whole).swap16() : whole).toString('utf16le');
  }

  linesOf({ offset, length }: Extent): string[] {
    return this.at(offset, Math.min(length, LARGEST_RECORD))
      .trim()
      .split(/\s*[\r\n]\s*/)
      .map(plainLine);
  }
}

/** The key of the PDB that the file was made from; `undefined` if it is no symbol file. */
export function symKey(read: ReadBytes): string | undefined {
  const text = new SymText(read);
  const header = plainLine(text.at(text.encoding.mark.length, HEADER_SIZE));
  return /^\s*MODULE \S+ \S+ ([\da-f]{9,48})\s/i.exec(header)?.[1]?.toUpperCase();
}

/** A record, with those that belong to it: a function's lines, or the changes to an unwind rule. */
export interface Extent {
  offset: number;
  length: number;
}

export interface CodeRecord extends Extent {
  rva: number;
  size: number;
}

export interface SymIndex {
  functions: CodeRecord[];
  publics: CodeRecord[];
  cfi: CodeRecord[];
  frameData: CodeRecord[];
  fpo: CodeRecord[];
  files: Map<number, Extent>;
  inlineOrigins: Map<number, Extent>;
}

const RECORD = /^(FUNC|PUBLIC|FILE|INLINE_ORIGIN|STACK CFI INIT|STACK WIN [0-4]) (?:m )?([\da-fA-F]{1,12}) ([\da-fA-F]{1,8} )?/gm;

export function indexSym(text: SymText, checkCancelled: () => void): SymIndex {
  const index: SymIndex = { functions: [], publics: [], cfi: [], frameData: [], fpo: [], files: new Map(), inlineOrigins: new Map() };
  const lists = new Map([
    ['FUNC', index.functions],
    ['PUBLIC', index.publics],
    ['STACK CFI INIT', index.cfi],
    ['STACK WIN 4', index.frameData],
    ['STACK WIN 0', index.fpo],
  ]);
  const { mark, unit } = text.encoding;
  let previous: Extent = { offset: 0, length: 0 };
  let start = mark.length;
  for (let piece; (piece = text.at(start, PIECE_SIZE, 'latin1')); start += piece.length * unit) {
    checkCancelled();
    // The next piece starts with the line that this one cuts.
    const lastLine = Math.max(piece.lastIndexOf('\n'), piece.lastIndexOf('\r')) + 1;
    if (lastLine > 0) piece = piece.slice(0, lastLine);
    for (const { index: position, 1: kind, 2: number, 3: size = '0' } of plainPiece(piece).matchAll(RECORD)) {
      const offset = start + position * unit;
      previous.length = offset - previous.offset;
      if (kind === 'FILE' || kind === 'INLINE_ORIGIN') {
        previous = { offset, length: 0 };
        (kind === 'FILE' ? index.files : index.inlineOrigins).set(Number(number), previous);
      } else {
        const record = { offset, length: 0, rva: parseInt(number!, 16), size: parseInt(size, 16) };
        lists.get(kind!)?.push(record);
        previous = record;
      }
    }
  }
  previous.length = start - previous.offset;
  for (const list of lists.values()) list.sort((a, b) => a.rva - b.rva);
  return index;
}

/** The last record that starts at or before `rva`. */
export const recordBefore = (records: CodeRecord[], rva: number): CodeRecord | undefined => floorOf(records, rva, (record) => record.rva);

/** A choice: MSVC has a record for each instruction of a prologue, each nested in the one before. */
const DEEPEST_NESTING = 16;

/** The innermost record that holds `rva`. */
export function recordAt(records: CodeRecord[], rva: number): CodeRecord | undefined {
  let record = recordBefore(records, rva);
  for (let depth = 0; record && depth < DEEPEST_NESTING; depth++) {
    if (rva < record.rva + record.size) return record;
    record = recordBefore(records, record.rva - 1);
  }
  return undefined;
}
