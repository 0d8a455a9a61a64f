// Finds a frame's caller where the engine has no unwind data, or has gone wrong.
// A "slot" is the address of a pointer-sized value on the stack. A "leftover" is the return address of a call that has returned.
// The limits marked as choices were not measured one by one; `npm run bench -- stacks` measures them together.
import { unwindByCfi, unwindByWin } from '../breakpad/unwind';
import { EXCEPTION_RECORD } from '../formats/exception-record';
import { pointerSizeOf, type CodeModule, type PhysicalFrame, type TargetReader } from '../target-reader';
import { Context } from './context';
import { callsBack, Layer, layerOf, looksLikeCode, mayCall } from './guesses';
import { examine, withoutSignature, type Evidence } from './return-address';
import type { Candidate } from './scan/clues';
import { FURTHEST_SCAN, Scanner } from './scan/scanner';
import type { StackSurvey } from './scan/survey';
import { StackMemory } from './stack-memory';
import { HANDLER_RBP_OFFSET, isKernelAddress, isOnOwnStack, LARGEST_TRAP_FRAME, trapFrameIn, type TrapFrame } from './trap-frames';
import { frameShape, type FrameShape } from './unwind-info';
import { HOME_SPACE, isX64ReturnSlot, MOST_PUSHES, SMALLEST_X64_FRAME, X64_STACK_ALIGNMENT } from './x64';

/** A choice: how many callers must follow from a return address, by their frame sizes, for it to be believed. */
const FRAMES_TO_CONFIRM = 8;
/** Choices, for x86: the arguments of a function that has no symbols, and what a function may push beyond its rule's count. */
const MOST_ARGUMENTS = 16;
const MOST_UNCOUNTED_PUSHES = 4;
/** A choice: the pushes of the last eight frames. */
const MOST_PUSHES_REMEMBERED = 8 * MOST_PUSHES;
/** A choice: a callback comes through several of the system's frames, which together are at least this large. */
const SMALLEST_CALLBACK = 0x180n;
/** A choice: the last eight slots of an interrupt's stack, which ends at the end of a page. */
const INTERRUPT_STACK_LINKS = 0x40n;
const PAGE = 0x1000n;

const slotsFrom = (start: bigint, count: number, step: bigint): bigint[] =>
  Array.from({ length: count }, (_, index) => start + BigInt(index) * step);

export class Recovery {
  private readonly slotSize: bigint;
  private readonly isX64: boolean;
  private readonly stack: StackMemory;
  readonly scanner: Scanner;
  private readonly evidence = new Map<bigint, Evidence | undefined>();
  /** What the frames so far may have pushed, latest first. One of these is a later frame's frame pointer. */
  private pushed: bigint[] = [];
  /** Trap frames that the walk has passed; a damaged dump must not lead it in a circle. */
  private readonly crossed = new Set<bigint>();

  constructor(
    private readonly reader: TargetReader,
    stackEnd: bigint | undefined,
    survey: () => StackSurvey,
  ) {
    this.slotSize = BigInt(pointerSizeOf(reader));
    this.isX64 = reader.arch === 'x64';
    this.stack = new StackMemory(reader, stackEnd);
    this.scanner = new Scanner(reader, this.stack, survey, {
      examine: (address) => this.examine(address),
      callerSlotOf: (context, slot) => this.callerSlotOf(context, slot),
      fits: (callee, slot) => !(callee && this.callsAnother(this.stack.slot(slot)!, callee)) && this.leadsOn(slot),
      leavesStack: (context, slot) => this.crossingAt(context, slot) !== undefined,
    });
  }

  /** `undefined` when `address` cannot be a return address. */
  examine(address: bigint | undefined): Evidence | undefined {
    if (address === undefined) return undefined;
    if (!this.evidence.has(address)) this.evidence.set(address, examine(this.reader, address));
    return this.evidence.get(address);
  }

