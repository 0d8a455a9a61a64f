// Finds a frame's caller where the engine has no unwind data, or has gone wrong.
import { LAYOUTS, pointerIn, type Context } from './context';
import { examine, type Evidence } from './return-address';
import { storedExceptions, type StoredException } from './stored-exceptions';
import { HANDLER_RBP_OFFSET, isOnOwnStack, LARGEST_TRAP_FRAME, trapFrameIn } from './trap-frames';
import type { CodeModule, PhysicalFrame, TargetReader } from '../target-reader';

const LARGEST_STACK = 16 << 20;
const FURTHEST_SCAN = 64 << 10;
/** An x64 function that calls another keeps 32 bytes for it, and aligns the stack. */
const SMALLEST_X64_FRAME = 0x28n;
const MOST_PUSHES = 8;
const EXCEPTION_RECORD_SIZE = 0x98n;
/** The parts of the system that call a program's code. */
const CALLS_BACK =
  /^(ntdll|kernel|user32|comctl32|ucrtbase|msvc|vcruntime|mfc|concrt|vcomp|rpcrt4|combase|ole|sechost|lib|nt|wdf|ndis|fltmgr|stor|clr|coreclr)/i;

/** Calls go down through these layers, so a lower layer's address inside a higher one's frame is a leftover. */
function layerOf(module: CodeModule | undefined): number {
  const index = [/^ntdll\./i, /^(kernelbase|win32u)\./i, /^kernel32\./i].findIndex((pattern) => pattern.test(module?.name ?? ''));
  return index >= 0 ? index : module?.system ? 3 : 4;
}

export class Recovery {
  private readonly size: number;
  private readonly step: bigint;
  private readonly evidence = new Map<bigint, Evidence | undefined>();
  /** What the frames so far may have pushed, latest first. One of these is a later frame's frame pointer. */
  private pushed: bigint[] = [];
  /** Trap frames that the walk has passed; a damaged dump must not lead it in a circle. */
  private readonly crossed = new Set<bigint>();
  private memory?: { base: bigint; bytes: Buffer; stored: StoredException[] };

  constructor(
    private readonly reader: TargetReader,
    private readonly stackEnd: bigint | undefined,
  ) {
    this.size = LAYOUTS[reader.arch].pointerSize;
    this.step = BigInt(this.size);
  }

  examine(address: bigint | undefined): Evidence | undefined {
    if (address === undefined) return undefined;
    if (!this.evidence.has(address)) this.evidence.set(address, examine(this.reader, address));
    return this.evidence.get(address);
  }

  private load(sp: bigint): void {
    if (this.slot(sp) !== undefined) return;
    const length = this.stackEnd && this.stackEnd > sp && this.stackEnd - sp < LARGEST_STACK ? Number(this.stackEnd - sp) : 1 << 20;
    // After an overflow the stack pointer lies in the guard page, which dumps leave out.
    for (let base = sp; base <= sp + 0x4000n; base = (base | 0xfffn) + 1n) {
      const bytes = this.reader.read(base, Math.max(0, length - Number(base - sp)));
      this.memory = { base, bytes, stored: storedExceptions(this.reader.arch, base, bytes) };
      if (bytes.length) return;
    }
  }

  private slot(address: bigint): bigint | undefined {
    const offset = this.memory ? Number(address - this.memory.base) : -1;
    return offset >= 0 && offset + this.size <= this.memory!.bytes.length ? pointerIn(this.memory!.bytes, offset, this.size) : undefined;
  }

  private returningThrough(context: Context, slot: bigint, trust: PhysicalFrame['trust'], fp?: bigint): PhysicalFrame {
    const saved = Array.from({ length: MOST_PUSHES }, (_, count) => slot - BigInt(count + 1) * this.step).flatMap(
      (at) => (at >= context.sp && this.slot(at)) || [],
    );
    this.pushed = [...saved, ...this.pushed.filter((value) => value > slot)].slice(0, 64);
    return { context: context.with({ ip: this.slot(slot), sp: slot + this.step, fp }), trust };
  }

