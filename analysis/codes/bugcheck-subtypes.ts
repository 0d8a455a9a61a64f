// Bug checks in which one parameter says what went wrong, and what the others are. From Microsoft's Bug Check Code Reference.
import { BLOCKED_IRP, DRIVER_NAME, IN_DRIVER, IRQL, POOL_TAG } from './bugcheck-roles';

/** The values, what they mean, and the parameters that follow; an empty text where one is reserved. */
type Subtype = [values: number[], meaning: string, ...parameters: string[]];

const PTE = 'address of the page table entry';
const ENTRY = "the entry's contents";
const POOL_TYPE = 'pool type';
const BLOCK = 'address of the block';
const SIZE = 'size in bytes';
const MDL = 'MDL';
const LOCK = 'address of the lock';
const APC_COUNT = 'APC disable count';

const MEMORY_MANAGEMENT: Subtype[] = [
  [[0x31], "an image's relocations or code are corrupt, probably through faulty hardware"],
  [[0x3f], 'a page that was read back from the page file fails its checksum', 'offset in the page file', 'checksum', 'expected checksum'],
  [[0x403], 'a page table disagrees with the page frame database, probably through faulty hardware'],
  [[0x404], 'a system page being deleted has another page table entry than its frame says', 'expected entry', ENTRY, "the frame's entry"],
  [[0x411], 'a page table entry (PTE) is corrupt', PTE],
  [[0x777], 'a system cache address was unlocked that was not locked'],
  [[0x780, 0x781], 'the page table entries of a system cache view are corrupt'],
  [[0x1010], 'a pageable section was unlocked that was not locked'],
  [[0x1233], 'a driver mapped a physical page without locking it', 'page frame number'],
  [[0x1234], 'a pageable section was locked that does not exist'],
  [[0x1235], 'an MDL with an invalid mapping was to be protected'],
  [[0x1236], 'an MDL holds a physical page that is invalid or not locked', MDL, 'address of the page frame number', 'page frame number'],
  [[0x1240, 0x1241], 'an MDL was built for memory that is not resident', MDL, PTE],
  [[0x3300], 'an address being written is wrongly marked copy-on-write', 'that address', ENTRY, 'kind of address space'],
  [[0x3451], 'the page table entries of a swapped-out kernel stack are corrupt'],
  [[0x3453], 'the page tables of a process that has ended are still referenced, and probably corrupt'],
  [[0x3470], 'a cached kernel stack was overwritten while it was free', 'its address', 'its cookie'],
  [[0x4477], "a driver wrote to an unallocated address in the system process's user space", 'that address'],
  [[0x5003], "a working set's free list is corrupt, probably through faulty hardware"],
  [[0x5100], 'the allocation bitmap is corrupt, and offers an address that is in use'],
  [[0x5200], 'a free pool page was overwritten, after its release or by an overrun', BLOCK, 'value found', 'value expected'],
  [[0x5305], 'an invalid pool address was freed', BLOCK, 'size of the region'],
  [[0x6001], 'the private memory of the store of compressed pages is corrupt', 'status', 'address in the store', MDL],
  [[0x8884, 0x8885, 0x8886, 0x8887], 'two standby pages that should share a priority do not', '', '', 'the priorities'],
  [[0x8888, 0x8889, 0x888a], "the memory manager's own structures are corrupt"],
  [[0x9696], 'a page frame is no longer linked to its process', 'page frame'],
  [[0x15000, 0x15001], 'memory was unsecured at a wrong address or in the wrong process'],
  [[0x41201, 0x41202], 'the page table entry (PTE) of an address being queried is corrupt', PTE, ENTRY, 'virtual address descriptor'],
  [[0x41283], 'the working set index in a page table entry (PTE) is corrupt'],
  [[0x41284], 'a page table entry (PTE) or the working set list is corrupt'],
  [[0x41286], 'an invalid pool address was freed'],
  [[0x41287], 'a page fault occurred while the working set was locked', 'address referenced'],
  [[0x41785], 'the working set list is corrupt'],
  [[0x41790], 'a page table is corrupt', 'its page frame, or on 32-bit Windows its count of entries'],
  [[0x41792], 'a page table entry (PTE) is corrupt', PTE, "the entry's low part", "the entry's high part"],
  [[0x41793], 'a page table is corrupt', 'last entry examined', 'entries in use', 'entries expected'],
  [[0x61940], 'a page directory entry has become invalid'],
  [[0x61941], 'the hierarchy of page tables is corrupt', 'address that faulted'],
  [[0x61946], 'a driver built a flawed MDL, most often one for writing during a paging read'],
  [[0x61948, 0x6194a], 'I/O space was unmapped that is not mapped'],
];

