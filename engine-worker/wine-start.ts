// Starts the engine under Wine. The I/O thread does most of that, while the engine's own thread is still loading its code.
import koffi from 'koffi';
import { Directory, parseImage } from '../analysis/formats/pe';
import { iidOf, POINTER_SIZE, readPointer, wrap } from './com/call';
import { imported, kernel32, library, moduleHandle, procedure, type Handle } from './win32/library';
import { debugCreate, loadEngine } from './win32/load-engine';
import { underWine } from './wine';
import { convertingXmlInput } from './wine-xml';

const allocate = kernel32<bigint>('void *VirtualAlloc(void *, size_t, uint32, uint32)');
const protect = kernel32('int VirtualProtect(void *, size_t, uint32, void *)');
const createMutex = kernel32<Handle>('void *CreateMutexW(void *, int, str16)');
const releaseMutex = kernel32('int ReleaseMutex(void *)');
const createSemaphore = kernel32<Handle>('void *CreateSemaphoreW(void *, int, int, str16)');
const releaseSemaphore = kernel32('int ReleaseSemaphore(void *, int, void *)');
const waitFor = kernel32('uint32 WaitForSingleObject(void *, uint32)');
const openKey = imported('advapi32.dll', 'int32 RegOpenKeyW(void *, str16, void *)');
const createKey = imported('advapi32.dll', 'int32 RegCreateKeyExW(void *, str16, int, void *, int, int, void *, void *, void *)');
const openSystemStore = imported('crypt32.dll', 'void *CertOpenSystemStoreW(void *, str16)');
const getCertificateChain = imported(
  'crypt32.dll',
  'int CertGetCertificateChain(void *, void *, void *, void *, void *, uint32, void *, void *)',
);

const MEM_COMMIT_AND_RESERVE = 0x3000;
const PAGE_READWRITE = 4;
const PAGE_EXECUTE_READWRITE = 0x40;
const HKEY_CURRENT_USER = 0xffffffff80000001n;
const REG_OPTION_VOLATILE = 1;
const KEY_QUERY_VALUE = 1;
/** The import takes a second or two. Past this, a worker does it again rather than wait. */
const CERTIFICATES_LIMIT_MS = 10_000;
/** An import from an API set leads to one of these. */
const KERNEL = ['kernel32.dll', 'kernelbase.dll'];

/**
 * The engine checks a signature before its first PDB. Each process then imports the host's root certificates into a volatile
 * key, unless a semaphore says that another is doing so; and if that one is killed, those who wait for it wait for ever.
 * So the first worker imports them, under a mutex, which its death would free. Later ones find the semaphore open.
 */
function importCertificatesOnce(): void {
  const mark = 'Software\\FirstChance certificates';
  const key = Buffer.alloc(8);
  const mutex = createMutex(null, 0, 'FirstChance certificates');
  waitFor(mutex, CERTIFICATES_LIMIT_MS);
  if (openKey(HKEY_CURRENT_USER, mark, key) !== 0) {
    openSystemStore(null, 'ROOT');
    createKey(HKEY_CURRENT_USER, mark, 0, null, REG_OPTION_VOLATILE, KEY_QUERY_VALUE, null, key, null);
  }
  releaseSemaphore(createSemaphore(null, 0, 1, 'crypt32_root_semaphore'), 1, null);
  releaseMutex(mutex);
}

/** The addresses of the pointers through which the engine calls a function of these DLLs. */
function importSlots(dlls: string[], name: string): bigint[] {
  const base = moduleHandle('dbgeng.dll')!;
  const read = (rva: number, size: number): Buffer => Buffer.from(koffi.decode(base + BigInt(rva), 'uint8', size) as Uint8Array);
  const { rva, size } = parseImage(read, 'memory')!.directory(Directory.importAddresses);
  const table = read(rva, size);
  const wanted = dlls.map((dll) => procedure(moduleHandle(dll), name));
  const slots: bigint[] = [];
  for (let offset = 0; offset < size; offset += POINTER_SIZE) {
    if (wanted.includes(table.readBigUInt64LE(offset))) slots.push(base + BigInt(rva + offset));
  }
  return slots;
}

function writeSlot(slot: bigint, address: bigint): void {
  const previous = Buffer.alloc(4);
  protect(slot, 8, PAGE_READWRITE, previous);
  koffi.encode(slot, 'uint64', address);
  protect(slot, 8, previous.readUInt32LE(), previous);
}

/** Points the engine's import of a function at a thunk that runs `code` first. Returns how to undo that. */
function prefixImport(slots: bigint[], code: string): Disposable {
  const originals = new Map(slots.map((slot) => [slot, readPointer(slot)]));
  for (const [slot, original] of originals) {
    const address = Buffer.alloc(8);
    address.writeBigUInt64LE(original);
    // mov rax, original; jmp rax
    const bytes = Buffer.from(`${code}48b8${address.toString('hex')}ffe0`, 'hex');
    const thunk = allocate(null, bytes.length, MEM_COMMIT_AND_RESERVE, PAGE_EXECUTE_READWRITE);
    koffi.encode(thunk, 'uint8', bytes, bytes.length);
    writeSlot(slot, thunk);
  }
  return { [Symbol.dispose]: () => originals.forEach((original, slot) => writeSlot(slot, original)) };
}

/** On the I/O thread. The first client costs the engine's whole start, so one is made here and dropped. */
export function startEngineAhead(): void {
  if (!underWine()) return;
  loadEngine();
  // The engine maps image files read-only and later asks for copy-on-write, which Wine refuses; x64 stacks are then wrong.
  // FILE_MAP_READ becomes FILE_MAP_COPY: cmp edx, 4; jne +5; mov edx, 1
  prefixImport(importSlots(KERNEL, 'MapViewOfFile'), '83fa047505ba01000000');
  // As it starts, the engine polls a helper thread every 100 ms. That becomes 2: mov ecx, 2
  using _hurried = prefixImport(importSlots(KERNEL, 'Sleep'), 'b902000000');
  const client = Buffer.alloc(POINTER_SIZE);
  if (debugCreate(iidOf('IDebugClient5'), client) >= 0) wrap('IDebugClient5', client.readBigUInt64LE()).release();
}

/**
 * On the I/O thread, next. What the engine will need for checking signatures takes Wine a tenth of a second in each process:
 * loading the libraries, and reading the certificate stores, which even a call that fails does.
 */
export function prepareSignatureChecks(): void {
  if (!underWine()) return;
  library('secur32.dll');
  importCertificatesOnce();
  getCertificateChain(null, null, null, null, null, 0, null, null);
  for (const name of ['wintrust.dll', 'imagehlp.dll', 'rsaenh.dll']) library(name);
}

/** On the engine's thread, once `startEngineAhead` is over. */
export function finishEngineStart(): void {
  if (!underWine()) return;
  importCertificatesOnce();
  for (const slot of importSlots(['xmllite.dll'], 'CreateXmlReaderInputWithEncodingName')) writeSlot(slot, convertingXmlInput());
}
