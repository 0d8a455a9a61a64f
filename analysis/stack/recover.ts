// Finds a frame's caller where the engine has no unwind data, or has gone wrong.
// A "slot" is the address of a pointer-sized value on the stack. A "leftover" is the return address of a call that has returned.
// The limits marked as choices were not measured one by one; `npm run bench -- stacks` measures them together.
import { EXCEPTION_RECORD } from '../formats/exception-record';
import { pointerSizeOf, type CodeModule, type PhysicalFrame, type TargetReader } from '../target-reader';
import type { Context } from './context';
import { callsBack, Layer, layerOf, looksLikeCode, mayCall } from './guesses';
import { examine, withoutSignature, type Evidence } from './return-address';
import { StackMemory } from './stack-memory';
import { HANDLER_RBP_OFFSET, isKernelAddress, isOnOwnStack, LARGEST_TRAP_FRAME, trapFrameIn } from './trap-frames';

// From the x64 calling convention.
/** A function that calls another keeps this much for that one's arguments. */
const HOME_SPACE = 0x20n;
/** The home space, and 8 bytes that align the stack. */
const SMALLEST_X64_FRAME = HOME_SPACE + 8n;
const X64_STACK_ALIGNMENT = 16n;
/** There are eight registers that a function must preserve. */
const MOST_PUSHES = 8;
/** The stack is aligned at each call, which then pushes the return address. */
const isX64ReturnSlot = (slot: bigint): boolean => slot % X64_STACK_ALIGNMENT === 8n;