/** By the fourth parameter. */
const PAGE_FAULT_IN_NONPAGED_AREA: Subtype[] = [
  [[0x0], 'its page table entry is marked free'],
  [[0x2], 'it has no valid page table entry'],
  [[0x3], 'it is in session space, and the process has no session'],
  [[0x4], 'the address is not canonical'],
  [[0xf], 'it is a user-mode address, which the kernel may not touch there'],
];

const PDO = 'physical device object';
const DRIVER_POWER_STATE_FAILURE: Subtype[] = [
  [[0x1], 'a device object was freed with a power request still pending', 'device object'],
  [[0x2], 'a power IRP was completed with no call of PoStartNextPowerIrp', 'target device object', 'device object', 'driver object'],
  [[0x3], 'a device has blocked a power IRP for too long', PDO, 'triage data', BLOCKED_IRP],
  [[0x4], 'the wait for Plug and Play timed out', 'time limit in seconds', 'thread that holds the Plug and Play lock', 'triage data'],
  [[0x5], 'a device took too long over a directed power transition', PDO, 'power framework device'],
  [[0x6], "a device's callback for a directed power transition failed", 'power framework device', '1 for power down, 0 for power up'],
  [[0x500], 'a power IRP was completed with no call of PoStartNextPowerIrp', '', 'target device object', 'device object'],
];

const BAD_POOL_CALLER: Subtype[] = [
  [[0x0], 'zero bytes were asked for', '', POOL_TYPE, POOL_TAG],
  [[0x1, 0x2, 0x4], 'a pool header is corrupt', 'pool header', 'its first part'],
  [[0x6], 'a block was freed twice (a double free)', '', 'pool header', 'its contents'],
  [[0x7], 'a block was freed twice (a double free)', '', 'contents of the pool header', BLOCK],
  [[0x8], 'pool was allocated at an invalid IRQL', IRQL, POOL_TYPE, SIZE],
  [[0x9], 'pool was freed at an invalid IRQL', IRQL, POOL_TYPE, BLOCK],
  [[0xa], 'a block was freed with the wrong tag', BLOCK, POOL_TAG, 'tag given to free it'],
  [[0xb, 0xc, 0xd], 'quota was returned for a corrupt block', BLOCK, POOL_TAG, 'invalid process pointer'],
  [[0x40], 'a user-mode address was freed as pool', BLOCK, 'start of system space'],
  [[0x41, 0x44, 0x47], 'nonpaged pool was freed that was not allocated', BLOCK],
  [[0x42, 0x43], 'an address was freed that is in no pool', BLOCK],
  [[0x46, 0x99], 'an invalid address was freed, or its pool header is corrupt', BLOCK],
  [[0x48, 0x50], 'paged pool was freed that was not allocated', BLOCK],
  [[0x60], 'an invalid address was freed as contiguous memory', BLOCK],
  [[0x9a], 'must-succeed pool was asked for, which is no longer supported', POOL_TYPE, SIZE, POOL_TAG],
  [[0x9b], 'pool was allocated with a tag of zero', POOL_TYPE, SIZE, IN_DRIVER],
  [[0x9c], 'pool was allocated with the reserved tag "BIG"', POOL_TYPE, SIZE, IN_DRIVER],
  [[0x9d], 'pool was allocated with a tag that has no letter or digit', POOL_TAG, POOL_TYPE, IN_DRIVER],
  [[0x41286], 'an address in the middle of a block of paged pool was freed', '', '', 'offset into the pool, in pages'],
];

