// Reads one function's symbol records: its variables, where each lives and when, and the functions inlined into it.
import type { Decoded } from '../../common/layout';
import { cString, parsed } from '../formats/bytes';
import * as CV from './codeview';
import { Sym } from './codeview';
import { inlineRanges } from './inline-ranges';
import { UNKNOWN_TYPE, VIRTUAL_FRAME, type Home, type Range, type Routine, type Scope, type Variable } from './model';
import { readConstant, type Types } from './types';

/** What the records of a module are read against. */
export interface ModuleInfo {
  arch: 'x86' | 'x64';
  types: Types;
  addressOf(section: number, offset: number): bigint;
}

/** The registers that S_FRAMEPROC's two-bit codes stand for. */
const FRAME_REGISTERS = { x86: [undefined, VIRTUAL_FRAME, 'rbp', 'rbx'], x64: [undefined, 'rsp', 'rbp', 'r13'] };

class RoutineReader {
  readonly routine: Routine;
  /** The blocks and inlined functions that are open, outermost first. */
  private readonly open: { scope: Scope; ranges: Range[] }[];
  /** The variable that the records of live ranges are about. */
  private local?: Variable;
  private frameFlags = 0;

  constructor(
    private readonly module: ModuleInfo,
    procedure: Buffer,
    ranges: Range[],
    lines: Routine['lines'],
  ) {
    const { typind, flags } = CV.PROCSYM32.decode(procedure);
    const body: Scope = {
      name: cString(procedure, CV.PROCSYM32.size),
      ranges,
      get returns() {
        return module.types.returnedBy(typind);
      },
    };
    const neverReturns = (flags & CV.CV_PFLAG_NEVER) !== 0;
    const returnsClass = (): boolean => module.types.returnsClass(typind);
    const thisOffset = (): number | undefined => module.types.thisOffset(typind);
    this.routine = {
      start: ranges[0]!.start,
      body,
      inlined: [],
      variables: [],
      statics: [],
      neverReturns,
      returnsClass,
      thisOffset,
      lines,
    };
    this.open = [{ scope: body, ranges }];
  }

  private get current(): { scope: Scope; ranges: Range[] } {
    return this.open.at(-1)!;
  }

  /** Microsoft's compiler puts S_FRAMEPROC after the variables, so it is read before them. */
  readFrame(record: Buffer): void {
    this.frameFlags = CV.FRAMEPROCSYM.flags.read(record);
  }

  private frameRegister(isParameter: boolean): string | undefined {
    const shift = isParameter ? CV.FRAMEPROC_FLAGS.parameterBaseShift : CV.FRAMEPROC_FLAGS.localBaseShift;
    return FRAME_REGISTERS[this.module.arch][(this.frameFlags >> shift) & 3];
  }

  private declare(name: string, typeIndex: number, isParameter: boolean): Variable {
    const { scope, ranges } = this.current;
    const variable = this.module.types.typed(
      { name, isParameter, scope, block: { depth: this.open.length, ranges }, homes: [] },
      typeIndex,
    );
    this.routine.variables.push(variable);
    return variable;
  }

  /** The older records give one home for a whole scope. In optimised code they repeat variables that have live ranges. */
  private declareWithHome(name: string, typeIndex: number, register: string | undefined, offset?: number): void {
    if (!register || !name || this.routine.optimized) return;
    // They do not mark parameters; the analysis knows those by where they lie.
    this.declare(name, typeIndex, false).homes.push({ register, offset, ranges: this.current.ranges, wholeScope: true });
  }

  private addHome(home: Partial<Home>, range: Decoded<typeof CV.CV_LVAR_ADDR_RANGE>, gaps: Buffer): void {
    if (!home.register) return;
    const first = this.module.addressOf(range.isectStart, range.offStart);
    const ranges: Range[] = [];
    let start = first;
    for (const gap of CV.CV_LVAR_ADDR_GAP.decodeAll(gaps)) {
      ranges.push({ start, end: first + BigInt(gap.gapStartOffset) });
      start = first + BigInt(gap.gapStartOffset + gap.cbRange);
    }
    ranges.push({ start, end: first + BigInt(range.cbRange) });
    this.local?.homes.push({ ...home, register: home.register, ranges });
  }

  private openInline(id: number, annotations: Buffer): void {
    const { types } = this.module;
    const scope: Scope = {
      ranges: inlineRanges(annotations, this.routine.body.ranges),
      parent: this.current.scope,
      get name() {
        return types.inlinee(id)?.name ?? '';
      },
      get returns() {
        return types.inlinee(id)?.returns ?? UNKNOWN_TYPE;
      },
    };
    this.routine.inlined.push(scope);
    this.open.push({ scope, ranges: scope.ranges });
  }

