// What the worker does differently under Wine. wine-start.ts has the engine's start, live/wine.ts a running target, and wine-xml.ts natvis.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import koffi from 'koffi';
import { layout, u64 } from '../common/layout';
import type { Wake } from './io/shared';
import { closeHandle, imported, INVALID_HANDLE, moduleHandle, openProcess, procedure } from './win32/library';
import { engineFolder } from './win32/load-engine';

/**
 * Not CreateRemoteThread. Wine 8 hands the caller's activation context to the new thread by writing to its TEB's address, in the
 * caller's own process. That overwrites the TEB of one of our threads, or faults.
 */
const createThread = imported(
  'ntdll.dll',
  'int32 NtCreateThreadEx(void *, uint32, void *, void *, uint64, void *, uint32, size_t, size_t, size_t, void *)',
);
const queryThread = imported('ntdll.dll', 'int32 NtQueryInformationThread(void *, int, void *, uint32, void *)');

const CURRENT_THREAD = INVALID_HANDLE - 1n;
const THREAD_ALL_ACCESS = 0x1fffff;
/** What creating a thread needs: PROCESS_CREATE_THREAD, _QUERY_INFORMATION, _VM_OPERATION, _VM_READ and _VM_WRITE. */
const THREAD_CREATION_RIGHTS = 0x43a;
const ThreadBasicInformation = 0;
const THREAD_BASIC_INFORMATION = layout(48, { TebBaseAddress: u64(8) });

/** Wine starts a program whose DLL lacks a function, and raises this when the function is called. */
export const EXCEPTION_WINE_STUB = 0x80000100;

let isWine: boolean | undefined;

export function underWine(): boolean {
  isWine ??= Boolean(procedure(moduleHandle('ntdll.dll'), 'wine_get_version'));
  return isWine;
}

/** Wine debugs a process's children only if that was asked for when it was created. */
export const canAdoptChildren = (): boolean => !underWine();

/** Wine 8 walks a stale handler chain in the TEB, so any exception that the engine handles itself would end the process. */
export function prepareThread(): void {
  if (!underWine()) return;
  const information = THREAD_BASIC_INFORMATION.encode();
  queryThread(CURRENT_THREAD, ThreadBasicInformation, information, information.length, null);
  // The TEB begins with NT_TIB.ExceptionList, and -1 ends that chain.
  koffi.encode(THREAD_BASIC_INFORMATION.TebBaseAddress.read(information), 'int64', -1);
}

/**
 * As it opens a file, the engine asks four times whether each folder of its extension path is on a network, and Wine asks another
 * process each time: a third of a small dump's opening. An engine that has no extensions gets a path of one folder meanwhile.
 * It takes one only between being given the file and reading it.
 */
export function withShortExtensionPath(command: (text: string) => string, read: () => void): void {
  const hasNoExtensions = underWine() && !existsSync(join(engineFolder, 'winext'));
  const usual = hasNoExtensions ? /search path is: (.+)/.exec(command('.extpath'))?.[1] : undefined;
  if (usual) command(`.extpath ${engineFolder}`);
  // If this fails the session is ended, which restores the path.
  read();
  if (usual) command(`.extpath ${usual}`);
}

/** On the I/O thread. False if the process has gone. */
export function wake({ pid, start }: Wake): boolean {
  const process = openProcess(THREAD_CREATION_RIGHTS, 0, pid);
  if (!process) return false;
  const thread = Buffer.alloc(8);
  const isCreated = createThread(thread, THREAD_ALL_ACCESS, null, process, start, null, 0, 0, 0, 0, null) >= 0;
  if (isCreated) closeHandle(thread.readBigUInt64LE());
  closeHandle(process);
  return isCreated;
}

/** A 32-bit program then ends as it starts, with the exit code 0. Wine fills this folder only if it had both halves when the prefix was made. */
export const lacks32BitHalf = (): boolean => underWine() && !existsSync(join(process.env.SystemRoot!, 'SysWOW64', 'kernel32.dll'));