const DRIVER_VERIFIER_DETECTED_VIOLATION: Subtype[] = [
  [[0x0], 'zero bytes of pool were asked for', IRQL, POOL_TYPE, SIZE],
  [[0x1], 'paged pool was allocated above APC_LEVEL', IRQL, POOL_TYPE, SIZE],
  [[0x2], 'nonpaged pool was allocated above DISPATCH_LEVEL', IRQL, POOL_TYPE, SIZE],
  [[0x10], 'an address was freed that no allocation returned', 'that address'],
  [[0x11], 'paged pool was freed above APC_LEVEL', IRQL, POOL_TYPE, BLOCK],
  [[0x12], 'nonpaged pool was freed above DISPATCH_LEVEL', IRQL, POOL_TYPE, BLOCK],
  [[0x13, 0x14], 'a block of pool was freed twice (a double free)', '', 'pool header', 'its contents'],
  [[0x15], 'a block was freed that holds an active timer', 'timer', POOL_TYPE, BLOCK],
  [[0x16], 'pool was freed at a bad address', '', BLOCK],
  [[0x17], 'a block was freed that holds an active ERESOURCE', 'resource', POOL_TYPE, BLOCK],
  [[0x30], 'KeRaiseIrql was given an invalid level', IRQL, 'IRQL asked for'],
  [[0x31], 'KeLowerIrql was given an invalid level', IRQL, 'IRQL asked for', '1 inside a DPC'],
  [[0x32, 0x35, 0x36], 'a spin lock was released at the wrong IRQL, perhaps for the second time', IRQL, 'spin lock'],
  [[0x33], 'a fast mutex was acquired above APC_LEVEL', IRQL, LOCK],
  [[0x34], 'a fast mutex was released at the wrong IRQL', IRQL, APC_COUNT, LOCK],
  [[0x37, 0x38, 0xea, 0xeb], 'a resource or push lock was acquired or released with APCs enabled', IRQL, APC_COUNT, LOCK],
  [[0x3b], 'a thread waited at DISPATCH_LEVEL or above', IRQL, 'object waited for', 'time limit'],
  [[0x3c], 'ObReferenceObjectByHandle was given a bad handle', 'handle', 'object type'],
  [[0x3e], 'a critical region was left that had not been entered'],
  [[0x3f], 'an object with no references was referenced or dereferenced', 'object', 'new count'],
  [[0x40], 'KeAcquireSpinLockAtDpcLevel was called at the wrong IRQL', IRQL, 'spin lock'],
  [[0x51, 0x52, 0x53, 0x54, 0x59], 'a block was freed after a write past its end', BLOCK],
  [[0x60], 'a driver was unloaded with pool still allocated (a leak)', 'paged bytes', 'nonpaged bytes', 'blocks not freed'],
  [[0x61], 'a driver allocated pool while it was being unloaded', 'paged bytes', 'nonpaged bytes', 'blocks not freed'],
  [[0x62], 'a driver was unloaded with pool still allocated (a leak)', DRIVER_NAME, '', 'blocks not freed'],
  [[0x70, 0x71, 0x72, 0x78], 'the pages of an MDL were locked or unlocked above DISPATCH_LEVEL', IRQL, MDL],
  [[0x73, 0x74, 0x75, 0x76, 0x77, 0x79, 0x7a, 0x7b], 'memory was mapped or unmapped at too high an IRQL', IRQL],
  [[0x7c], 'the pages of an MDL were unlocked that had not been locked', MDL, 'its flags'],
  [[0x7d], 'an MDL of nonpaged pool was unlocked', MDL, 'its flags'],
  [[0x7f], 'an MDL for nonpaged pool was built over paged pool', IRQL, MDL, 'its flags'],
  [[0x80], 'KeSetEvent was called above DISPATCH_LEVEL', IRQL, 'event'],
  [[0x83, 0x85], 'pages were mapped without being locked', '', '', 'first such page frame'],
  [[0x91], 'a driver switched stacks in a way that Windows does not support'],
  [[0xa0, 0xa1, 0xa2], 'a disk sector fails its checksum', 'IRP', 'device object', 'sector'],
  [[0xb0, 0xb1, 0xb2, 0xb3, 0xb4, 0xb5, 0xb6], 'an MDL is in the wrong state for the call', MDL, 'its flags', 'the flags at fault'],
  [[0xc0], 'IoCallDriver was called with interrupts disabled', 'IRP'],
  [[0xc1, 0xc3], 'a dispatch routine returned with interrupts disabled', IN_DRIVER],
  [[0xc5, 0xc6, 0xfb], 'a routine returned with another APC disable count than it began with', IN_DRIVER, 'count now', 'count before'],
  [[0xca, 0xcb], 'a lookaside list was initialised twice, or deleted without being initialised', 'lookaside list'],
  [[0xcc], 'a block was freed that holds an active lookaside list', 'lookaside list', BLOCK, SIZE],
  [[0xd0, 0xd1], 'an ERESOURCE was initialised twice, or deleted without being initialised', 'resource'],
  [[0xd2], 'a block was freed that holds an active ERESOURCE', 'resource', BLOCK, SIZE],
  [[0xda], 'a driver was unloaded with its WMI callback still registered', IN_DRIVER, 'callback'],
  [[0xdd], 'a driver was unloaded without calling EtwUnregister', IN_DRIVER, 'start of the driver', 'registration handle'],
  [[0xe0], 'a kernel function was given a user-mode address', 'that address', SIZE],
  [[0xe1], 'a synchronisation object is at an invalid or pageable address', 'that object'],
  [[0xe2], 'an IRP from kernel mode holds a user-mode address', 'IRP', 'that address'],
  [[0xe3], 'a Zw routine was given a user-mode address', IN_DRIVER, 'that address'],
  [[0xe4], 'a Zw routine was given a malformed UNICODE_STRING', IN_DRIVER, 'that string'],
  [[0xe5], 'a kernel function was called at the wrong IRQL', IRQL],
  [[0xe6], 'a Zw routine was called above PASSIVE_LEVEL, or with special kernel APCs disabled', IN_DRIVER, IRQL],
  [[0xf0], 'memcpy was given buffers that overlap', 'destination', 'source', SIZE],
  [[0xf5], 'ObReferenceObjectByHandle was given a null handle', '', 'object type'],
  [[0xf6], 'a user-mode handle was referenced as a kernel one', 'handle', 'process', IN_DRIVER],
  [[0xfa], 'a completion routine returned at another IRQL than it was called at', IN_DRIVER, 'IRQL before', 'IRQL after'],
  [[0x105], 'an IRP was freed with ExFreePool, not IoFreeIrp', 'IRP'],
  [[0x111], 'an interrupt routine returned at another IRQL than it was called at', IN_DRIVER, 'IRQL before', 'IRQL after'],
  [[0x115], 'shutting down has taken over 20 minutes', 'thread that is shutting down'],
  [[0x120, 0x121, 0x122], 'a thread waited at DISPATCH_LEVEL or above', IRQL, 'object waited for', 'time limit'],
  [[0x135], 'a cancelled IRP was not completed in time', 'IRP', 'time limit in milliseconds'],
  [[0x1000], 'a thread asked for exclusive use of a resource that it shares (a deadlock)', LOCK],
  [[0x1001], 'locks were taken in an order that can deadlock', LOCK],
  [[0x1002, 0x1005], 'a lock was used without being initialised, or was initialised twice', LOCK],
  [[0x1003], 'locks were released in the wrong order', LOCK, 'lock that should have been released first'],
  [[0x1004], 'a lock was released by a thread that does not hold it', LOCK, 'its owner', 'this thread'],
  [[0x1007], 'a lock was released that had not been acquired', LOCK],
  [[0x100a], 'a thread ended while it held a lock', 'that thread'],
  [[0x100b], 'a lock was deleted while it was held', LOCK, 'its owner'],
  [[0x2000], 'executable pool was asked for, against code integrity', IN_DRIVER, POOL_TYPE, POOL_TAG],
  [[0x2001, 0x2002], 'executable pages were asked for, against code integrity', IN_DRIVER, 'protection or priority'],
  [[0x2003], 'an image has a section that is both writable and executable', DRIVER_NAME, 'section header', "the section's name"],
  [[0x2004], 'an image has a section that is not aligned to a page', DRIVER_NAME, 'section header', "the section's name"],
  [[0x2005], 'an image has its import table in an executable section', DRIVER_NAME, 'import table', "the section's name"],
];

