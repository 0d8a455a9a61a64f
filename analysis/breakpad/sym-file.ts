// What a Breakpad symbol file says about an address: functions, lines and unwind rules. Addresses are offsets into the module.
import { shorten } from '../../common/text';
import type { Place } from '../target-reader';
import { withoutSignature } from './names';
import type { CfiRules, UnwindRules, WinRules } from './rules';
import { recordAt, recordBefore, type CodeRecord, type Extent, type SymIndex, type SymText } from './sym-index';

/** Bounds what a damaged file can put into a report. */
const LONGEST_NAME = 4096;
/** A public symbol has no size. A choice: code further from the last one belongs to some function that the file lacks. */
const LONGEST_LAST_PUBLIC = 0x1000;
/** Far more functions than compilers inline into each other. */
const DEEPEST_INLINING = 200;

const FUNC = /^FUNC (?:m )?\w+ \w+ (\w+) ?(.*)/;
const PUBLIC = /^PUBLIC (?:m )?\w+ (\w+) ?(.*)/;
const NUMBERED_NAME = /^\w+ \d+ (.*)/;
const LINE = /^([\da-f]+) ([\da-f]+) (\d+) (\d+)$/i;

interface Inlined {
  origin: number;
  callLine: number;
  callFile?: number;
}

const fromHex = (digits: string | undefined): number => parseInt(digits ?? '', 16);
const holds = (start: string | undefined, size: string | undefined, rva: number): boolean =>
  rva >= fromHex(start) && rva < fromHex(start) + fromHex(size);

/** Those of a function's INLINE records that hold `rva`, outermost first. */
function inlinedAt(lines: string[], rva: number): Inlined[] {
  const chain: Inlined[] = [];
  for (const line of lines) {
    if (!line.startsWith('INLINE ') || chain.length === DEEPEST_INLINING) continue;
    const [, depth, callLine, ...rest] = line.split(' ');
    // The first form of the record had no file.
    const callFile = rest.length % 2 === 0 ? Number(rest.shift()) : undefined;
    const [origin, ...ranges] = rest;
    const isHere = ranges.some((start, at) => at % 2 === 0 && holds(start, ranges[at + 1], rva));
    if (isHere && Number(depth) === chain.length) chain.push({ origin: Number(origin), callLine: Number(callLine), callFile });
  }
  return chain;
}

export class SymFile {
  constructor(
    private readonly text: SymText,
    private readonly index: SymIndex,
  ) {}

  get hasUnwindRules(): boolean {
    const { cfi, frameData, fpo } = this.index;
    return cfi.length + frameData.length + fpo.length > 0;
  }

  get isEmpty(): boolean {
    return this.index.functions.length + this.index.publics.length === 0 && !this.hasUnwindRules;
  }

  /** `undefined` where the file does not tell. It has records for code alone, so data is what lies past the last of them. */
  isCode(rva: number): boolean | undefined {
    const { functions, publics, cfi, frameData, fpo } = this.index;
    const sized = [functions, cfi, frameData, fpo];
    if (sized.some((records) => recordAt(records, rva))) return true;
    const ends = sized.flatMap((records) => records.slice(-1)).map((last) => last.rva + last.size);
    if (ends.length === 0) return undefined;
    return rva < Math.max(...ends, (publics.at(-1)?.rva ?? 0) + LONGEST_LAST_PUBLIC) ? undefined : false;
  }

  functionAt(rva: number): CodeRecord | undefined {
    return recordAt(this.index.functions, rva);
  }

  /** A public symbol reaches to the next thing that the file knows. */
  private publicAt(rva: number): CodeRecord | undefined {
    const { publics, functions, cfi } = this.index;
    const symbol = recordBefore(publics, rva);
    if (!symbol || (symbol === publics.at(-1) && rva - symbol.rva > LONGEST_LAST_PUBLIC)) return undefined;
    // A file that was made from an image alone has only its exports. Its unwind rules show where other functions start.
    const next = recordBefore(functions.length ? functions : cfi, rva);
    return next && next.rva > symbol.rva ? undefined : symbol;
  }