  /** The best way first. */
  caller({ context, trust }: PhysicalFrame, callee: PhysicalFrame | undefined): PhysicalFrame | undefined {
    /** It was stopped at any instruction, not at a call. */
    const interrupted = trust === 'context';
    this.stack.cover(context.sp);
    // A frame that was found by scanning has the rbp of some frame above it.
    const generated = trust === 'scan' ? undefined : this.byFunctionTable(context, interrupted);
    if (generated) return generated;
    const byRules = this.byRules(context, interrupted, callee);
    if (byRules) return byRules.context.ip === 0n ? undefined : byRules;
    const bySize = this.slotsBySize(context.ip, context.sp, interrupted)?.find((slot) => this.holdsReturnAddress(slot));
    if (bySize) return this.returningThrough(context, bySize, 'unwind');
    const dynamic = this.slotOfDynamicFrame(context);
    if (dynamic) return this.returningThrough(context, dynamic, 'frame-pointer');
    // A thread's first frame ends the chain of frame pointers with zero. On x86 other code may have zero in ebp too.
    const startsThreads = this.reader.arch === 'arm64' || layerOf(this.reader.moduleAt(context.ip)) <= Layer.kernel32;
    const isFirstFrame = !this.isX64 && !interrupted && context.fp === 0n && startsThreads;
    return isFirstFrame ? undefined : (this.byFramePointer(context) ?? this.byScanning(context, interrupted));
  }

  /** After a call to nowhere, nothing has been pushed but the return address. */
  callerOfBadCall(context: Context): PhysicalFrame | undefined {
    this.stack.cover(context.sp);
    const { lr, sp } = context;
    const evidence = lr === context.ip ? undefined : this.examine(lr ?? this.stack.slot(sp));
    if (!evidence) return undefined;
    // After a return to a bad address, the top of the stack is not where a call would have put it. Only x64 shows the difference.
    const trust = this.isX64 && isX64ReturnSlot(sp) && evidence.kind !== 'module' ? 'unwind' : 'scan';
    return lr === undefined ? this.returningThrough(context, sp, trust) : { context: context.with({ ip: lr }), trust };
  }

  /** Generated code, by the unwind data that the dump holds for it. */
  private byFunctionTable(context: Context, interrupted: boolean): PhysicalFrame | undefined {
    const { ip, sp, fp } = context;
    const shape = this.shapeAt(ip, interrupted);
    if (!shape) return undefined;
    const slot = shape.fromFramePointer === undefined ? sp + BigInt(shape.size) : fp + BigInt(shape.fromFramePointer);
    return slot >= sp && this.holdsReturnAddress(slot)
      ? this.returningThrough(context, slot, 'unwind', this.savedFp(shape, slot))
      : undefined;
  }

  /** By a Breakpad symbol file. A thread's first frame returns to zero. */
  private byRules(context: Context, interrupted: boolean, callee: PhysicalFrame | undefined): PhysicalFrame | undefined {
    const { reader } = this;
    const rules = reader.unwindRulesAt(interrupted ? context.ip : context.ip - 1n);
    let callers: (Context | undefined)[] = [];
    if (rules?.kind === 'cfi') {
      // A rule may need an rbp that a scan has passed over.
      const others = this.isX64 && rules.rules.get('.cfa')?.includes('$rbp') ? this.pushed : [];
      callers = [context.fp, ...others].map((fp) => unwindByCfi(reader, rules, context.with({ fp })));
    } else if (rules?.kind === 'win') {
      const pushed = interrupted || !callee ? 0 : reader.parameterSizeAt(callee.context.ip - BigInt(callee.trust !== 'context'));
      const sizes = Array.from(
        { length: pushed === undefined ? MOST_ARGUMENTS : MOST_UNCOUNTED_PUSHES },
        (_, count) => (pushed ?? 0) + 4 * count,
      );
      callers = sizes.map((size) => unwindByWin(reader, rules, context, size));
    } else if (rules && interrupted) {
      const { lr, sp } = context;
      callers = [lr === undefined ? context.with({ ip: this.stack.slot(sp), sp: sp + this.slotSize }) : context.with({ ip: lr })];
    }
    const isFirstFrame = callers[0]?.ip === 0n && layerOf(reader.moduleAt(context.ip)) <= Layer.kernel32;
    const advances = ({ ip, sp }: Context): boolean => sp > context.sp || (interrupted && sp === context.sp && ip !== context.ip);
    const index = isFirstFrame ? 0 : callers.findIndex((caller) => caller && advances(caller) && this.examine(caller.ip));
    const found = callers[index];
    if (!found) return undefined;
    this.notePushes(context, found.sp - this.slotSize);
    if (index === 0) return { context: found, trust: 'unwind' };
    return { context: found, trust: rules?.kind === 'cfi' ? 'frame-pointer' : 'scan' };
  }

