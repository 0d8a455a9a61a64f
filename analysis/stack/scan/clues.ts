// What speaks for and against a value on an x64 stack being a frame, and one frame being another's caller.
import type { CodeModule } from '../../target-reader';
import { callsBack, Layer, layerOf, mayCall } from '../guesses';
import type { Evidence } from '../return-address';
import type { StackMemory } from '../stack-memory';
import { isKernelAddress } from '../trap-frames';
import { HOME_SPACE } from '../x64';
import { mayBeCookie } from './cookies';
import type { StackSurvey } from './survey';
import type { Clue } from './weights';

/** A possible frame. The frame that a scan starts from is one too, as if its address lay just below its stack pointer. */
export interface Candidate {
  slot: bigint;
  address: bigint;
  module?: CodeModule;
  evidence?: Evidence;
  /** Where its own return address lies, by unwind data or a PDB; `lost` when none lies there. */
  callerSlot?: bigint | 'lost';
  /** For generated code that keeps its frame in rbp: how far above rbp its return address lies. */
  fromFramePointer?: bigint;
}

type Grades = [limit: number, clue: Clue][];

const DISTANCES: Grades = [
  [0x1000, 'within 4 KiB'],
  [0x10000, 'within 64 KiB'],
  [0x100000, 'within 1 MiB'],
  [Infinity, 'in the same module'],
];
const FRAME_SIZES: Grades = [
  [0x30, 'smallest frame'],
  [0x60, 'small frame'],
  [0x100, 'medium frame'],
  [0x400, 'large frame'],
  [Infinity, 'huge frame'],
];

/** The clue of the first limit that `value` does not exceed. */
function graded(value: number, grades: Grades): Clue[] {
  const grade = grades.find((candidate) => value <= candidate[0]);
  return grade ? [grade[1]] : [];
}

/** A choice: the pushes, and the saved vector registers, that may lie between a cookie and the return address. */
const ABOVE_COOKIE = 0x100n;
const PUSHES = 0x50n;
/** What the linker reserves for a stack by default. */
const DEFAULT_STACK = 1n << 20n;
/** Linkers put code first and data after it. Code ends at 61 to 75% of the debugger engine's DLLs, and at 34% of node.exe. */
const MIDWAY = 0.55;
const LATE = 0.85;
/** One other sighting may be a leftover whose caller has been overwritten. */
const FEWEST_WITNESSES = 2;
/** A choice: nearly every function is shorter. */
const LONGEST_FUNCTION = 0x2000n;

/** It starts threads and calls comparers, with fewer frames of its own than other parts of the system. */
const C_RUNTIME = /^(ucrtbase|msvcr|vcruntime)/i;

/** Visual C++'s own libraries, which Windows does not use. */
const REDISTRIBUTABLE = /^(msvc[rp]|vcruntime|mfc|concrt|vcomp)\d{2,3}/i;

const isInKernel = ({ base }: CodeModule): boolean => isKernelAddress('x64', base);

/** For a call from one module to another. */
function crossingClue(callee: CodeModule, caller: CodeModule): Clue {
  // Drivers and the kernel call each other freely.
  if (isInKernel(caller)) return 'program calls another module';
  if (!caller.system) return callee.system ? 'program calls system' : 'program calls another module';
  if (REDISTRIBUTABLE.test(callee.name) && !REDISTRIBUTABLE.test(caller.name) && layerOf(caller) === Layer.system) return 'system calls up';
  if (layerOf(callee) === Layer.system && layerOf(caller) === Layer.system) return 'system calls across';
  if (callee.system) return mayCall(caller, callee) ? 'system calls down' : 'system calls up';
  if (layerOf(caller) === Layer.kernel32) return 'thread starts';
  if (C_RUNTIME.test(caller.name)) return 'C runtime calls back';
  return callsBack(caller) ? 'system calls back' : 'system calls program';
}

export class Clues {
  /** By callee, then by caller. */
  private readonly crossings = new Map<CodeModule, Map<CodeModule, Clue>>();
  /** The lowest slot that holds each value. */
  private readonly firstSlots = new Map<bigint, bigint>();
  private readonly cookieSlots = new Map<bigint, bigint[]>();

