// A thread's stack in a .NET process.
import { mixedWalk, type ManagedFrame, type MixedFrame, type Walkers } from '../../../analysis/dotnet/mixed-walk';
import { RUNTIME_FUNCTION, type GeneratedFunction } from '../../../analysis/formats/function-tables';
import { Context } from '../../../analysis/stack/context';
import { frameShape } from '../../../analysis/stack/unwind-info';
import { attempt, POINTER_SIZE, pointerArray } from '../../com/call';
import type { IXCLRDataStackWalk } from '../../com/dac-interfaces';
import { link } from '../../io/link';
import { readerOf } from '../reader';
import type { Clr } from './clr';
import { isStubMethod, methodAt } from './methods';
import { DacpCodeHeaderData } from './structures';

/** CLRDataSimpleFrameType: managed methods, and the records that the runtime keeps wherever one has called native code. */
const METHODS_AND_RECORDS = 0x2 | 0x8;
/** Gives the address of the record that the walk is at, or 0 at a method. */
const DACSTACKPRIV_REQUEST_FRAME_DATA = 0xf0000000;
/** The control and integer registers, as x64 and ARM64 number them. */
const CONTEXT_FLAGS = { x64: 0x100003, arm64: 0x400003 };
/** More than a stack of 8 MB can hold. */
const MOST_FRAMES = 200_000;
/** Enough for a method with 80 catch and finally blocks, each of which has unwind data of its own. */
const CODE_HEADER_SIZE = 1024;

function openWalk(clr: Clr, thread: number, start: Context): IXCLRDataStackWalk | undefined {
  using task = attempt(() => clr.dac.process.GetTaskByOSThreadID(thread));
  clr.walkStart = start;
  try {
    return attempt(() => task?.CreateStackWalk(METHODS_AND_RECORDS));
  } finally {
    clr.walkStart = undefined;
  }
}

function* steps(walk: IXCLRDataStackWalk, start: Context): Generator<{ context: Context; record?: bigint }> {
  const flags = CONTEXT_FLAGS[start.arch as keyof typeof CONTEXT_FLAGS];
  for (let count = 0; count < MOST_FRAMES; count++) {
    link.checkCancelled();
    const bytes = Buffer.alloc(start.bytes.length);
    if (attempt(() => walk.GetContext(flags, bytes.length, null, bytes)) !== 0) return;
    const record = attempt(() => walk.Request(DACSTACKPRIV_REQUEST_FRAME_DATA, 0, null, POINTER_SIZE));
    yield { context: new Context(start.arch, bytes), record };
    if (attempt(() => walk.Next()) !== 0) return;
  }
}

/** What a record says of the managed frame below it. */
function readRecord(clr: Clr, record: bigint): Pick<ManagedFrame, 'isInterrupted' | 'callee'> {
  const { dac } = clr;
  const type = dac.text((count, text) => dac.sos.GetFrameName(clr.pointer(record) ?? 0n, count, text));
  const method = attempt(() => dac.sos.GetMethodDescPtrFromFrame(record)) || undefined;
  return {
    isInterrupted: type === 'FaultingExceptionFrame' || type === 'RedirectedThreadFrame',
    // A P/Invoke that was inlined does not always name its method.
    callee: { method, isHelper: !method && type !== 'InlinedCallFrame' },
  };
}

/** A pointer to a header precedes each compiled method. There its MethodDesc is followed by a count, and by its unwind entries. */
function compiledFunction(clr: Clr, { context: { ip }, method }: ManagedFrame): GeneratedFunction | undefined {
  const { dac, target } = clr;
  const start = dac.struct(DacpCodeHeaderData, (data) => dac.sos.GetCodeHeaderData(ip, data))?.MethodStart;
  if (!start) return undefined;
  const header = target.memory.read(clr.pointer(start - BigInt(POINTER_SIZE)) ?? 0n, CODE_HEADER_SIZE);
  const countAt = header.indexOf(pointerArray([method])) + POINTER_SIZE;
  if (countAt < POINTER_SIZE || countAt + 4 > header.length) return undefined;
  const entries = RUNTIME_FUNCTION.decodeAll(header, header.readUInt32LE(countAt), countAt + 4);
  const base = start - BigInt(entries[0]?.BeginAddress ?? 0);
  const offset = Number(ip - base);
  const entry = entries.find(({ BeginAddress, EndAddress }) => BeginAddress <= offset && offset <= EndAddress);
  return entry && { base, start: base + BigInt(entry.BeginAddress), unwindInfo: base + BigInt(entry.UnwindData) };
}

/** The DAC unwinds the outermost frame, but does not show the result. */
function callerOfOutermost(clr: Clr, frame: ManagedFrame): Context | undefined {
  const { target } = clr;
  const { context } = frame;
  // The engine unwinds precompiled code, which lies in modules.
  const compiled = context.arch === 'x64' && !target.modules.at(context.ip) ? compiledFunction(clr, frame) : undefined;
  const shape = compiled && frameShape(readerOf(target), compiled, context.ip);
  if (!shape) return undefined;
  const { size, fromFramePointer, fromSavedFramePointer } = shape;
  const slot = fromFramePointer === undefined ? context.sp + BigInt(size) : context.fp + BigInt(fromFramePointer);
  const ip = clr.pointer(slot);
  const fp = fromSavedFramePointer === undefined ? undefined : clr.pointer(slot - BigInt(fromSavedFramePointer));
  return ip && target.modules.at(ip) ? context.with({ ip, fp, sp: slot + BigInt(POINTER_SIZE) }) : undefined;
}

function walkManaged(clr: Clr, thread: number, start: Context): ManagedFrame[] {
  const { missedReads } = clr.files;
  using walk = openWalk(clr, thread, start);
  const frames: ManagedFrame[] = [];
  let nearestRecord: bigint | undefined;
  for (const { context, record } of walk ? steps(walk, start) : []) {
    const above = frames.at(-1);
    const method = methodAt(clr, context.ip);
    if (record) {
      // At a record, the walk still has the registers that it got by unwinding the last managed frame.
      if (above && !method && context.sp > above.context.sp) above.nativeCaller ??= context;
      nearestRecord = record;
    } else if (method && context.sp >= (above?.context.sp ?? start.sp)) {
      const { isInterrupted = false, callee } = nearestRecord ? readRecord(clr, nearestRecord) : {};
      frames.push({ context, method, isInterrupted: isInterrupted || context.sp === start.sp, callee });
      nearestRecord = undefined;
    }
  }
  const outermost = frames.at(-1);
  if (outermost) outermost.nativeCaller ??= callerOfOutermost(clr, outermost);
  else if (clr.files.missedReads > missedReads) clr.unwalkable.add(thread);
  return frames;
}

/** From `start` down; by default, from the thread's own registers. */
export function managedFrames(clr: Clr, thread: number, start = clr.contextOf(thread)): ManagedFrame[] {
  return start ? clr.cached(`frames ${thread} ${start.sp} ${start.ip}`, () => walkManaged(clr, thread, start)) : [];
}

/** The current thread's frames. */
export function* walkWithClr(clr: Clr, start: Context, native: Walkers['native']): Generator<MixedFrame, void> {
  const { id } = clr.target.threads.current;
  const walkers: Walkers = {
    native,
    managed: (from) => managedFrames(clr, id, from),
    isManaged: (address) => methodAt(clr, address) !== undefined,
  };
  for (const frame of mixedWalk(walkers, start)) {
    const isHidden = frame.method && frame.trust !== 'context' && isStubMethod(clr, frame.method);
    if (!isHidden) yield frame;
  }
}
