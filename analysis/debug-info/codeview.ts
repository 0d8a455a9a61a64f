// CodeView's records, under the names of Microsoft's cvinfo.h. Offsets count from a record's length field.
import { i32, layout, u16, u32, u8 } from '../../common/layout';
import { S_FRAMEPROC, S_GPROC32, S_LPROC32, SYMTYPE } from '../formats/pdb-layouts';

export { CV_DebugSSubsectionHeader, CV_SIGNATURE_SIZE, FRAMEPROC_FLAGS, FRAMEPROCSYM, PROCSYM32 } from '../formats/pdb-layouts';

/** Symbol records and type records start alike. */
export const RECORD = SYMTYPE;

/** The record at `offset`, with its length field. */
export const recordAt = (bytes: Buffer, offset: number): Buffer =>
  bytes.subarray(offset, offset + RECORD.reclen.size + RECORD.reclen.read(bytes, offset));

export const Sym = {
  END: 0x6,
  FRAMEPROC: S_FRAMEPROC,
  BLOCK32: 0x1103,
  REGISTER: 0x1106,
  CONSTANT: 0x1107,
  BPREL32: 0x110b,
  LDATA32: 0x110c,
  GDATA32: 0x110d,
  LTHREAD32: 0x1112,
  GTHREAD32: 0x1113,
  LPROC32: S_LPROC32,
  GPROC32: S_GPROC32,
  REGREL32: 0x1111,
  SEPCODE: 0x1132,
  LOCAL: 0x113e,
  DEFRANGE_REGISTER: 0x1141,
  DEFRANGE_FRAMEPOINTER_REL: 0x1142,
  DEFRANGE_SUBFIELD_REGISTER: 0x1143,
  DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE: 0x1144,
  DEFRANGE_REGISTER_REL: 0x1145,
  INLINESITE: 0x114d,
  INLINESITE_END: 0x114e,
  INLINESITE2: 0x115d,
};

// A record's name, or its list of gaps or annotations, follows its fixed part.
export const CV_PFLAG_NEVER = 0x08;
export const SEPCODESYM = layout(32, { length: u32(12), off: u32(20), offParent: u32(24), sect: u16(28), sectParent: u16(30) });
export const BLOCKSYM32 = layout(22, { len: u32(12), off: u32(16), seg: u16(20) });
export const INLINESITESYM = layout(16, { inlinee: u32(12) });
export const INLINESITESYM2 = layout(20, { inlinee: u32(12) });
export const DATASYM32 = layout(14, { typind: u32(4), off: u32(8), seg: u16(12) });
export const REGSYM = layout(10, { typind: u32(4), reg: u16(8) });
export const BPRELSYM32 = layout(12, { off: i32(4), typind: u32(8) });
export const REGREL32 = layout(14, { off: i32(4), typind: u32(8), reg: u16(12) });
/** A number of varying size and the name follow. */
export const CONSTSYM = layout(8, { typind: u32(4) });
export const LOCALSYM = layout(10, { typind: u32(4), flags: u16(8) });
export const CV_LVARFLAGS = { fIsParam: 0x1 };

export const CV_LVAR_ADDR_RANGE = layout(8, { offStart: u32(0), isectStart: u16(4), cbRange: u16(6) });
export const CV_LVAR_ADDR_GAP = layout(4, { gapStartOffset: u16(0), cbRange: u16(2) });
/** The variable is in the register on some of the paths that lead here. */
export const CV_RANGEATTR_MAYBE = 0x1;
export const DEFRANGESYMREGISTER = layout(16, { reg: u16(4), attr: u16(6), range: CV_LVAR_ADDR_RANGE.at(8) });
export const DEFRANGESYMFRAMEPOINTERREL = layout(16, { offFramePointer: i32(4), range: CV_LVAR_ADDR_RANGE.at(8) });
export const DEFRANGESYMSUBFIELDREGISTER = layout(20, { reg: u16(4), attr: u16(6), offParent: u16(8), range: CV_LVAR_ADDR_RANGE.at(12) });
/** Bit 0 of `flags` is spilledUdtMember, and bits 4 and up are offsetParent. */
export const DEFRANGESYMREGISTERREL = layout(20, {
  baseReg: u16(4),
  flags: u16(6),
  offBasePointer: i32(8),
  range: CV_LVAR_ADDR_RANGE.at(12),
});

