// Follows a bug check's parameters to the registers of the fault, and to the driver that they name.
import { bugcheckPointers, type BugcheckPointers } from '../../analysis/codes/bugchecks';
import type { FactFrame, Facts } from '../../analysis/diagnosis/facts';
import { parseExceptionRecord } from '../../analysis/formats/minidump';
import { Context, LAYOUTS } from '../../analysis/stack/context';
import { storedExceptions } from '../../analysis/stack/stored-exceptions';
import { TRAP_FRAME_SIZE, trapFrameIn, trapFramesOn } from '../../analysis/stack/trap-frames';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import { frameAt, placeOf } from '../target/places';
import type { Crash } from '../target/state';
import type { Target } from '../target/target';

const EXCEPTION_RECORD_SIZE = 152;
const IO_TYPE_IRP = 6;
/** From an IRP to its current stack location, that one's device, its driver, and where the driver's image starts. */
const IRP_TO_IMAGE = { 4: [0x60n, 0x14n, 8n, 0xcn], 8: [0xb8n, 0x28n, 8n, 0x18n] };

function readBugcheck({ engine, isKernel, memory }: Target): { code: number; parameters: bigint[] } | undefined {
  const [code, ...parameters] = (isKernel && attempt(() => engine.control.ReadBugCheckData())) || [0];
  return code ? { code, parameters: parameters.map((value) => memory.fromEngine(value)) } : undefined;
}

/** No interface reads a trap frame's registers. */
function trapContext({ engine, arch, memory }: Target, at: bigint): Context | undefined {
  if (!memory.exact(at, 0x70) || attempt(() => engine.command(`.trap ${hex(memory.toEngine(at))}`)) === undefined) return undefined;
  const bytes = Buffer.alloc(LAYOUTS[arch].size);
  const read = attempt(() => engine.symbols.GetScopeEx(null, bytes, bytes.length));
  engine.symbols.ResetScope();
  return read === undefined ? undefined : new Context(arch, bytes);
}

/** A context record has every register, so it goes before a trap frame; and what is pointed at goes before what is searched for. */
function faultOf(target: Target, parameters: bigint[], pointers: BugcheckPointers): Omit<Crash, 'thread'> {
  const { memory, arch, threads } = target;
  const sp = attempt(() => threads.context().sp) ?? 0n;
  const stack = memory.read(sp, Number((threads.stackEnd(sp) ?? sp) - sp));
  const given = pointers.context ? Context.checked(arch, memory.read(pointers.context, LAYOUTS[arch].size)) : undefined;
  const stored = storedExceptions(arch, sp, stack).find(({ context }) => context.ip === (given?.ip ?? pointers.code));
  if (given ?? stored) return { context: given ?? stored!.context, record: stored?.record };

  // Many bug checks pass a trap frame in a parameter that is documented as reserved.
  const passed = parameters.find((at) => {
    const frame = trapFrameIn(arch, at, memory.read(at, TRAP_FRAME_SIZE));
    // Only on x64 is the shape alone proof enough.
    return frame && (arch === 'x64' || target.modules.at(frame.ip));
  });
  const named = trapFramesOn(arch, sp, stack).find(({ ip, fault }) =>
    pointers.code ? ip === pointers.code : Boolean(pointers.memory) && [ip, fault].includes(pointers.memory),
  );
  const at = pointers.trap || (named?.at ?? passed);
  return { context: at ? trapContext(target, at) : undefined, fromTrapFrame: true };
}

export function bugcheckCrash(target: Target): Crash | undefined {
  const { memory, threads } = target;
  const bugcheck = readBugcheck(target);
  if (!bugcheck) return undefined;
  const pointers = bugcheckPointers(bugcheck.code, bugcheck.parameters);
  const fault = faultOf(target, bugcheck.parameters, pointers);
  const record = pointers.record
    ? parseExceptionRecord(memory.read(pointers.record, EXCEPTION_RECORD_SIZE), memory.pointerSize)
    : undefined;
  // A file system's bug check has a record there only when an exception caused it.
  const belongs = record && [fault.context?.ip, pointers.code].includes(record.address);
  return { ...fault, thread: threads.current.id, record: belongs ? record : fault.record };
}

/** The pointer may be to a UNICODE_STRING, or to the characters. */
function driverNameAt({ memory }: Target, address: bigint): string | undefined {
  const [length, characters] = [memory.uint32(address), memory.pointer(address + BigInt(memory.pointerSize))];
  return [characters && length && memory.read(characters, Math.min(256, length & 0xfffe)), memory.read(address, 256)]
    .map((bytes) => bytes && /^[\w.-]{2,64}(?=\0|$)/.exec(bytes.toString('utf16le'))?.[0])
    .find((name): name is string => Boolean(name));
}

function holderOf({ memory }: Target, irp: bigint): bigint | undefined {
  if (memory.exact(irp, 2)?.readUInt16LE() !== IO_TYPE_IRP) return undefined;
  return IRP_TO_IMAGE[memory.pointerSize].reduce<bigint | undefined>((at, offset) => at && memory.pointer(at + offset), irp);
}

function culpritOf(target: Target, { code, inDriver, driverName, irp }: BugcheckPointers): Partial<FactFrame> | undefined {
  const { modules } = target;
  const address = code ?? inDriver;
  const module = address ? modules.at(address) : undefined;
  if (module) {
    target.symbolFiles.fetch([module]);
    return { ...frameAt(target, address!, placeOf(target, address!)), system: module.system };
  }
  const name = driverName ? driverNameAt(target, driverName) : undefined;
  const image = irp ? holderOf(target, irp) : undefined;
  const driver = name ? modules.named(name) : image ? modules.at(image) : undefined;
  return driver ? { module: driver.name, system: driver.system } : name ? { module: name, system: false } : undefined;
}

export function bugcheckFacts(target: Target): Facts['bugcheck'] {
  const bugcheck = readBugcheck(target);
  return bugcheck && { ...bugcheck, culprit: culpritOf(target, bugcheckPointers(bugcheck.code, bugcheck.parameters)) };
}
