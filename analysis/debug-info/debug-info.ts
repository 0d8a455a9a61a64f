// A module's functions and globals, from its PDB's own records. The engine gives a variable's value, but not where it lives and when.
import { alignUp, cString, floorOf, parsed } from '../formats/bytes';
import type { Pdb, Unit } from '../formats/pdb';
import * as CV from './codeview';
import { Sym } from './codeview';
import { covers, type Global, type Range, type Routine } from './model';
import { readRoutine, type ModuleInfo } from './routine';
import { readConstant, Types } from './types';

interface Procedure {
  symbols: Buffer;
  ranges: Range[];
  routine?: Routine;
}

interface DataSymbol {
  offset: number;
  record: Buffer;
}

const LINE_NUMBER_MASK = 0xffffff;

export class DebugInfo {
  private readonly module: ModuleInfo;
  private readonly procedures = new Map<Unit, Procedure[]>();
  private data?: DataSymbol[];
  private threadData?: DataSymbol[];

  constructor(
    private readonly pdb: Pdb,
    private readonly base: bigint,
    arch: 'x86' | 'x64',
  ) {
    const types = new Types(pdb.stream);
    this.module = { arch, types, addressOf: (section, offset) => base + BigInt(this.pdb.rvaOf(section, offset)) };
  }

  private rangeOf(section: number, offset: number, size: number): Range {
    const start = this.module.addressOf(section, offset);
    return { start, end: start + BigInt(size) };
  }

  private proceduresIn(unit: Unit): Procedure[] {
    const found: Procedure[] = [];
    parsed(() => {
      const symbols = this.pdb.stream(unit.stream, 0, unit.symbols);
      for (let at = CV.CV_SIGNATURE_SIZE; at < symbols.length; at += CV.RECORD.reclen.size + CV.RECORD.reclen.read(symbols, at)) {
        const kind = CV.RECORD.rectyp.read(symbols, at);
        if (kind === Sym.GPROC32 || kind === Sym.LPROC32) {
          const { pEnd, seg, off, len } = CV.PROCSYM32.decode(symbols, at);
          found.push({ symbols: symbols.subarray(at, pEnd), ranges: [this.rangeOf(seg, off, len)] });
          at = Math.max(at, pEnd);
        } else if (kind === Sym.SEPCODE) {
          const { sect, off, length, sectParent, offParent } = CV.SEPCODESYM.decode(symbols, at);
          const parent = this.module.addressOf(sectParent, offParent);
          found.findLast(({ ranges }) => covers(ranges, parent))?.ranges.push(this.rangeOf(sect, off, length));
        }
      }
    });
    return found;
  }

  private linesIn(unit: Unit, ranges: Range[]): ReturnType<Routine['lines']> {
    const found: ReturnType<Routine['lines']> = [];
    const readSubsection = (bytes: Buffer): void => {
      const { segCon, offCon } = CV.CV_DebugSLinesHeader.decode(bytes);
      const start = this.module.addressOf(segCon, offCon);
      if (!covers(ranges, start)) return;
      for (let at = CV.CV_DebugSLinesHeader.size; at < bytes.length;) {
        const { nLines, cbBlock } = CV.CV_DebugSLinesFileBlockHeader.decode(bytes, at);
        for (const { offset, flags } of CV.CV_Line.decodeAll(bytes, nLines, at + CV.CV_DebugSLinesFileBlockHeader.size))
          found.push({ address: start + BigInt(offset), line: flags & LINE_NUMBER_MASK });
        at += Math.max(cbBlock, CV.CV_DebugSLinesFileBlockHeader.size);
      }
    };
    parsed(() => {
      const bytes = this.pdb.stream(unit.stream, ...unit.lines);
      for (let at = 0; at < bytes.length;) {
        const { type, cbLen } = CV.CV_DebugSSubsectionHeader.decode(bytes, at);
        at += CV.CV_DebugSSubsectionHeader.size;
        if (type === CV.DEBUG_S_LINES) readSubsection(bytes.subarray(at, at + cbLen));
        at += alignUp(cbLen, 4);
      }
    });
    return found.sort((a, b) => Number(a.address - b.address));
  }

  routineAt(address: bigint): Routine | undefined {
    const unit = this.pdb.units[this.pdb.unitAt(Number(address - this.base)) ?? -1];
    if (!unit) return undefined;
    if (!this.procedures.has(unit)) this.procedures.set(unit, this.proceduresIn(unit));
    const procedure = this.procedures.get(unit)!.find(({ ranges }) => covers(ranges, address));
    if (!procedure) return undefined;
    procedure.routine ??= readRoutine(this.module, procedure.symbols, procedure.ranges, () => this.linesIn(unit, procedure.ranges));
    return procedure.routine;
  }

  private *globalRecords(kinds: number[]): Generator<Buffer, void> {
    const bytes = this.pdb.globalSymbols();
    for (let at = 0; at < bytes.length; at += CV.RECORD.reclen.size + CV.RECORD.reclen.read(bytes, at)) {
      if (kinds.includes(CV.RECORD.rectyp.read(bytes, at))) yield CV.recordAt(bytes, at);
    }
  }

  /** The bytes of each constant outside a function that has this name, in any scope. */
  constantsNamed(ownName: string): Buffer[] {
    const constants = parsed(() => [...this.globalRecords([Sym.CONSTANT])].filter((record) => record.includes(ownName)).map(readConstant));
    return (constants ?? []).filter(({ name }) => name === ownName || name.endsWith(`::${ownName}`)).map(({ bytes }) => bytes);
  }

  private dataSymbols(kinds: number[], offsetOf: (section: number, offset: number) => number): DataSymbol[] {
    const found: DataSymbol[] = [];
    parsed(() => {
      for (const record of this.globalRecords(kinds))
        found.push({ offset: offsetOf(CV.DATASYM32.seg.read(record), CV.DATASYM32.off.read(record)), record });
    });
    return found.sort((a, b) => a.offset - b.offset);
  }

  private holding(symbols: DataSymbol[], base: bigint, address: bigint): Global | undefined {
    const below = floorOf(symbols, Number(address - base), ({ offset }) => offset);
    if (!below) return undefined;
    const name = cString(below.record, CV.DATASYM32.size);
    const global = this.module.types.typed({ name, address: base + BigInt(below.offset) }, CV.DATASYM32.typind.read(below.record));
    return name && address < global.address + BigInt(Math.max(1, global.type.size)) ? global : undefined;
  }

  /** The global or file-level static that holds the address. */
  globalAt(address: bigint): Global | undefined {
    this.data ??= this.dataSymbols([Sym.GDATA32, Sym.LDATA32], (section, offset) => this.pdb.rvaOf(section, offset));
    return this.holding(this.data, this.base, address);
  }

  /** The `thread_local` that holds an offset in the module's block. Its `address` is its own offset. */
  threadLocalAt(offset: bigint): Global | undefined {
    this.threadData ??= this.dataSymbols([Sym.GTHREAD32, Sym.LTHREAD32], (_, inBlock) => inBlock);
    return this.holding(this.threadData, 0n, offset);
  }
}
