// Undoes what a dead or hung worker had done to a process. It uses Win32 alone: the process still has, or had, a debugger.
import koffi from 'koffi';
import { CONTEXT_FLAGS, CONTEXT_X64, EFLAGS } from '../../analysis/formats/context';
import { layout, u32 } from '../../common/layout';
import type { Args, Guard, Patch } from '../../protocol';
import { closeHandle, imported, kernel32, openProcess, type Handle } from '../win32/library';

const openThread = kernel32<Handle>('void *OpenThread(uint32, int, uint32)');
const suspendProcess = imported('ntdll.dll', 'int32 NtSuspendProcess(void *)');
const resumeThread = kernel32('int32 ResumeThread(void *)');
const readMemory = kernel32('int ReadProcessMemory(void *, uint64, void *, size_t, void *)');
const writeMemory = kernel32('int WriteProcessMemory(void *, uint64, void *, size_t, void *)');
const protect = kernel32('int VirtualProtectEx(void *, uint64, size_t, uint32, void *)');
const flushCode = kernel32('int FlushInstructionCache(void *, void *, size_t)');
const createSnapshot = kernel32<Handle>('void *CreateToolhelp32Snapshot(uint32, uint32)');
const firstThread = kernel32('int Thread32First(void *, void *)');
const nextThread = kernel32('int Thread32Next(void *, void *)');
const getContext = kernel32('int GetThreadContext(void *, void *)');
const setContext = kernel32('int SetThreadContext(void *, void *)');

const PROCESS = { VM_OPERATION: 0x8, VM_READ: 0x10, VM_WRITE: 0x20, QUERY_INFORMATION: 0x400, SUSPEND_RESUME: 0x800 };
const THREAD = { SUSPEND_RESUME: 0x2, GET_CONTEXT: 0x8, SET_CONTEXT: 0x10, QUERY_INFORMATION: 0x40 };
const TH32CS_SNAPTHREAD = 4;
const PAGE_EXECUTE_READWRITE = 0x40;
const THREADENTRY32 = layout(28, { dwSize: u32(0), th32ThreadID: u32(8), th32OwnerProcessID: u32(12) });
const DR_FIELDS = [CONTEXT_X64.Dr0, CONTEXT_X64.Dr1, CONTEXT_X64.Dr2, CONTEXT_X64.Dr3, CONTEXT_X64.Dr6, CONTEXT_X64.Dr7];
/** `int 3`, and ARM64's `brk #0xf000`. */
const BREAKPOINT_INSTRUCTIONS = ['cc', '00003ed4'];

const allOf = (rights: Record<string, number>): number => Object.values(rights).reduce((all, right) => all | right);

function threadsOf(pid: number): number[] {
  const snapshot = createSnapshot(TH32CS_SNAPTHREAD, 0);
  const entry = THREADENTRY32.encode({ dwSize: THREADENTRY32.size });
  const ids: number[] = [];
  for (let found = firstThread(snapshot, entry); found; found = nextThread(snapshot, entry)) {
    if (THREADENTRY32.th32OwnerProcessID.read(entry) === pid) ids.push(THREADENTRY32.th32ThreadID.read(entry));
  }
  closeHandle(snapshot);
  return ids;
}

/** False if a breakpoint instruction is still there. */
function restoreCode(process: bigint, { address, original }: Patch): boolean {
  const bytes = Buffer.from(original, 'hex');
  const present = Buffer.alloc(bytes.length);
  if (!readMemory(process, BigInt(address), present, present.length, null)) return true;
  if (!BREAKPOINT_INSTRUCTIONS.includes(present.toString('hex'))) return true;
  const protection = Buffer.alloc(4);
  protect(process, BigInt(address), bytes.length, PAGE_EXECUTE_READWRITE, protection);
  const written = writeMemory(process, BigInt(address), bytes, bytes.length, null);
  protect(process, BigInt(address), bytes.length, protection.readUInt32LE(), protection);
  return written !== 0;
}

/** Windows wants a CONTEXT on a 16-byte boundary. */
function alignedContext(): Buffer {
  const room = Buffer.alloc(CONTEXT_X64.size + 16);
  return room.subarray(Number(-koffi.address(room) & 15n));
}

function restoreRegisters(thread: bigint, id: number, { at, registers = [] }: Guard, patches: Patch[]): boolean {
  const beforeCall = registers.find((saved) => saved.thread === id);
  const saved = beforeCall && Buffer.from(beforeCall.context, 'hex');
  if (process.arch !== 'x64' || (saved && saved.length !== CONTEXT_X64.size)) return false;
  const { CONTROL, INTEGER, FLOATING_POINT, DEBUG_REGISTERS } = CONTEXT_FLAGS.x64;
  const context = alignedContext();
  if (saved) {
    saved.copy(context);
    CONTEXT_X64.ContextFlags.write(context, CONTROL | INTEGER | FLOATING_POINT | DEBUG_REGISTERS);
  } else {
    CONTEXT_X64.ContextFlags.write(context, CONTROL | DEBUG_REGISTERS);
    if (!getContext(thread, context)) return false;
    const previous = CONTEXT_X64.Rip.read(context) - 1n;
    const hadStoppedThere = at?.thread === id && BigInt(at.ip) === previous;
    // One byte into a longer instruction, a thread can only have come through a breakpoint.
    const isInsideInstruction = patches.some(({ address, instructionLength }) => BigInt(address) === previous && instructionLength > 1);
    if (hadStoppedThere || isInsideInstruction) CONTEXT_X64.Rip.write(context, previous);
  }
  CONTEXT_X64.EFlags.write(context, CONTEXT_X64.EFlags.read(context) & ~EFLAGS.TRAP);
  for (const register of DR_FIELDS) register.write(context, 0n);
  return setContext(thread, context) !== 0;
}

/** Once for our own freeze, and once for the engine, which may have stopped the process since its last report. */
function resume(thread: bigint): boolean {
  const suspensions = resumeThread(thread);
  return (suspensions > 1 ? resumeThread(thread) : suspensions) >= 0;
}

function releaseThreads(pid: number, guard: Guard, patches: Patch[]): boolean {
  const threads = threadsOf(pid).map((id) => ({ id, handle: openThread(allOf(THREAD), 0, id) }));
  const restored = threads.map(({ id, handle }) => handle !== null && restoreRegisters(handle, id, guard, patches));
  const resumed = threads.map(({ handle }) => handle !== null && resume(handle));
  for (const { handle } of threads) if (handle) closeHandle(handle);
  return threads.length > 0 && [...restored, ...resumed].every(Boolean);
}

/** Returns the processes for which every part of this phase has succeeded. */
export function repair({ guard, phase }: Args<'repair'>): number[] {
  const repaired: number[] = [];
  for (const { pid, patches } of guard.processes) {
    const handle = openProcess(allOf(PROCESS), 0, pid);
    if (!handle) continue;
    const frozen = phase !== 'freeze' || suspendProcess(handle) >= 0;
    const restored = patches.map((patch) => restoreCode(handle, patch)).every(Boolean);
    flushCode(handle, null, 0);
    const released = phase !== 'release' || releaseThreads(pid, guard, patches);
    closeHandle(handle);
    if (frozen && restored && released) repaired.push(pid);
  }
  return repaired;
}