  /** `fp` is rbp in the frame that the scan starts from. The slots from `from` to `to` are looked at. */
  constructor(
    private readonly stack: StackMemory,
    private readonly survey: () => StackSurvey,
    private readonly fp: bigint,
    from: bigint,
    to: bigint,
  ) {
    for (let slot = from - (from % 8n); slot < to; slot += 8n) {
      const value = stack.slot(slot);
      if (value === undefined) continue;
      if (value > slot && value < to && !this.firstSlots.has(value)) this.firstSlots.set(value, slot);
      else if (mayBeCookie(value)) this.cookieSlots.set(value, [...(this.cookieSlots.get(value) ?? []), slot]);
    }
  }

  /** Where the frame's security cookie lies. An earlier function with the same rsp may have left another. */
  private cookieSlotsOf({ slot, module }: Candidate): bigint[] {
    const cookie = module && this.cookieSlots.size > 0 ? this.survey().cookies.of(module) : undefined;
    const slots = cookie === undefined ? undefined : this.cookieSlots.get(cookie ^ (slot + 8n));
    return slots?.filter((at) => at > slot) ?? [];
  }

  isJustAboveCookie(slot: bigint): boolean {
    for (let at = slot - PUSHES; at < slot; at += 8n) if (this.cookieSlots.has(this.stack.slot(at) ?? 0n)) return true;
    return false;
  }

  /** What a function pushes are its caller's registers, which have no reason to point below the caller's own frame. */
  private pointsAtDeadFrame(slot: bigint): boolean {
    const value = this.stack.slot(slot);
    return value !== undefined && value <= slot && slot - value < DEFAULT_STACK;
  }

  /** For an address of which there is neither code nor symbols. */
  private ofBareAddress(address: bigint, module: CodeModule, isInCode: boolean): Clue[] {
    const clues: Clue[] = [];
    if (address % 16n === 0n) clues.push('multiple of 16');
    else if (address % 4n === 0n) clues.push('multiple of 4');
    const isAligned = address % 8n === 0n;
    if (isAligned && this.survey().isStray(address)) clues.push('aligned, and seen where no call puts it');
    if (isInCode) return clues;
    const share = Number(address - module.base) / module.size;
    if (share > MIDWAY && isAligned) clues.push('aligned, and not early');
    // A driver's pageable code follows its data.
    if (isInKernel(module)) return clues;
    if (share > MIDWAY) clues.push('not early in its module');
    if (share > LATE) clues.push('at the end of its module');
    return clues;
  }

  /** `previous` is the candidate below it. */
  ofFrame(candidate: Candidate, isInCode: boolean, previous: Candidate | undefined): Clue[] {
    const { slot, address, module, evidence, callerSlot } = candidate;
    const clues: Clue[] = [];
    if (!module) clues.push('generated code');
    else if (evidence?.kind === 'module') clues.push(...this.ofBareAddress(address, module, isInCode));
    else clues.push(callerSlot === undefined ? 'after a call' : 'has unwind data');
    if (evidence?.kind === 'module') clues.push('nothing vouches for it');
    if (module?.system && !isInKernel(module)) clues.push('in the system');
    if (this.pointsAtDeadFrame(slot - 8n) || this.pointsAtDeadFrame(slot - 16n)) clues.push('pushed a pointer to a dead frame');
    if (callerSlot === 'lost') clues.push('leads nowhere');
    if (previous && slot - previous.slot <= HOME_SPACE) clues.push('another just below');
    if (this.isJustAboveCookie(slot)) clues.push('just above a cookie');
    return clues;
  }