  private shapeAt(ip: bigint, interrupted: boolean): FrameShape | undefined {
    const generated = this.reader.generatedFunctionAt(interrupted ? ip : ip - 1n);
    return generated && frameShape(this.reader, generated, ip);
  }

  /** The caller's rbp, where the frame that returns through `slot` saved it. */
  private savedFp(shape: FrameShape | undefined, slot: bigint): bigint | undefined {
    return shape?.fromSavedFramePointer === undefined ? undefined : this.stack.slot(slot - BigInt(shape.fromSavedFramePointer));
  }

  private callerSlotOf(context: Context, slot: bigint): Candidate['callerSlot'] {
    const frame = context.with({ ip: this.stack.slot(slot), sp: slot + this.slotSize });
    const slots = this.reader.canUnwind(frame.ip)
      ? this.reader
          .unwind(frame, 2)
          .slice(1)
          .map((caller) => caller.context.sp - this.slotSize)
      : this.slotsBySize(frame.ip, frame.sp, false);
    if (!slots) return undefined;
    // A thread's first frame has no caller.
    if (slots.length === 0 && layerOf(this.reader.moduleAt(frame.ip)) === Layer.ntdll) return undefined;
    return slots.find((other) => other > slot && this.holdsReturnAddress(other)) ?? 'lost';
  }

  private holdsReturnAddress(slot: bigint): boolean {
    return this.examine(this.stack.slot(slot)) !== undefined;
  }

  /** Of the frame that returns through `slot`. */
  private notePushes(context: Context, slot: bigint): void {
    const pushSlots = slotsFrom(slot - this.slotSize, MOST_PUSHES, -this.slotSize).filter((at) => at >= context.sp);
    const saved = pushSlots.flatMap((at) => this.stack.slot(at) || []);
    this.pushed = [...saved, ...this.pushed.filter((value) => value > slot)].slice(0, MOST_PUSHES_REMEMBERED);
  }

  private returningThrough(context: Context, slot: bigint, trust: PhysicalFrame['trust'], fp?: bigint): PhysicalFrame {
    this.notePushes(context, slot);
    return { context: context.with({ ip: this.stack.slot(slot), sp: slot + this.slotSize, fp }), trust };
  }

  /** Where an x64 function's return address may be, by its frame size in the symbols; the likeliest first. `undefined` with no size. */
  private slotsBySize(ip: bigint, sp: bigint, interrupted: boolean): bigint[] | undefined {
    const rules = this.isX64 && !interrupted ? this.reader.unwindRulesAt(ip - 1n) : undefined;
    // A function that calls another is no leaf.
    if (rules?.kind === 'leaf') return [];
    const caller = rules?.kind === 'cfi' ? unwindByCfi(this.reader, rules, Context.blank('x64').with({ ip, sp })) : undefined;
    if (caller) return [caller.sp - this.slotSize];
    const inside = this.isX64 ? this.reader.functionAt(interrupted ? ip : ip - 1n) : undefined;
    if (inside?.frameSize === undefined || inside.dynamic) return undefined;
    const pastPushes = (from: bigint): bigint[] => slotsFrom(from, MOST_PUSHES + 1, this.slotSize).filter(isX64ReturnSlot);
    const withFrame = pastPushes(sp + BigInt(inside.frameSize + (inside.savedRegisters ?? 0)));
    if (!interrupted) return withFrame;
    // An interrupted function may be in its prologue or epilogue, with only some registers pushed.
    const inPrologue = ip - inside.start < Math.max(1, inside.bodyStart);
    return inPrologue ? [...pastPushes(sp), ...withFrame] : [...withFrame, ...pastPushes(sp)];
  }