  private symbolAt(rva: number): { start: number; name?: string; parameterSize: number; lines: string[] } | undefined {
    const record = this.functionAt(rva) ?? this.publicAt(rva);
    if (!record) return undefined;
    const [first = '', ...lines] = this.text.linesOf(record);
    const [, parameterSize, name] = FUNC.exec(first) ?? PUBLIC.exec(first) ?? [];
    return { start: record.rva, name, parameterSize: fromHex(parameterSize) || 0, lines };
  }

  private nameIn(names: Map<number, Extent>, number: number | undefined): string | undefined {
    const extent = number === undefined ? undefined : names.get(number);
    const name = extent && NUMBERED_NAME.exec(this.text.linesOf(extent)[0]!)?.[1];
    return name && shorten(name, LONGEST_NAME);
  }

  /** One place for each function that shares the instruction, from the innermost inlined one out. */
  placesAt(rva: number): Place[] {
    const symbol = this.symbolAt(rva);
    // dump_syms writes the second where a PDB has a function with no name.
    if (!symbol?.name || /^<(name omitted|unknown\b.*)>$/.test(symbol.name)) return [];
    const { files, inlineOrigins } = this.index;
    const chain = inlinedAt(symbol.lines, rva);
    const [, , , line, file] = symbol.lines.map((text) => LINE.exec(text)).find((match) => match && holds(match[1], match[2], rva)) ?? [];
    const names = [shorten(symbol.name, LONGEST_NAME), ...chain.map(({ origin }) => this.nameIn(inlineOrigins, origin))];
    const positions = [...chain, { callLine: Number(line), callFile: Number(file) }];
    const places = positions.map(({ callLine, callFile }, depth): Place => {
      const path = this.nameIn(files, callFile);
      const name = names[depth];
      return {
        function: name && withoutSignature(name),
        displacement: BigInt(rva - symbol.start),
        ...(path && callLine > 0 && { file: path, line: callLine }),
      };
    });
    return places.reverse();
  }

  /** The bytes of arguments that were pushed for the x86 function at `rva`. */
  parameterSizeAt(rva: number): number | undefined {
    return this.winRulesAt(rva)?.parameterSize ?? this.symbolAt(rva)?.parameterSize;
  }

  private winRulesAt(rva: number): WinRules | undefined {
    const record = recordAt(this.index.frameData, rva) ?? recordAt(this.index.fpo, rva);
    if (!record) return undefined;
    // STACK WIN type rva size prologue epilogue, and then:
    const [parameters, savedRegisters, locals, _mostStack, hasProgram, ...rest] = this.text.linesOf(record)[0]!.split(/ +/).slice(7);
    const sizes = { parameterSize: fromHex(parameters), savedRegisterSize: fromHex(savedRegisters), localSize: fromHex(locals) };
    if (!Object.values(sizes).every(Number.isSafeInteger)) return undefined;
    return { kind: 'win', ...sizes, program: hasProgram === '1' ? rest : undefined, allocatesBasePointer: rest[0] === '1' };
  }

  private cfiRulesAt(rva: number): CfiRules | undefined {
    const record = recordAt(this.index.cfi, rva);
    if (!record) return undefined;
    const rules = new Map<string, string[]>();
    for (const line of this.text.linesOf(record)) {
      const [, from, text] = /^STACK CFI (?:INIT \w+ \w+|(\w+)) (.*)/.exec(line) ?? [];
      if (text === undefined || fromHex(from) > rva) continue;
      let expression: string[] = [];
      for (const token of text.split(/ +/)) {
        if (!token.endsWith(':')) {
          expression.push(token);
          continue;
        }
        expression = [];
        rules.set(token.slice(0, -1), expression);
      }
    }
    return { kind: 'cfi', rules };
  }

  rulesAt(rva: number): UnwindRules | undefined {
    return this.winRulesAt(rva) ?? this.cfiRulesAt(rva) ?? (this.index.cfi.length ? { kind: 'leaf' } : undefined);
  }
}
