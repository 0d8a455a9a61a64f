// A stand-in for an x64 kernel with two processors: memory, registers and a module list. It runs no code; tests say what happens in it.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { CONTEXT_X64 } from '../../analysis/formats/context';
import { parseImage } from '../../analysis/formats/pe';
import { until } from '../support/until';
import { KdLink, Packet } from './kd-link';
import * as Kd from './kd-structures';

export const BASE = 0xfffff80000000000n;
/** Offsets from BASE. */
export const At = {
  kernel: 0,
  /** nt!DbgBreakPointWithStatus, where break-ins and bug checks stop. */
  breakWithStatus: 0x1000,
  /** Where a processor is while nothing else is said. */
  idle: 0x1010,
  list: 0x80000,
  data: 0x80100,
  processorBlock: 0x80500,
  segments: 0x81000,
  pcr: 0x82000,
  thread: 0x90000,
  stack: 0xa0000,
  text: 0xb0000,
};
export const address = (offset) => BASE + BigInt(offset);

/** The argument of DbgBreakPointWithStatus. */
export const DbgStatus = { CONTROL_C: 1n, BUGCHECK_FIRST: 3n };

const STATUS_BREAKPOINT = 0x80000003;
const STATUS_SINGLE_STEP = 0x80000004;
const STATUS_WAKE_SYSTEM_DEBUGGER = 0x80000007;
const STATUS_UNSUCCESSFUL = 0xc0000001;
const KERNEL_CODE_SELECTOR = 0x10;
const INTERRUPTS_ENABLED = 0x202;
const DR6_SINGLE_STEP = 0x4000n;
const SHARED_USER_DATA_PAGE = 0xfffff78000000n;
/** Where a module's entry in the list lies, from its base. */
const LOADER_ENTRY = 0x7f000;
const PAGE = 0x1000;

/** A free build of Windows 10 2004 for x64. */
const VERSION = {
  MajorVersion: 0xf,
  MinorVersion: 19041,
  ProtocolVersion: 6,
  KdSecondaryVersion: 2,
  // Several processors, a list of debugger data, and 64-bit pointers.
  VersionFlags: 7,
  MachineType: 0x8664,
  MaxPacketType: 12,
  MaxStateChange: 3,
  MaxManipulate: 0x2d,
  KernBase: BASE,
  PsLoadedModuleList: address(At.list),
  DebuggerDataList: address(At.data),
};

const pointer = (value) => Buffer.from(BigUint64Array.of(value).buffer);
const prcbOf = (processor) => At.pcr + processor * PAGE + 0x180;

export class Guest extends KdLink {
  halted = false;
  /** It has been resumed with the trap flag set, for one instruction. */
  tracing = false;
  /** A break-in has been asked for, and takes effect as soon as the guest runs. */
  breakInPending = false;
  /** What a debugger that connects finds it stopped for. */
  firstStatus = DbgStatus.CONTROL_C;
  readonly memory = Buffer.alloc(4 << 20);
  /** The debugger's breakpoints: their addresses, by handle. */
  readonly traps = new Map();
  private readonly processors = [{}, {}];
  private lastReport;
  private hasBrokenIn = false;
  private modules = [];
  private lastTrap = 0;

  constructor(kernelImage) {
    super();
    this.put(
      At.data,
      Kd.KDDEBUGGER_DATA64.encode({
        List: { Flink: address(At.data), Blink: address(At.data) },
        OwnerTag: Buffer.from('KDBG').readUInt32LE(),
        Size: Kd.KDDEBUGGER_DATA64.size,
        KernBase: BASE,
        BreakpointWithStatus: address(At.breakWithStatus),
        PsLoadedModuleList: address(At.list),
        MmPageSize: BigInt(PAGE),
        KiProcessorBlock: address(At.processorBlock),
        OffsetPrcbCurrentThread: Kd.KPRCB.CurrentThread.offset,
      }),
    );
    for (const processor of this.processors.keys()) {
      this.put(At.processorBlock + 8 * processor, pointer(address(prcbOf(processor))));
      this.schedule(processor, processor, address(At.idle));
    }
    // A descriptor for 64-bit code.
    this.put(At.segments + KERNEL_CODE_SELECTOR, pointer(0x00209b0000000000n));
    this.memory.write('guest memory', At.text);
    this.map('ntoskrnl.exe', kernelImage, At.kernel);
    this.on('break', () => {
      if (!this.halted) this.breakIn();
    });
    this.on('reset', () => {
      if (this.halted) this.send(...this.lastReport);
    });
    this.on('packet', (type, body) => {
      if (type === Packet.manipulate) this.serve(body);
    });
  }

  private put(offset, bytes) {
    bytes.copy(this.memory, offset);
  }

