// Follows a bug check's parameters to the registers of the fault, and to the driver that they name.
import { bugcheckPointers, type BugcheckPointers } from '../codes/bugchecks';
import { EXCEPTION_RECORD, parseExceptionRecord } from '../formats/exception-record';
import { DEVICE_OBJECT, DRIVER_OBJECT, IO_STACK_LOCATION, IO_TYPE_IRP, IRP, UNICODE_STRING } from '../kernel/structures';
import { Context, CONTEXTS } from '../stack/context';
import { storedExceptions } from '../stack/stored-exceptions';
import { LARGEST_TRAP_FRAME, trapFrameIn, trapFramesOn } from '../stack/trap-frames';
import { pointerSizeOf, readField, readStructure, type CodeModule, type TargetReader } from '../target-reader';
import { isPlausible, type Crash } from './crash';

export interface Bugcheck {
  code: number;
  parameters: bigint[];
}

/** In bytes; twice the longest name that is accepted. */
const LONGEST_NAME = 256;

/** Gives the registers of the trap frame at an address. */
export type ReadTrapFrame = (at: bigint) => Context | undefined;

/** A context record has every register, so it goes before a trap frame; and what is pointed at goes before what is searched for. */
function faultOf(reader: TargetReader, thread: number, bugcheck: Bugcheck, readTrapFrame: ReadTrapFrame): Omit<Crash, 'thread'> {
  const { arch } = reader;
  const pointers = bugcheckPointers(bugcheck.code, bugcheck.parameters);
  const sp = reader.contextOf(thread)?.sp ?? 0n;
  const stack = reader.read(sp, Number((reader.stackEnd(thread, sp) ?? sp) - sp));

  const given = pointers.context ? Context.checked(arch, reader.read(pointers.context, CONTEXTS[arch].size)) : undefined;
  const stored = storedExceptions(arch, sp, stack).find(({ context }) => context.ip === (given?.ip ?? pointers.code));
  const context = given ?? stored?.context;
  if (context) return { context, record: stored?.record };

  const named = trapFramesOn(arch, sp, stack).find(({ ip, fault }) => {
    if (pointers.code) return ip === pointers.code;
    return pointers.memory !== undefined && [ip, fault].includes(pointers.memory);
  });
  // Many bug checks pass a trap frame in a parameter that is documented as reserved.
  const passed = bugcheck.parameters.find((at) => {
    const frame = trapFrameIn(arch, at, reader.read(at, LARGEST_TRAP_FRAME));
    // Only on x64 is the shape alone proof enough.
    return frame && (arch === 'x64' || reader.moduleAt(frame.ip));
  });
  const at = pointers.trap ?? named?.at ?? passed;
  return { context: at ? readTrapFrame(at) : undefined, fromTrapFrame: true };
}

export function bugcheckCrash(reader: TargetReader, thread: number, bugcheck: Bugcheck, readTrapFrame: ReadTrapFrame): Crash {
  const pointerSize = pointerSizeOf(reader);
  const pointers = bugcheckPointers(bugcheck.code, bugcheck.parameters);
  const { context, record: stored, fromTrapFrame } = faultOf(reader, thread, bugcheck, readTrapFrame);
  const given = pointers.record
    ? parseExceptionRecord(reader.read(pointers.record, EXCEPTION_RECORD[pointerSize].size), pointerSize)
    : undefined;
  // A file system's bug check has a record there only when an exception caused it.
  const belongs = given && [context?.ip, pointers.code].includes(given.address);
  return {
    thread,
    record: belongs ? given : stored,
    context: context && isPlausible(reader, context) ? context : undefined,
    fromTrapFrame,
  };
}

/** The pointer may be to a UNICODE_STRING, or to the characters. */
function driverNameAt(reader: TargetReader, address: bigint): string | undefined {
  const nameAt = (at: bigint, size: number): string | undefined =>
    /^[\w.-]{2,64}(?=\0|$)/.exec(reader.read(at, size).toString('utf16le'))?.[0];
  const counted = readStructure(reader, address, UNICODE_STRING[pointerSizeOf(reader)]);
  const name = counted?.Buffer ? nameAt(counted.Buffer, Math.min(LONGEST_NAME, counted.Length)) : undefined;
  return name ?? nameAt(address, LONGEST_NAME);
}

/** The driver whose turn it is to complete an IRP. */
function holderOf(reader: TargetReader, irp: bigint): CodeModule | undefined {
  const size = pointerSizeOf(reader);
  if (readField(reader, irp, IRP[size].Type) !== IO_TYPE_IRP) return undefined;
  const location = readField(reader, irp, IRP[size].CurrentStackLocation);
  const device = location && readField(reader, location, IO_STACK_LOCATION[size].DeviceObject);
  const driver = device && readField(reader, device, DEVICE_OBJECT[size].DriverObject);
  const image = driver && readField(reader, driver, DRIVER_OBJECT[size].DriverStart);
  return image ? reader.moduleAt(image) : undefined;
}

/** The driver that the parameters give by its name, or by an IRP that it holds. */
export function namedDriver(reader: TargetReader, { driverName, irp }: BugcheckPointers): { module: string; system: boolean } | undefined {
  const name = driverName ? driverNameAt(reader, driverName) : undefined;
  if (name) {
    const module = reader.moduleNamed(name);
    return { module: module?.name ?? name, system: module?.system ?? false };
  }
  const holder = irp ? holderOf(reader, irp) : undefined;
  return holder && { module: holder.name, system: holder.system };
}