  /** A function that calls alloca has no fixed size, but rbp points into the fixed part of its frame. */
  private slotOfDynamicFrame({ ip, sp, fp }: Context): bigint | undefined {
    const inside = this.isX64 ? this.reader.functionAt(ip - 1n) : undefined;
    if (!inside?.dynamic) return undefined;
    const framePointers = [...this.pushed, fp].filter(
      (value) => value > sp + SMALLEST_X64_FRAME && value % X64_STACK_ALIGNMENT === 0n && this.stack.slot(value) !== undefined,
    );
    const fixedSize = Math.min(Number(FURTHEST_SCAN), (inside.frameSize ?? 0) + (inside.savedRegisters ?? 0));
    // Two more allow for rounding, and for pushes that the size leaves out.
    const count = Math.floor(fixedSize / Number(X64_STACK_ALIGNMENT)) + 2;
    const slots = framePointers.flatMap((pointer) => slotsFrom(pointer + this.slotSize, count, X64_STACK_ALIGNMENT));
    return slots.find((slot) => this.holdsReturnAddress(slot) && this.leadsOn(slot));
  }

  /** A true return address leads on, frame by frame; most leftovers lead to rubbish. */
  private leadsOn(first: bigint): boolean {
    let slot = first;
    for (let depth = 0; depth < FRAMES_TO_CONFIRM; depth++) {
      const candidates = this.slotsBySize(this.stack.slot(slot)!, slot + this.slotSize, false);
      if (!candidates) return true;
      const next = candidates.find((candidate) => this.holdsReturnAddress(candidate));
      if (next === undefined) return false;
      slot = next;
    }
    return true;
  }

  private returnAddressIn(slot: bigint): bigint | undefined {
    const value = this.stack.slot(slot);
    return value !== undefined && this.reader.arch === 'arm64' ? withoutSignature(value) : value;
  }

  /** `fp` points at a saved frame pointer, which is followed by a return address. */
  private isFrameRecord(fp: bigint | undefined, lowest: bigint): fp is bigint {
    if (fp === undefined || fp < lowest || fp % this.slotSize !== 0n) return false;
    return this.examine(this.returnAddressIn(fp + this.slotSize)) !== undefined;
  }

  private byFramePointer(context: Context): PhysicalFrame | undefined {
    const { fp } = context;
    if (this.isX64 || !this.isFrameRecord(fp, context.sp)) return undefined;
    const caller = { ip: this.returnAddressIn(fp + this.slotSize), sp: fp + 2n * this.slotSize, fp: this.stack.slot(fp) };
    return { context: context.with(caller), trust: 'frame-pointer' };
  }

  /** For an address in the system that nothing vouches for. */
  private isSystemLeftover(slot: bigint, module: CodeModule, callee: CodeModule | undefined): boolean {
    if (callee?.system) return !mayCall(module, callee);
    if (!callsBack(module)) return true;
    // If this were a callback, the program's next frame could not be close.
    const step = 2n * this.slotSize;
    for (let next = slot + step; next < slot + SMALLEST_CALLBACK; next += step) {
      const address = this.stack.slot(next);
      if (address === undefined || !this.examine(address)) continue;
      const other = this.reader.moduleAt(address);
      if (other && !other.system && looksLikeCode(this.reader, address, other)) return true;
    }
    return false;
  }

  /** A direct call names its function, which must be the one that is running. */
  private callsAnother(address: bigint, { ip }: Context): boolean {
    const evidence = this.examine(address);
    const called = evidence?.kind === 'call' && evidence.target ? this.reader.functionAt(evidence.target) : undefined;
    const running = this.reader.functionAt(ip - 1n);
    return called !== undefined && running !== undefined && called.start !== running.start;
  }