/** A choice: the largest frame that a scan gets past. */
const FURTHEST_SCAN = 64n << 10n;
/** A choice: how many callers must follow from a return address, by their frame sizes, for it to be believed. */
const FRAMES_TO_CONFIRM = 8;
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
  private readonly evidence = new Map<bigint, Evidence | undefined>();
  /** What the frames so far may have pushed, latest first. One of these is a later frame's frame pointer. */
  private pushed: bigint[] = [];
  /** Trap frames that the walk has passed; a damaged dump must not lead it in a circle. */
  private readonly crossed = new Set<bigint>();

  constructor(
    private readonly reader: TargetReader,
    stackEnd: bigint | undefined,
  ) {
    this.slotSize = BigInt(pointerSizeOf(reader));
    this.isX64 = reader.arch === 'x64';
    this.stack = new StackMemory(reader, stackEnd);
  }

  /** `undefined` when `address` cannot be a return address. */
  examine(address: bigint | undefined): Evidence | undefined {
    if (address === undefined) return undefined;
    if (!this.evidence.has(address)) this.evidence.set(address, examine(this.reader, address));
    return this.evidence.get(address);
  }

  /** The best way first. `interrupted`: the frame was stopped at any instruction, not at a call. */
  caller(context: Context, interrupted: boolean): PhysicalFrame | undefined {
    this.stack.cover(context.sp);
    const bySize = this.slotsBySize(context.ip, context.sp, interrupted)?.find((slot) => this.holdsReturnAddress(slot));
    if (bySize) return this.returningThrough(context, bySize, 'unwind');
    const dynamic = this.slotOfDynamicFrame(context);
    if (dynamic) return this.returningThrough(context, dynamic, 'frame-pointer');
    // A thread's first frame ends the chain of frame pointers with zero.
    const isFirstFrame = !this.isX64 && !interrupted && context.fp === 0n && layerOf(this.reader.moduleAt(context.ip)) <= Layer.kernel32;
    return isFirstFrame ? undefined : (this.byFramePointer(context) ?? this.byScanning(context, interrupted));
  }

  /** After a call to nowhere, nothing has been pushed but the return address. */
  callerOfBadCall(context: Context): PhysicalFrame | undefined {
    this.stack.cover(context.sp);
    const { lr, sp } = context;
    if (lr === undefined) return this.holdsReturnAddress(sp) ? this.returningThrough(context, sp, 'scan') : undefined;
    return this.examine(lr) && lr !== context.ip ? { context: context.with({ ip: lr }), trust: 'scan' } : undefined;
  }

  private holdsReturnAddress(slot: bigint): boolean {
    return this.examine(this.stack.slot(slot)) !== undefined;
  }

  private returningThrough(context: Context, slot: bigint, trust: PhysicalFrame['trust'], fp?: bigint): PhysicalFrame {
    const pushSlots = slotsFrom(slot - this.slotSize, MOST_PUSHES, -this.slotSize).filter((at) => at >= context.sp);
    const saved = pushSlots.flatMap((at) => this.stack.slot(at) || []);
    this.pushed = [...saved, ...this.pushed.filter((value) => value > slot)].slice(0, MOST_PUSHES_REMEMBERED);
    return { context: context.with({ ip: this.stack.slot(slot), sp: slot + this.slotSize, fp }), trust };
  }

  /** Where an x64 function's return address may be, by its frame size in the PDB; the likeliest first. `undefined` with no size. */
  private slotsBySize(ip: bigint, sp: bigint, interrupted: boolean): bigint[] | undefined {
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
  private callsAnother(target: bigint | undefined, { ip }: Context): boolean {
    const called = target ? this.reader.functionAt(target) : undefined;
    const running = this.reader.functionAt(ip - 1n);
    return called !== undefined && running !== undefined && called.start !== running.start;
  }

  private isCaller(context: Context, slot: bigint): boolean {
    const address = this.stack.slot(slot)!;
    const evidence = this.examine(address);
    if (!evidence) return false;
    const module = this.reader.moduleAt(address);
    if (evidence.kind === 'call' ? this.callsAnother(evidence.target, context) : module?.unloaded) return false;
    if (evidence.kind === 'module' && module) {
      if (!looksLikeCode(this.reader, address, module)) return false;
      if (module.system && this.isSystemLeftover(slot, module, this.reader.moduleAt(context.ip))) return false;
      // On x86 an address that nothing vouches for must at least sit in a chain of frame pointers.
      if (!this.isX64) return this.isFrameRecord(this.stack.slot(slot - this.slotSize), slot);
    }
    return !this.isX64 || this.leadsOn(slot);
  }

  /** An x64 kernel serves an interrupt on a stack of its own. The last slots of that one lead to the trap frame, on the stack it left. */
  private interruptedVia(context: Context, slot: bigint): PhysicalFrame | undefined {
    if (!this.isX64 || slot % PAGE < PAGE - INTERRUPT_STACK_LINKS || !isKernelAddress('x64', slot)) return undefined;
    const pointer = this.stack.slot(slot)!;
    if (this.stack.slot(pointer) !== undefined) return undefined;
    const trap = [pointer, pointer - HANDLER_RBP_OFFSET]
      .map((at) => trapFrameIn('x64', at, this.reader.read(at, LARGEST_TRAP_FRAME)))
      .find((frame) => frame && isOnOwnStack(frame) && this.reader.moduleAt(frame.ip) && !this.crossed.has(frame.at));
    if (!trap) return undefined;
    this.crossed.add(trap.at);
    return { context: context.with(trap), trust: 'context' };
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

  private byScanning(context: Context, interrupted: boolean): PhysicalFrame | undefined {
    const { stack, slotSize } = this;
    const wanted = this.scanStart(context, interrupted);
    const start = wanted < stack.base ? stack.base : wanted;
    const stored = stack.exceptions.find((candidate) => candidate.at >= context.sp && candidate.context.sp > context.sp);
    for (let slot = start - (start % slotSize); slot < start + FURTHEST_SCAN && stack.slot(slot) !== undefined; slot += slotSize) {
      if (stored && slot >= stored.at) return { context: stored.context, trust: 'context' };
      const interruptedCode = this.interruptedVia(context, slot);
      if (interruptedCode) return interruptedCode;
      if ((this.isX64 && !isX64ReturnSlot(slot)) || !this.isCaller(context, slot)) continue;
      const savedFp = stack.slot(slot - slotSize);
      return this.returningThrough(context, slot, 'scan', !this.isX64 && this.isFrameRecord(savedFp, slot) ? savedFp : undefined);
    }
    return undefined;
  }
}