export const DEBUG_S_LINES = 0xf2;
export const CV_DebugSLinesHeader = layout(12, { offCon: u32(0), segCon: u16(4), cbCon: u32(8) });
export const CV_DebugSLinesFileBlockHeader = layout(12, { nLines: u32(4), cbBlock: u32(8) });
/** The line's number is the low 24 bits of `flags`. */
export const CV_Line = layout(8, { offset: u32(0), flags: u32(4) });

export const Leaf = {
  MODIFIER: 0x1001,
  POINTER: 0x1002,
  PROCEDURE: 0x1008,
  MFUNCTION: 0x1009,
  BITFIELD: 0x1205,
  BCLASS: 0x1400,
  VBCLASS: 0x1401,
  IVBCLASS: 0x1402,
  INDEX: 0x1404,
  VFUNCTAB: 0x1409,
  ARRAY: 0x1503,
  CLASS: 0x1504,
  STRUCTURE: 0x1505,
  UNION: 0x1506,
  ENUM: 0x1507,
  MEMBER: 0x150d,
  STMEMBER: 0x150e,
  METHOD: 0x150f,
  NESTTYPE: 0x1510,
  ONEMETHOD: 0x1511,
  INTERFACE: 0x1519,
  FUNC_ID: 0x1601,
  MFUNC_ID: 0x1602,
};

/** Modifiers, bit fields and functions all start with the type that they modify, store or return. */
export const lfModifier = layout(8, { type: u32(4) });
export const lfProc = layout(10, { funcattr: u8(9) });
export const lfMFunc = layout(28, { thistype: u32(12), funcattr: u8(17), thisadjust: i32(24) });
export const mlMethod = layout(8, { attr: u16(0) });
/** CV_funcattr_t. */
export const CV_FUNCATTR = { cxxreturnudt: 1 };
export const lfPointer = layout(12, { utype: u32(4), attr: u32(8) });
export const lfArray = layout(12, { elemtype: u32(4) });
export const lfClass = layout(20, { property: u16(6), field: u32(8) });
export const lfUnion = layout(12, { property: u16(6), field: u32(8) });
export const lfEnum = layout(16, { utype: u32(8) });
export const lfFuncId = layout(12, { type: u32(8) });
export const CV_PROP = { fwdref: 0x80, scoped: 0x100, hasuniquename: 0x200 };
/** The start of every entry in a field list. These have no length field. */
export const lfMember = layout(8, { leaf: u16(0), attr: u16(2), index: u32(4) });

const X86_ORDER = ['rax', 'rcx', 'rdx', 'rbx', 'rsp', 'rbp', 'rsi', 'rdi'];
const NUMBERED = ['r8', 'r9', 'r10', 'r11', 'r12', 'r13', 'r14', 'r15'];
/** Runs of CV_HREG_e: al, ax, eax, sil, rax, r8, r8b, r8w and r8d, each with those that follow it. */
const REGISTER_RUNS: [first: number, names: string[]][] = [
  [1, X86_ORDER.slice(0, 4)],
  [9, X86_ORDER],
  [17, X86_ORDER],
  [324, ['rsi', 'rdi', 'rbp', 'rsp']],
  [328, ['rax', 'rbx', 'rcx', 'rdx', 'rsi', 'rdi', 'rbp', 'rsp']],
  [336, NUMBERED],
  [344, NUMBERED],
  [352, NUMBERED],
  [360, NUMBERED],
];
export const CV_ALLREG_VFRAME = 30006;

/** The 64-bit register that a general register is a part of. */
export function registerNamed(number: number): string | undefined {
  const run = REGISTER_RUNS.findLast(([first]) => first <= number);
  return run?.[1][number - run[0]];
}