const WHEA = 'WHEA error record';
const WHEA_UNCORRECTABLE_ERROR: Subtype[] = [
  [[0x0], 'the processor raised a machine check exception', WHEA, "high half of the bank's MCi_STATUS", 'its low half'],
  [[0x1], 'a machine check was corrected', WHEA],
  [[0x2], 'a platform error was corrected', WHEA],
  [[0x3], 'a non-maskable interrupt (NMI) reported it', WHEA],
  [[0x4], 'a PCI Express error could not be corrected', WHEA],
  [[0x5, 0x8, 0xc, 0xd], 'a generic error source reported it', WHEA],
  [[0x6], 'it occurred during initialisation', WHEA],
  [[0x7], 'it is a boot error', WHEA],
  [[0xe], 'the baseboard management controller reported it', WHEA],
  [[0xf], 'the scrubbing of persistent memory found it', WHEA],
  [[0x10], 'a device driver reported it', WHEA],
  [[0x11], 'an ARM processor raised a synchronous external abort', WHEA],
  [[0x12], 'an ARM processor raised an SError interrupt', WHEA],
];

const DPC_WATCHDOG_VIOLATION: Subtype[] = [
  [[0], 'a single DPC or interrupt routine overran its time', 'ticks taken', 'ticks allowed', 'triage data'],
  [[1], 'the cumulative time at DISPATCH_LEVEL or above was too long', 'ticks allowed', 'triage data'],
];