  /** Puts a thread, which is a small number, on a processor. Each thread has a KTHREAD and a stack of its own. */
  schedule(processor, thread, ip, registers = {}) {
    const context = CONTEXT_X64.encode({
      ContextFlags: 0x10001f,
      SegCs: KERNEL_CODE_SELECTOR,
      EFlags: INTERRUPTS_ENABLED,
      Rsp: address(At.stack + thread * PAGE),
      Rip: ip,
      ...registers,
    });
    const kthread = address(At.thread + thread * PAGE);
    this.processors[processor] = { context, kthread };
    this.put(prcbOf(processor), Kd.KPRCB.encode({ CurrentThread: kthread }));
  }

  private map(name, path, base) {
    const file = readFileSync(path);
    const image = parseImage((offset, size) => file.subarray(offset, offset + size), 'file');
    file.copy(this.memory, base, 0, image.sections[0].fileOffset);
    for (const [index, { rva, fileOffset }] of image.sections.entries())
      file.copy(this.memory, base + rva, fileOffset, image.sections[index + 1]?.fileOffset ?? file.length);
    const timestamp = parseInt(image.key.slice(0, 8), 16);
    const size = parseInt(image.key.slice(8), 16);
    const entry = base + LOADER_ENTRY;
    const nameAt = entry + Kd.KLDR_DATA_TABLE_ENTRY.size;
    const dllName = { Length: 2 * name.length, MaximumLength: 2 * name.length, Buffer: address(nameAt) };
    this.memory.write(name, nameAt, 'utf16le');
    this.put(
      entry,
      Kd.KLDR_DATA_TABLE_ENTRY.encode({
        DllBase: address(base),
        SizeOfImage: size,
        FullDllName: dllName,
        BaseDllName: dllName,
        TimeDateStamp: timestamp,
      }),
    );
    this.list([...this.modules, entry]);
    return size;
  }

  private list(entries) {
    this.modules = entries;
    const ring = [At.list, ...entries];
    for (const [index, entry] of ring.entries())
      this.put(entry, Kd.LIST_ENTRY.encode({ Flink: address(ring[(index + 1) % ring.length]), Blink: address(ring.at(index - 1)) }));
  }

  private report(processor, fields, extra = '') {
    const { context, kthread } = this.processors[processor];
    this.halted = true;
    this.tracing = false;
    const stateChange = Kd.DBGKD_ANY_WAIT_STATE_CHANGE.encode({
      Processor: processor,
      NumberProcessors: this.processors.length,
      Thread: kthread,
      ProgramCounter: CONTEXT_X64.Rip.read(context),
      EFlags: INTERRUPTS_ENABLED,
      // The segments are included, and are the standard ones.
      ReportFlags: 3,
      SegCs: KERNEL_CODE_SELECTOR,
      ...fields,
    });
    this.lastReport = [Packet.stateChange, stateChange, Buffer.from(extra)];
    this.send(...this.lastReport);
  }

  private raise(ExceptionCode, ip, { processor = 0, thread = processor, registers = {} }, fields) {
    this.schedule(processor, thread, ip, registers);
    this.report(processor, { NewState: Kd.StateChange.Exception, ExceptionCode, ExceptionAddress: ip, FirstChance: 1, ...fields });
  }

  /** As if a thread had run into a breakpoint instruction. `where` may give its `processor`, `thread` and `registers`. */
  stop(ip, where = {}) {
    this.raise(STATUS_BREAKPOINT, ip, where, { NumberParameters: 1 });
  }

  /** As if a thread had run one instruction with the trap flag set. */
  stepTo(ip, where = {}) {
    this.raise(STATUS_SINGLE_STEP, ip, where, { Dr6: DR6_SINGLE_STEP });
  }

  /** As if the kernel had called DbgBreakPointWithStatus. */
  stopWithStatus(status) {
    this.stop(address(At.breakWithStatus), { registers: { Rcx: status } });
  }

  private breakIn() {
    // On real guests, the break-in that opens a connection has been seen to leave one more behind (glslang/win-kexp).
    const isFirst = !this.hasBrokenIn;
    this.hasBrokenIn = true;
    this.breakInPending = isFirst;
    this.stopWithStatus(isFirst ? this.firstStatus : DbgStatus.CONTROL_C);
  }

  private reportModule(fields, name) {
    this.schedule(0, 0, address(At.idle));
    const path = name ? `${name}\0` : '';
    this.report(0, { NewState: Kd.StateChange.LoadSymbols, PathNameLength: path.length, ...fields }, path);
  }

  load(name, path, base) {
    this.reportModule({ BaseOfDll: address(base), SizeOfImage: this.map(name, path, base) }, name);
  }

  unload(name, base) {
    this.list(this.modules.filter((entry) => entry !== base + LOADER_ENTRY));
    this.reportModule({ BaseOfDll: address(base), UnloadSymbols: 1 }, name);
  }

