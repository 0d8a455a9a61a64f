// Finds an x64 frame's caller with no unwind data: it gathers the possible return addresses above it, and has them weighed.
import type { CodeModule, TargetReader } from '../../target-reader';
import type { Context } from '../context';
import type { Evidence } from '../return-address';
import type { StackMemory } from '../stack-memory';
import { frameShape } from '../unwind-info';
import { isX64ReturnSlot, X64_STACK_ALIGNMENT } from '../x64';
import { chooseFrames, type Scan } from './choose';
import { Clues, type Candidate } from './clues';
import { RUNAWAY_RUN } from './recursion';
import type { StackSurvey } from './survey';

/** A choice: the largest frame that a scan gets past. */
export const FURTHEST_SCAN = 128n << 10n;
/** A choice that bounds the time of one scan. A deeper stack takes several. */
const MOST_CANDIDATES = 400;
/** The first page of an image holds its headers. */
const HEADERS_SIZE = 0x1000n;
/** Linkers put data after code. An estimate: past this share of an image, an aligned address is nearly always that of data. */
const DATA_SHARE = 0.7;

/** What recovery knows from code, unwind data and PDBs. */
export interface Knowledge {
  examine(address: bigint | undefined): Evidence | undefined;
  /** Where the return address lies of the frame whose own address is in `slot`; `undefined` if that cannot be worked out. */
  callerSlotOf(context: Context, slot: bigint): Candidate['callerSlot'];
  /** For a return address in the program's own code, whose files are at hand: whether it fits the frames above and below it. */
  fits(callee: Context | undefined, slot: bigint): boolean;
  /** The walk goes on elsewhere from here: at an exception's context, or an interrupt's. */
  leavesStack(context: Context, slot: bigint): boolean;
}

export interface Scanned {
  slot: bigint;
  /** The callee's rbp was found, and points at this slot. */
  byFramePointer?: boolean;
}

export class Scanner {
  /** What the last scan chose: each frame's caller by the frame's stack pointer, and where it stopped. */
  private chosen = new Map<bigint, Scanned | undefined>();
  /** For each address, the frame size that was last chosen for it, and how many times in a row. */
  private readonly sizes = new Map<bigint, { size: bigint; times: number }>();

  constructor(
    private readonly reader: TargetReader,
    private readonly stack: StackMemory,
    private readonly survey: () => StackSurvey,
    private readonly knowledge: Knowledge,
  ) {}

  private fromFramePointer(address: bigint): bigint | undefined {
    const generated = this.reader.generatedFunctionAt(address - 1n);
    const distance = generated && frameShape(this.reader, generated, address)?.fromFramePointer;
    return distance === undefined ? undefined : BigInt(distance);
  }

  private pointsAtData(address: bigint, { base, size }: CodeModule): boolean {
    if (this.reader.isExecutable(address)) return false;
    return address - base <= HEADERS_SIZE || (address % 8n === 0n && Number(address - base) > DATA_SHARE * size);
  }

  private candidateAt(context: Context, slot: bigint): Candidate | undefined {
    const address = this.stack.slot(slot)!;
    const evidence = this.knowledge.examine(address);
    if (!evidence) return undefined;
    const module = this.reader.moduleAt(address);
    if (!module) return { slot, address, evidence, fromFramePointer: this.fromFramePointer(address) };
    if (evidence.kind !== 'module') return { slot, address, module, evidence, callerSlot: this.knowledge.callerSlotOf(context, slot) };
    return module.unloaded || this.pointsAtData(address, module) ? undefined : { slot, address, module, evidence };
  }

  /** `stop` is the slot at which the walk leaves this stack. */
  gather(context: Context, start: bigint): Scan & { clues: Clues; stop?: bigint } {
    const { reader, stack, knowledge } = this;
    const { ip, sp, fp } = context;
    const module = reader.moduleAt(ip);
    const candidates: Candidate[] = [
      { slot: sp - 8n, address: ip, module, fromFramePointer: module ? undefined : this.fromFramePointer(ip) },
    ];
    let endsAt: Scan['endsAt'] = 'stack';
    let stop: bigint | undefined;
    let slot = start - (start % 8n);
    for (; endsAt === 'stack' && stack.slot(slot) !== undefined && slot - candidates.at(-1)!.slot < FURTHEST_SCAN; slot += 8n) {
      if (knowledge.leavesStack(context, slot)) {
        stop = slot;
        break;
      }
      const candidate = isX64ReturnSlot(slot) ? this.candidateAt(context, slot) : undefined;
      if (!candidate) continue;
      // From a frame that the program's own files vouch for, the walk is exact again.
      const hasFiles =
        candidate.module?.system === false && (typeof candidate.callerSlot === 'bigint' || reader.functionAt(candidate.address - 1n));
      if (hasFiles && !knowledge.fits(candidates.length === 1 ? context : undefined, slot)) continue;
      candidates.push(candidate);
      if (hasFiles) endsAt = 'frame';
      else if (candidates.length === MOST_CANDIDATES) endsAt = 'open';
    }
    const clues = new Clues(stack, this.survey, fp, sp, slot + X64_STACK_ALIGNMENT);
    return { candidates, start, endsAt, stop, clues, isInCode: (address) => reader.isExecutable(address) === true };
  }

  /** An overflow has tens of thousands of frames. Once their sizes are known, they need no weighing. */
  private inRunawayRecursion({ ip, sp }: Context): Scanned | undefined {
    const known = this.sizes.get(ip);
    if (!known || known.times < RUNAWAY_RUN) return undefined;
    const slot = sp - 8n + known.size;
    return this.knowledge.examine(this.stack.slot(slot)) && { slot };
  }

  /** `start` is the first slot that can hold the frame's return address. */
  callerOf(context: Context, start: bigint): Scanned | undefined {
    if (this.chosen.has(context.sp)) return this.chosen.get(context.sp);
    const recursive = this.inRunawayRecursion(context);
    if (recursive) return recursive;
    const scan = this.gather(context, start);
    const { candidates, clues, endsAt, stop } = scan;
    let callee = candidates[0]!;
    this.chosen = new Map();
    for (const caller of chooseFrames(scan, clues)) {
      this.chosen.set(callee.slot + 8n, { slot: caller.slot, byFramePointer: clues.isSavedFramePointer(callee, caller.slot) });
      const size = caller.slot - callee.slot;
      const last = this.sizes.get(callee.address);
      this.sizes.set(callee.address, { size, times: last?.size === size ? last.times + 1 : 1 });
      callee = caller;
    }
    if (endsAt === 'stack') this.chosen.set(callee.slot + 8n, stop === undefined ? undefined : { slot: stop });
    return this.chosen.get(context.sp);
  }
}