const PFN_LIST_CORRUPT: Subtype[] = [
  [[0x1], "the list's head is corrupt", 'list head', 'pages available'],
  [[0x2], 'an entry of the list is corrupt', 'that entry', 'highest page frame number', 'its reference count'],
  [[0x7], 'a driver unlocked a page more often than it locked it', 'page frame number', 'share count'],
  [[0x8d], 'the list of free pages is corrupt, probably through faulty hardware', 'page frame number'],
  [[0x99], 'a page table entry or page frame is corrupt', 'page frame number', "the page's state"],
  [[0x9a], 'a driver freed a page that is still locked for I/O', 'page frame number', "the page's state", 'its reference count'],
];

/** `position` is that of the parameter that picks the subtype. */
const SUBTYPES: Record<number, { position: number; rows: Subtype[] }> = {
  0x1a: { position: 0, rows: MEMORY_MANAGEMENT },
  0x4e: { position: 0, rows: PFN_LIST_CORRUPT },
  0x50: { position: 3, rows: PAGE_FAULT_IN_NONPAGED_AREA },
  0x9f: { position: 0, rows: DRIVER_POWER_STATE_FAILURE },
  0xc2: { position: 0, rows: BAD_POOL_CALLER },
  0xc4: { position: 0, rows: DRIVER_VERIFIER_DETECTED_VIOLATION },
  0x124: { position: 0, rows: WHEA_UNCORRECTABLE_ERROR },
  0x133: { position: 0, rows: DPC_WATCHDOG_VIOLATION },
};

/** Driver Verifier has a subtype for each of its hundreds of rules about calls into the kernel. */
const DDI_RULES = { first: 0x20002n, last: 0x200ffn };

/** x86's error codes for a write and an execution, with the bit that says that the page is present. */
const PROTECTION_FAULTS = [0x3n, 0x11n];

/** `parameters` are the roles of those after the first, where the first is the subtype. */
export function subtypeOf(code: number, values: bigint[]): { meaning: string; parameters?: string[] } | undefined {
  const table = SUBTYPES[code];
  const value = table && values[table.position];
  if (!table || value === undefined) return undefined;
  if (code === 0xc4 && value >= DDI_RULES.first && value <= DDI_RULES.last)
    return { meaning: 'a DDI compliance rule was broken', parameters: ['text of the broken condition', "the rule's state"] };
  if (code === 0x50 && PROTECTION_FAULTS.includes(values[1] ?? 0n)) return { meaning: "the page's protection forbids this access" };
  const [, meaning, ...parameters] = table.rows.find(([known]) => known.includes(Number(value))) ?? [];
  return meaning ? { meaning, parameters: table.position === 0 ? parameters : undefined } : undefined;
}
