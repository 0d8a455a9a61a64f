// Undoes what a dead or hung worker had done to a process. It uses Win32 alone: the process still has, or had, a debugger.
import koffi from 'koffi';
import { LAYOUTS } from '../../analysis/stack/context';
import type { Args, Guard } from '../../protocol';
import { closeHandle, imported, kernel32, openProcess, type Handle } from '../win32/library';

const openThread = kernel32<Handle>('void *OpenThread(uint32, int, uint32)');
const suspendProcess = imported('ntdll.dll', 'int32 NtSuspendProcess(void *)');
const resumeThread = kernel32('int32 ResumeThread(void *)');
const readMemory = kernel32('int ReadProcessMemory(void *, uint64, void *, size_t, void *)');
const writeMemory = kernel32('int WriteProcessMemory(void *, uint64, void *, size_t, void *)');
const protect = kernel32('int VirtualProtectEx(void *, uint64, size_t, uint32, void *)');
const flushCode = kernel32('int FlushInstructionCache(void *, void *, size_t)');
const snapshot = kernel32<Handle>('void *CreateToolhelp32Snapshot(uint32, uint32)');
const [firstThread, nextThread] = [kernel32('int Thread32First(void *, void *)'), kernel32('int Thread32Next(void *, void *)')];
const [getContext, setContext] = [kernel32('int GetThreadContext(void *, void *)'), kernel32('int SetThreadContext(void *, void *)')];

const [PROCESS_RIGHTS, THREAD_RIGHTS, SNAP_THREADS, EXECUTE_READWRITE] = [0xc38, 0x5a, 4, 0x40];
const [CONTROL_AND_DEBUG, FLAGS, DEBUG_REGISTERS, TRAP_FLAG] = [0x100011, 0x44, 0x48, 0x100];
const TRAPS = ['cc', '00003ed4'];

function threadsOf(pid: number): number[] {
  const [list, entry, ids] = [snapshot(SNAP_THREADS, 0), Buffer.alloc(28), [] as number[]];
  entry.writeUInt32LE(entry.length);
  for (let found = firstThread(list, entry); found; found = nextThread(list, entry))
    if (entry.readUInt32LE(12) === pid) ids.push(entry.readUInt32LE(8));
  closeHandle(list);
  return ids;
}

function restoreCode(process: bigint, patches: Guard['processes'][number]['patches']): void {
  for (const [address, original] of patches) {
    const [now, protection] = [Buffer.alloc(original.length / 2), Buffer.alloc(4)];
    if (!readMemory(process, BigInt(address), now, now.length, null) || !TRAPS.includes(now.toString('hex'))) continue;
    protect(process, BigInt(address), now.length, EXECUTE_READWRITE, protection);
    writeMemory(process, BigInt(address), Buffer.from(original, 'hex'), now.length, null);
    protect(process, BigInt(address), now.length, protection.readUInt32LE(), protection);
  }
  flushCode(process, null, 0);
}

function repairRegisters(thread: bigint, id: number, { at }: Guard, patches: Guard['processes'][number]['patches']): void {
  const { size, flags, ip } = LAYOUTS.x64;
  const room = Buffer.alloc(size + 16);
  const context = room.subarray(Number(-koffi.address(room) & 15n));
  context.writeUInt32LE(CONTROL_AND_DEBUG, flags[0]);
  if (process.arch !== 'x64' || !getContext(thread, context)) return;
  const before = context.readBigUInt64LE(ip) - 1n;
  // One byte into a longer instruction, a thread can only have come through the trap.
  if ((at?.thread === id && BigInt(at.ip) === before) || patches.some(([address, , length]) => BigInt(address) === before && length > 1))
    context.writeBigUInt64LE(before, ip);
  context.writeUInt32LE(context.readUInt32LE(FLAGS) & ~TRAP_FLAG, FLAGS);
  setContext(thread, context.fill(0, DEBUG_REGISTERS, DEBUG_REGISTERS + 48));
}

export function repair({ guard, phase }: Args<'repair'>): number[] {
  return guard.processes.flatMap(({ pid, patches }) => {
    const handle = openProcess(PROCESS_RIGHTS, 0, pid);
    if (!handle) return [];
    if (phase === 'freeze') suspendProcess(handle);
    restoreCode(handle, patches);
    const threads = phase === 'release' ? threadsOf(pid).map((id) => ({ id, thread: openThread(THREAD_RIGHTS, 0, id) })) : [];
    for (const { id, thread } of threads) if (thread) repairRegisters(thread, id, guard, patches);
    for (const { thread } of threads) {
      // Once for the freeze and once for the engine, which may have stopped the process since its last word.
      if (resumeThread(thread) > 1) resumeThread(thread);
      closeHandle(thread);
    }
    closeHandle(handle);
    return [pid];
  });
}