  /** The slot of an x64 function's return address, by its frame size in the PDB. `null`: the size is known, and nothing is there. */
  private slotBySize(ip: bigint, sp: bigint, interrupted: boolean): bigint | null | undefined {
    const inside = this.reader.arch === 'x64' ? this.reader.functionAt(interrupted ? ip : ip - 1n) : undefined;
    if (inside?.frameSize === undefined || inside.dynamic) return undefined;
    const whole = sp + BigInt(inside.frameSize + (inside.savedRegisters ?? 0));
    const pushes = (from: bigint): bigint[] => Array.from({ length: MOST_PUSHES + 1 }, (_, count) => from + BigInt(count * 8));
    // An interrupted function may be in its prologue or epilogue, with only some registers pushed.
    const inPrologue = interrupted && ip - inside.start < Math.max(1, inside.bodyStart);
    const slots = inPrologue ? [...pushes(sp), ...pushes(whole)] : [...pushes(whole), ...(interrupted ? pushes(sp) : [])];
    return slots.find((slot) => slot % 16n === 8n && this.examine(this.slot(slot))) ?? null;
  }

  /** A function that calls alloca has no fixed size, but rbp points into the fixed part of its frame. */
  private slotOfDynamicFrame({ ip, sp, fp }: Context): bigint | undefined {
    const inside = this.reader.arch === 'x64' ? this.reader.functionAt(ip - 1n) : undefined;
    if (!inside?.dynamic) return undefined;
    const pointers = [...this.pushed, fp ?? 0n].filter(
      (value) => value > sp + SMALLEST_X64_FRAME && value % 16n === 0n && this.slot(value) !== undefined,
    );
    const count = Math.min(4096, Math.floor(((inside.frameSize ?? 0) + (inside.savedRegisters ?? 0)) / 16) + 2);
    const slots = pointers.flatMap((pointer) => Array.from({ length: count }, (_, index) => pointer + BigInt(8 + 16 * index)));
    return slots.find((slot) => this.examine(this.slot(slot)) && this.leadsOn(slot));
  }

  /** A true return address leads on, frame by frame; most leftovers lead to rubbish. */
  private leadsOn(slot: bigint): boolean {
    for (let depth = 0, at: bigint | null | undefined = slot; depth < 8; depth++) {
      at = this.slotBySize(this.slot(at)!, at + 8n, false);
      if (at === undefined || at === null) return at === undefined;
    }
    return true;
  }

  /** `fp` points at a saved frame pointer, which is followed by a return address. */
  private isFrameRecord(fp: bigint | undefined, above: bigint): fp is bigint {
    return fp !== undefined && fp >= above && fp % this.step === 0n && this.examine(this.returnAddressIn(fp + this.step)) !== undefined;
  }

  /** ARM64 signs return addresses in their top bits. */
  private returnAddressIn(slot: bigint): bigint | undefined {
    const value = this.slot(slot);
    return value !== undefined && this.reader.arch === 'arm64'
      ? value & (1n << 55n)
        ? value | (0x1ffffn << 47n)
        : BigInt.asUintN(47, value)
      : value;
  }

  private byFramePointer(context: Context): PhysicalFrame | undefined {
    const { fp } = context;
    if (this.reader.arch === 'x64' || !this.isFrameRecord(fp, context.sp)) return undefined;
    return {
      context: context.with({ ip: this.returnAddressIn(fp + this.step), sp: fp + 2n * this.step, fp: this.slot(fp) }),
      trust: 'frame-pointer',
    };
  }

  /** With no code and no symbols to look at: pointers to functions and data are aligned, and data follows code. */
  private looksLikeCode(address: bigint, module: CodeModule): boolean {
    const share = Number(address - module.base) / module.size;
    if (this.reader.isExecutable(address)) return address % 16n !== 0n;
    return this.reader.arch === 'arm64'
      ? share < 0.7
      : address % 16n !== 0n && share < (address % 4n === 0n ? 0.55 : 0.85) && address - module.base > 0x1000n;
  }

  /** For an address in the system that nothing vouches for. */
  private isSystemLeftover(slot: bigint, module: CodeModule, callee: CodeModule | undefined): boolean {
    const layer = layerOf(callee);
    // A thread starts in ntdll, which calls kernel32.
    if (callee?.system) return layerOf(module) < layer && layer !== 2 && !(layer === 3 && layerOf(module) === 2);
    if (!CALLS_BACK.test(module.name)) return true;
    // A real callback comes through several of the system's frames, so the program's next one cannot be close.
    for (let next = slot + 2n * this.step; next < slot + 0x180n; next += 2n * this.step) {
      const address = this.slot(next);
      const other = this.examine(address) && this.reader.moduleAt(address!);
      if (other && !other.system && this.looksLikeCode(address!, other)) return true;
    }
    return false;
  }