  /** Not for x64, which has too many leftovers to judge each by itself. */
  private isCaller(context: Context, slot: bigint): boolean {
    const address = this.stack.slot(slot)!;
    const evidence = this.examine(address);
    if (!evidence) return false;
    const module = this.reader.moduleAt(address);
    if (evidence.kind === 'call' ? this.callsAnother(address, context) : module?.unloaded) return false;
    if (evidence.kind === 'module' && module) {
      if (!looksLikeCode(this.reader, address, module)) return false;
      if (module.system && this.isSystemLeftover(slot, module, this.reader.moduleAt(context.ip))) return false;
      // An address that nothing vouches for must at least sit in a chain of frame pointers.
      return this.isFrameRecord(this.stack.slot(slot - this.slotSize), slot);
    }
    return true;
  }

  /** An x64 kernel serves an interrupt on a stack of its own. The last slots of that one lead to the trap frame, on the stack it left. */
  private trapFrameVia(slot: bigint): TrapFrame | undefined {
    if (!this.isX64 || slot % PAGE < PAGE - INTERRUPT_STACK_LINKS || !isKernelAddress('x64', slot)) return undefined;
    const pointer = this.stack.slot(slot)!;
    if (this.stack.slot(pointer) !== undefined) return undefined;
    return [pointer, pointer - HANDLER_RBP_OFFSET]
      .map((at) => trapFrameIn('x64', at, this.reader.read(at, LARGEST_TRAP_FRAME)))
      .find((frame) => frame && isOnOwnStack(frame) && this.reader.moduleAt(frame.ip) && !this.crossed.has(frame.at));
  }

  /** The code that an exception or an interrupt stopped, if a scan that has come to `slot` has reached its saved registers. */
  private crossingAt(context: Context, slot: bigint): { context: Context; trap?: TrapFrame } | undefined {
    const stored = this.stack.exceptions.find((candidate) => candidate.at >= context.sp && candidate.context.sp > context.sp);
    if (stored && slot >= stored.at) return { context: stored.context };
    const trap = this.trapFrameVia(slot);
    return trap && { context: context.with(trap), trap };
  }

  /** The first slot that can hold the frame's return address. */
  private scanStart({ ip, sp }: Context, interrupted: boolean): bigint {
    if (!this.isX64) return sp;
    if (!interrupted) return sp + SMALLEST_X64_FRAME;
    // RaiseException's frame holds the record that it raises, whose unused parameters are leftovers.
    const record = sp + HOME_SPACE;
    const { ExceptionAddress, size } = EXCEPTION_RECORD[8];
    return this.stack.slot(record + BigInt(ExceptionAddress.offset)) === ip ? record + BigInt(size) : sp;
  }

  private firstCaller(context: Context, start: bigint): bigint | undefined {
    const { stack, slotSize } = this;
    for (let slot = start - (start % slotSize); slot < start + FURTHEST_SCAN && stack.slot(slot) !== undefined; slot += slotSize) {
      if (this.crossingAt(context, slot) ?? this.isCaller(context, slot)) return slot;
    }
    return undefined;
  }

  private byScanning(context: Context, interrupted: boolean): PhysicalFrame | undefined {
    const { stack, slotSize } = this;
    const wanted = this.scanStart(context, interrupted);
    const start = wanted < stack.base ? stack.base : wanted;
    const { slot, byFramePointer } = this.isX64
      ? (this.scanner.callerOf(context, start) ?? {})
      : { slot: this.firstCaller(context, start) };
    if (slot === undefined) return undefined;
    const crossing = this.crossingAt(context, slot);
    if (crossing?.trap) this.crossed.add(crossing.trap.at);
    if (crossing) return { context: crossing.context, trust: 'context' };
    if (byFramePointer)
      return this.returningThrough(context, slot, 'frame-pointer', this.savedFp(this.shapeAt(context.ip, interrupted), slot));
    const savedFp = stack.slot(slot - slotSize);
    return this.returningThrough(context, slot, 'scan', !this.isX64 && this.isFrameRecord(savedFp, slot) ? savedFp : undefined);
  }
}
