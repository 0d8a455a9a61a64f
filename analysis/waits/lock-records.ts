// The standard libraries' structures that name a thread.
import { i32, layout, pointerOf, u32 } from '../../common/layout';
import { pointerSizeOf, readField, readPointer, readStructure, type MemoryReader } from '../target-reader';
import type { SyncCall } from './calls';

/** Microsoft's std::mutex. Its binary form has been the same since Visual Studio 2015. */
const microsoftMutex = (pointerSize: number, size: number) =>
  layout(size, { _Type: i32(0), _M_srw_lock: pointerOf(pointerSize)(2 * pointerSize), _Thread_id: i32(size - 8), _Count: i32(size - 4) });
/** By pointer size, as are those below. */
export const _Mtx_internal_imp_t = { 4: microsoftMutex(4, 48), 8: microsoftMutex(8, 80) };
const _Thr_t = { 4: layout(8, { _Id: u32(4) }), 8: layout(16, { _Id: u32(8) }) };
/** What winpthreads' pthread_mutex_t points at. A normal mutex, of type 0, does not keep its owner. */
const mutex_impl_t = { 4: layout(20, { type: u32(4), owner: u32(16) }), 8: layout(24, { type: u32(4), owner: u32(20) }) };
/** winpthreads' record of a thread, on x64. */
const _pthread_v = layout(0x74, { valid: u32(0), tid: u32(0x70) });
const LIFE_THREAD = 0xbab1f00d;
/** Of libgcc's Win32 threads before GCC 13. */
const __gthread_recursive_mutex_t = layout(12, { depth: i32(4), owner: u32(8) });

/** _Mtx_plain, _Mtx_try, _Mtx_timed and _Mtx_recursive. */
const MUTEX_TYPE_BITS = 0x107;
/** A choice that real locks stay far below. */
const MOST_RECURSION = 0x1000;

/** Of Microsoft's std::mutex at `address`, if one that is held lies there. */
export function microsoftMutexOwner(memory: MemoryReader, address: bigint): number | undefined {
  const mutex = readStructure(memory, address, _Mtx_internal_imp_t[pointerSizeOf(memory)]);
  if (!mutex) return undefined;
  const { _Type, _M_srw_lock, _Thread_id, _Count } = mutex;
  const isHeld = _M_srw_lock !== 0n && _Count > 0 && _Count < MOST_RECURSION;
  return _Type > 0 && (_Type & ~MUTEX_TYPE_BITS) === 0 && isHeld && _Thread_id > 0 && _Thread_id % 4 === 0 ? _Thread_id : undefined;
}

/** The id of winpthreads' thread at `address`, if one lies there. */
export function pthreadAt(memory: MemoryReader, address: bigint): number | undefined {
  const thread = readStructure(memory, address, _pthread_v);
  return thread?.valid === LIFE_THREAD ? thread.tid : undefined;
}

/** The owner of a mutex, or the thread of a std::thread. */
export function threadNamedBy(memory: MemoryReader, record: SyncCall['record'], address: bigint): number | undefined {
  const pointerSize = pointerSizeOf(memory);
  switch (record) {
    case 'microsoft-mutex':
      return microsoftMutexOwner(memory, address);
    case 'microsoft-thread':
      return readField(memory, address, _Thr_t[pointerSize]._Id) || undefined;
    case 'pthread-mutex': {
      const inner = readPointer(memory, address);
      const mutex = inner ? readStructure(memory, inner, mutex_impl_t[pointerSize]) : undefined;
      return mutex?.type && mutex.owner % 4 === 0 ? mutex.owner || undefined : undefined;
    }
    case 'gthread-recursive-mutex': {
      const mutex = readStructure(memory, address, __gthread_recursive_mutex_t);
      return mutex?.depth ? mutex.owner : undefined;
    }
    default:
      return undefined;
  }
}