  private isCaller(context: Context, slot: bigint): boolean {
    const address = this.slot(slot);
    const evidence = this.examine(address);
    if (!evidence || address === undefined) return false;
    const [module, callee] = [this.reader.moduleAt(address), this.reader.moduleAt(context.ip)];
    if (evidence.kind === 'call') {
      const [called, running] = [evidence.target && this.reader.functionAt(evidence.target), this.reader.functionAt(context.ip - 1n)];
      if (called && running && called.start !== running.start) return false;
    } else if (module?.unloaded || (evidence.kind === 'module' && !this.looksLikeCode(address, module!))) return false;
    if (evidence.kind === 'module' && module!.system && this.isSystemLeftover(slot, module!, callee)) return false;
    if (this.reader.arch === 'x64') return this.leadsOn(slot);
    // On x86 an address that nothing vouches for must at least sit in a chain of frame pointers.
    return evidence.kind !== 'module' || this.isFrameRecord(this.slot(slot - this.step), slot);
  }

  /** An x64 kernel serves an interrupt on a stack of its own. The last slots of that one lead to the trap frame, on the stack it left. */
  private interruptedVia(context: Context, slot: bigint): PhysicalFrame | undefined {
    const pointer = this.slot(slot)!;
    if (slot >> 63n === 0n || slot % 0x1000n < 0xfc0n || this.slot(pointer) !== undefined) return undefined;
    const trap = [pointer, pointer - HANDLER_RBP_OFFSET]
      .map((at) => trapFrameIn('x64', at, this.reader.read(at, LARGEST_TRAP_FRAME)))
      .find((frame) => frame && isOnOwnStack(frame) && this.reader.moduleAt(frame.ip) && !this.crossed.has(frame.at));
    if (!trap) return undefined;
    this.crossed.add(trap.at);
    return { context: context.with(trap), trust: 'context' };
  }

  private byScanning(context: Context, interrupted: boolean): PhysicalFrame | undefined {
    const x64 = this.reader.arch === 'x64';
    let start = context.sp + (x64 && !interrupted ? SMALLEST_X64_FRAME : 0n);
    // RaiseException's frame holds the record that it raises, whose unused parameters are leftovers.
    if (x64 && interrupted && this.slot(context.sp + 0x30n) === context.ip) start += 0x20n + EXCEPTION_RECORD_SIZE;
    if (this.memory && start < this.memory.base) start = this.memory.base;
    const stored = this.memory?.stored.find((candidate) => candidate.at >= context.sp && candidate.context.sp > context.sp);
    for (let slot = start - (start % this.step); slot < start + BigInt(FURTHEST_SCAN) && this.slot(slot) !== undefined; slot += this.step) {
      if (stored && slot >= stored.at) return { context: stored.context, trust: 'context' };
      const left = x64 && this.interruptedVia(context, slot);
      if (left) return left;
      if ((x64 && slot % 16n !== 8n) || !this.isCaller(context, slot)) continue;
      const saved = this.slot(slot - this.step);
      return this.returningThrough(context, slot, 'scan', !x64 && this.isFrameRecord(saved, slot) ? saved : undefined);
    }
    return undefined;
  }

  /** After a call to nowhere, nothing has been pushed but the return address. */
  justCalled(context: Context): PhysicalFrame | undefined {
    this.load(context.sp);
    const { lr } = context;
    if (lr !== undefined) return this.examine(lr) && lr !== context.ip ? { context: context.with({ ip: lr }), trust: 'scan' } : undefined;
    return this.examine(this.slot(context.sp)) && this.returningThrough(context, context.sp, 'scan');
  }

  /** `interrupted`: the frame was stopped at any instruction, not at a call. */
  caller(context: Context, interrupted: boolean): PhysicalFrame | undefined {
    this.load(context.sp);
    const slot = this.slotBySize(context.ip, context.sp, interrupted);
    if (slot) return this.returningThrough(context, slot, 'unwind');
    const dynamic = this.slotOfDynamicFrame(context);
    if (dynamic) return this.returningThrough(context, dynamic, 'frame-pointer');
    if (this.reader.arch !== 'x64' && context.fp === 0n && !interrupted && layerOf(this.reader.moduleAt(context.ip)) <= 2) return undefined;
    return this.byFramePointer(context) ?? this.byScanning(context, interrupted);
  }
}