  /** Says goodbye, forgets its drivers and breakpoints, and starts again. */
  async reboot() {
    this.reportModule({ BaseOfDll: -1n, UnloadSymbols: 1 });
    await until(() => !this.halted, 'the debugger to let the guest go');
    this.traps.clear();
    this.list(this.modules.slice(0, 1));
    this.restart();
    this.reportModule({ BaseOfDll: BASE, SizeOfImage: 0x70000 }, 'ntoskrnl.exe');
  }

  print(text) {
    this.send(Packet.debugIo, Kd.DBGKD_DEBUG_IO.encode({ ApiNumber: Kd.PRINT_STRING_API, LengthOfString: text.length }), Buffer.from(text));
  }

  /** Asks the debugger for a file, as the loader does before it loads a driver. Returns the size, if it has one. */
  async replacementSize(name) {
    const openForReading = { DesiredAccess: 0x80000000, FileAttributes: 0x80, ShareAccess: 1, CreateDisposition: 1 };
    this.send(
      Packet.fileIo,
      Kd.DBGKD_FILE_IO.encode({ ApiNumber: Kd.CREATE_FILE_API, ...openForReading }),
      Buffer.from(`${name}\0`, 'utf16le'),
    );
    const [, answer] = await once(this, 'packet');
    const { Status, Length } = Kd.DBGKD_FILE_IO.decode(answer);
    return Status === 0 ? Length : undefined;
  }

  private resume(tracing) {
    this.halted = false;
    this.tracing = tracing;
    if (this.breakInPending) this.breakIn();
  }

  private read(where, count) {
    if (where >= BASE && where < address(this.memory.length)) return this.memory.subarray(Number(where - BASE)).subarray(0, count);
    return where / BigInt(PAGE) === SHARED_USER_DATA_PAGE ? Buffer.alloc(count) : undefined;
  }

  private readControlSpace(processor, where, count) {
    if (where === Kd.ControlSpace.Kpcr) return pointer(address(At.pcr + processor * PAGE));
    if (where === Kd.ControlSpace.Kprcb) return pointer(address(prcbOf(processor)));
    if (where === Kd.ControlSpace.Kthread) return pointer(this.processors[processor].kthread);
    // Protected mode, with paging.
    const registers = Kd.KSPECIAL_REGISTERS.encode({ Cr0: 0x80050031n, Cr4: 0x20n, GdtrLimit: 0x57, GdtrBase: address(At.segments) });
    return Buffer.concat([registers], count);
  }

  private serve(packet) {
    const State = Kd.DBGKD_MANIPULATE_STATE64;
    const request = State.decode(packet);
    const payload = packet.subarray(State.size);
    const answer = (fields = {}, data = Buffer.alloc(0)) => {
      const state = Buffer.from(packet.subarray(0, State.size));
      for (const [name, value] of Object.entries({ ReturnStatus: 0, ...fields })) State[name].write(state, value);
      this.send(Packet.manipulate, state, data);
    };
    const refuse = () => answer({ ReturnStatus: STATUS_UNSUCCESSFUL, ActualBytes: 0 });
    const give = (data) => (data ? answer({ ActualBytes: data.length }, data) : refuse());
    switch (request.ApiNumber) {
      case Kd.Api.Continue:
        return this.resume(false);
      case Kd.Api.Continue2:
        return this.resume(request.TraceFlag !== 0);
      case Kd.Api.GetVersion:
        return answer(VERSION);
      case Kd.Api.ReadVirtualMemory:
        return give(this.read(request.TargetBaseAddress, request.TransferCount));
      case Kd.Api.WriteVirtualMemory: {
        const place = this.read(request.TargetBaseAddress, payload.length);
        return place ? answer({ ActualBytes: payload.copy(place) }) : refuse();
      }
      case Kd.Api.GetContext:
        return answer({}, this.processors[request.Processor].context);
      case Kd.Api.SetContext:
        payload.copy(this.processors[request.Processor].context);
        return answer();
      case Kd.Api.ReadControlSpace:
        return give(this.readControlSpace(request.Processor, request.TargetBaseAddress, request.TransferCount));
      case Kd.Api.WriteControlSpace:
        return answer({ ActualBytes: request.TransferCount });
      case Kd.Api.WriteBreakPoint:
        this.traps.set(++this.lastTrap, request.BreakPointAddress);
        return answer({ NewBreakPointHandle: this.lastTrap });
      case Kd.Api.RestoreBreakPoint:
        return this.traps.delete(request.OldBreakPointHandle) ? answer() : refuse();
      case Kd.Api.SwitchProcessor:
        return this.report(request.Processor, { NewState: Kd.StateChange.Exception, ExceptionCode: STATUS_WAKE_SYSTEM_DEBUGGER });
      case Kd.Api.QueryMemory:
        // Kernel memory that can be read, written and run.
        return answer({ AddressSpace: 2, Flags: 7 });
      case Kd.Api.ClearAllInternalBreakpoints:
        return;
      default:
        return refuse();
    }
  }
}