  private readLiveRange(kind: number, record: Buffer): void {
    const frameRegister = this.frameRegister(this.local?.isParameter ?? false);
    if (kind === Sym.DEFRANGE_REGISTER) {
      const { reg, attr, range } = CV.DEFRANGESYMREGISTER.decode(record);
      if (attr & CV.CV_RANGEATTR_MAYBE) return;
      this.addHome({ register: CV.registerNamed(reg) }, range, record.subarray(CV.DEFRANGESYMREGISTER.size));
      // Only an optimiser keeps a variable in a register. One that optimises for size sets no flag.
      this.routine.optimized = true;
    } else if (kind === Sym.DEFRANGE_SUBFIELD_REGISTER) {
      const { reg, attr, offParent, range } = CV.DEFRANGESYMSUBFIELDREGISTER.decode(record);
      if (attr & CV.CV_RANGEATTR_MAYBE) return;
      this.addHome(
        { register: CV.registerNamed(reg), piece: offParent & 0xfff },
        range,
        record.subarray(CV.DEFRANGESYMSUBFIELDREGISTER.size),
      );
    } else if (kind === Sym.DEFRANGE_FRAMEPOINTER_REL) {
      const { offFramePointer, range } = CV.DEFRANGESYMFRAMEPOINTERREL.decode(record);
      this.addHome({ register: frameRegister, offset: offFramePointer }, range, record.subarray(CV.DEFRANGESYMFRAMEPOINTERREL.size));
    } else if (kind === Sym.DEFRANGE_REGISTER_REL) {
      const { baseReg, flags, offBasePointer, range } = CV.DEFRANGESYMREGISTERREL.decode(record);
      const home = { register: baseRegister(baseReg), offset: offBasePointer, piece: flags & 1 ? flags >> 4 : undefined };
      this.addHome(home, range, record.subarray(CV.DEFRANGESYMREGISTERREL.size));
    } else if (kind === Sym.DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE && frameRegister) {
      const offset = CV.DEFRANGESYMFRAMEPOINTERREL.offFramePointer.read(record);
      this.local?.homes.push({ register: frameRegister, offset, ranges: this.current.ranges, wholeScope: true });
    }
  }

  read(record: Buffer): void {
    const kind = CV.RECORD.rectyp.read(record);
    switch (kind) {
      case Sym.LOCAL: {
        const { typind, flags } = CV.LOCALSYM.decode(record);
        const name = cString(record, CV.LOCALSYM.size);
        this.local = name ? this.declare(name, typind, (flags & CV.CV_LVARFLAGS.fIsParam) !== 0) : undefined;
        this.routine.optimized ??= (this.frameFlags & CV.FRAMEPROC_FLAGS.fOptSpeed) !== 0;
        break;
      }
      // A variable that the optimiser has replaced by its value. It has no home, but still hides and is hidden by its namesakes.
      case Sym.CONSTANT: {
        const { name, typeIndex } = readConstant(record);
        this.declare(name, typeIndex, false);
        break;
      }
      case Sym.REGREL32: {
        const { off, typind, reg } = CV.REGREL32.decode(record);
        this.declareWithHome(cString(record, CV.REGREL32.size), typind, baseRegister(reg), off);
        break;
      }
      case Sym.BPREL32: {
        const { off, typind } = CV.BPRELSYM32.decode(record);
        this.declareWithHome(cString(record, CV.BPRELSYM32.size), typind, this.frameRegister(off > 0) ?? 'rbp', off);
        break;
      }
      case Sym.REGISTER: {
        const { typind, reg } = CV.REGSYM.decode(record);
        this.declareWithHome(cString(record, CV.REGSYM.size), typind, CV.registerNamed(reg));
        break;
      }
      case Sym.LDATA32:
      case Sym.GDATA32: {
        const { typind, seg, off } = CV.DATASYM32.decode(record);
        const name = cString(record, CV.DATASYM32.size);
        if (name) this.routine.statics.push(this.module.types.typed({ name, address: this.module.addressOf(seg, off) }, typind));
        break;
      }
      case Sym.BLOCK32: {
        const { len, seg, off } = CV.BLOCKSYM32.decode(record);
        const start = this.module.addressOf(seg, off);
        this.open.push({ scope: this.current.scope, ranges: [{ start, end: start + BigInt(len) }] });
        break;
      }
      case Sym.INLINESITE:
      case Sym.INLINESITE2: {
        const fixed = kind === Sym.INLINESITE ? CV.INLINESITESYM : CV.INLINESITESYM2;
        this.openInline(fixed.inlinee.read(record), record.subarray(fixed.size));
        break;
      }
      case Sym.END:
      case Sym.INLINESITE_END:
        if (this.open.length > 1) this.open.pop();
        break;
      default:
        this.readLiveRange(kind, record);
    }
  }
}

const baseRegister = (number: number): string | undefined => (number === CV.CV_ALLREG_VFRAME ? VIRTUAL_FRAME : CV.registerNamed(number));

/** `symbols` runs from the function's own record to its end. Damaged records give no routine: half of one would mislead. */
export function readRoutine(module: ModuleInfo, symbols: Buffer, ranges: Range[], lines: Routine['lines']): Routine | undefined {
  return parsed(() => {
    const records: Buffer[] = [];
    for (let at = 0; at < symbols.length; at += records.at(-1)!.length) records.push(CV.recordAt(symbols, at));
    const [procedure, ...rest] = records;
    if (!procedure) return undefined;
    const reader = new RoutineReader(module, procedure, ranges, lines);
    const frame = rest.find((record) => CV.RECORD.rectyp.read(record) === Sym.FRAMEPROC);
    if (frame) reader.readFrame(frame);
    for (const record of rest) reader.read(record);
    return reader.routine;
  });
}
