import { STACK_OVERFLOW } from '../../analysis/diagnosis/exceptions';
import type { ExceptionRecord } from '../../analysis/formats/exception-record';
import { MEMORY_BASIC_INFORMATION64 } from '../com/structures';
import type { Target } from '../target/target';
import { kernel32, virtualQuery } from '../win32/library';

const protect = kernel32('int VirtualProtectEx(uint64, uint64, size_t, uint32, void *)');

const STATUS_GUARD_PAGE_VIOLATION = 0x80000001;
const PAGE_GUARD = 0x100;

/**
 * Makes sure that the instruction which has raised a fault in the current process would raise it again. False if that cannot be done.
 * A guard page loses its guard when it is touched, and only the system can put back the one at the end of a stack.
 */
export function prepareToRepeat({ engine }: Target, { code, parameters: [, touched = 0n] }: ExceptionRecord): boolean {
  if (code !== STATUS_GUARD_PAGE_VIOLATION) return code !== STACK_OVERFLOW;
  const process = engine.system.GetCurrentProcessHandle();
  const region = MEMORY_BASIC_INFORMATION64.encode();
  if (!virtualQuery(process, touched, region, region.length)) return false;
  return protect(process, touched, 1, MEMORY_BASIC_INFORMATION64.Protect.read(region) | PAGE_GUARD, Buffer.alloc(4)) !== 0;
}