  private ofModules({ module: callee, address: from }: Candidate, { module: caller, address: to }: Candidate): Clue[] {
    if (!callee || !caller) {
      if (callee === caller) return [];
      return [(callee ?? caller)!.system ? 'between generated code and the system' : 'between generated code and a module'];
    }
    if (callee.base === caller.base) {
      const distance = Math.abs(Number(to - from));
      if (distance === 0) return ['within 4 KiB', 'calls itself'];
      return graded(distance, DISTANCES);
    }
    const known = this.crossings.get(callee) ?? new Map<CodeModule, Clue>();
    this.crossings.set(callee, known);
    if (!known.has(caller)) known.set(caller, crossingClue(callee, caller));
    return [known.get(caller)!];
  }

  /** A function saves its caller's rbp by a push, or in its home space. */
  isSavedFramePointer({ slot, fromFramePointer }: Candidate, callerSlot: bigint): boolean {
    if (fromFramePointer === undefined) return false;
    const fp = callerSlot - fromFramePointer;
    const saved = this.firstSlots.get(fp);
    return fp === this.fp || (saved !== undefined && saved <= slot + HOME_SPACE);
  }

  /** For a frame whose size is not known. */
  private sizeClues(callee: Candidate): (caller: Candidate) => Clue[] {
    const cookies = this.cookieSlotsOf(callee);
    const others = callee.module ? this.survey().otherSlotsOf(callee.address, callee.slot) : [];
    let mostSupport = 0;
    return (caller) => {
      const { slot } = caller;
      const size = Number(slot - callee.slot);
      const clues = graded(size, FRAME_SIZES);
      if (cookies.length)
        clues.push(
          cookies.some((cookie) => slot > cookie && slot <= cookie + ABOVE_COOKIE) ? 'ends above its cookie' : 'misses its cookie',
        );
      if (others.length === 0) return clues;
      const support = this.survey().countWithCallerAt(others, size);
      if (support === 0) clues.push('size seen nowhere else');
      else if (support < others.length) clues.push('size seen elsewhere');
      else clues.push('size seen everywhere');
      if (this.survey().hasCallerAt(others, size, caller.address)) clues.push('same caller elsewhere');
      if (support > mostSupport) clues.push('best size so far');
      mostSupport = Math.max(mostSupport, support);
      return clues;
    };
  }

  /** Leaves out the callers that are ruled out by what is known of the frame's size. */
  possibleCallers(callee: Candidate, callers: Candidate[]): Candidate[] {
    if (typeof callee.callerSlot === 'bigint') return callers.filter(({ slot }) => slot === callee.callerSlot);
    const byFramePointer = callers.filter(({ slot }) => this.isSavedFramePointer(callee, slot));
    if (byFramePointer.length > 0) return byFramePointer;
    // One return address has one frame size. Where a size fits wherever else the address lies, it is none that fits nowhere else.
    const others = callee.module ? this.survey().otherSlotsOf(callee.address, callee.slot) : [];
    if (others.length < FEWEST_WITNESSES) return callers;
    const support = callers.map(({ slot }) => this.survey().countWithCallerAt(others, Number(slot - callee.slot)));
    return support.includes(others.length) ? callers.filter((_, index) => support[index]! > 0) : callers;
  }

  /** Gives the clues of each possible caller in turn, nearest first. */
  ofCallersOf(callee: Candidate): (caller: Candidate) => Clue[] {
    const { callerSlot, fromFramePointer } = callee;
    const isSized = typeof callerSlot === 'bigint';
    const sizeClues = isSized || fromFramePointer !== undefined ? undefined : this.sizeClues(callee);
    return (caller) => {
      const clues = this.ofModules(callee, caller).concat(sizeClues?.(caller) ?? []);
      if (fromFramePointer !== undefined) {
        if (this.stack.slot(callee.slot - 8n) === caller.slot - fromFramePointer) clues.push('rbp was pushed first');
        else if (!this.isSavedFramePointer(callee, caller.slot)) clues.push('rbp was not saved');
      }
      // A thunk or a tail call may lie between the two. Between modules one must.
      const target = caller.evidence?.kind === 'call' ? caller.evidence.target : undefined;
      if (target !== undefined && callee.module === caller.module)
        clues.push(callee.address >= target && callee.address - target < LONGEST_FUNCTION ? 'calls its function' : 'calls elsewhere');
      return clues;
    };
  }
}
