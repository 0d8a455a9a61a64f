// The functions through which programs take locks and wait. Guards, std::mutex and a program's own classes all come down to these.
import type { WaitKind } from '../../reports/waits';
import { partsOf, undecorated } from '../diagnosis/function-names';

export interface SyncCall {
  /** `try` may come back without the lock. */
  action: 'acquire' | 'try' | 'release' | 'wait';
  /** The first argument points at the object. For `handle` it is the handle. */
  kind: WaitKind;
  /** The position of the limit in milliseconds. */
  timeout?: number;
  /** The first argument is a count, the second an array of handles, and the third whether to wait for all of them. */
  isMultiple?: boolean;
  /** Whose structure the first argument is, where that structure names a thread. */
  record?: 'microsoft-mutex' | 'microsoft-thread' | 'pthread-mutex' | 'gthread-recursive-mutex';
  /** The first argument is the object's value, and not its address. */
  isByValue?: boolean;
}

/** Names are as `plainName` gives them. */
const CALLS: [names: RegExp, call: SyncCall][] = [
  [/^(Rtl)?EnterCriticalSection$/, { action: 'acquire', kind: 'critical-section' }],
  [/^(Rtl)?TryEnterCriticalSection$/, { action: 'try', kind: 'critical-section' }],
  [/^(Rtl)?LeaveCriticalSection$/, { action: 'release', kind: 'critical-section' }],

  // Microsoft's std::shared_mutex is an SRW lock and no more.
  [/^((Rtl)?AcquireSRWLock(Exclusive|Shared)|Smtx_lock_(exclusive|shared))$/, { action: 'acquire', kind: 'srw-lock' }],
  [/^((Rtl)?TryAcquireSRWLock(Exclusive|Shared)|Smtx_try_lock_(exclusive|shared))$/, { action: 'try', kind: 'srw-lock' }],
  [/^((Rtl)?ReleaseSRWLock(Exclusive|Shared)|Smtx_unlock_(exclusive|shared))$/, { action: 'release', kind: 'srw-lock' }],

  // Microsoft's STL; libstdc++ with POSIX threads, and with Win32 threads; libc++.
  [/^Mtx_lock$/, { action: 'acquire', kind: 'std-mutex', record: 'microsoft-mutex' }],
  [/^pthread_mutex_lock$/, { action: 'acquire', kind: 'std-mutex', record: 'pthread-mutex' }],
  [/^gthr_win32_recursive_mutex_lock$/, { action: 'acquire', kind: 'std-mutex', record: 'gthread-recursive-mutex' }],
  [/^(gthr_win32_mutex_lock|pthread_rwlock_(rd|wr)lock|std::__1::\w*mutex::lock|std::lock)$/, { action: 'acquire', kind: 'std-mutex' }],
  [/^(Mtx_(try|timed)lock|(pthread|gthr_win32(_recursive)?)_mutex_(try|timed)lock)$/, { action: 'try', kind: 'std-mutex' }],
  [
    /^(Mtx_unlock|(pthread|gthr_win32(_recursive)?)_(mutex|rwlock)_unlock|std::__1::\w*mutex::unlock)$/,
    { action: 'release', kind: 'std-mutex' },
  ],

  // Waiting for a handle takes it, if it is a mutex's.
  [/^WaitForSingleObject(Ex)?$/, { action: 'acquire', kind: 'handle', timeout: 1, isByValue: true }],
  [/^WaitForMultipleObjects(Ex)?$/, { action: 'wait', kind: 'handle', timeout: 3, isMultiple: true }],
  [/^ReleaseMutex$/, { action: 'release', kind: 'handle', isByValue: true }],

  [
    /^((Rtl)?SleepConditionVariable(SRW|CS)|Cnd_(wait|timedwait\w*)|(pthread|gthr_win32)_cond_(timed)?wait\w*|std::(__1::)?condition_variable(_any)?::wait\w*)$/,
    { action: 'wait', kind: 'condition-variable' },
  ],
  [/^std::(__1::)?j?thread::join$/, { action: 'wait', kind: 'thread' }],
  [/^Thrd_join$/, { action: 'wait', kind: 'thread', record: 'microsoft-thread' }],
  [/^pthread_join$/, { action: 'wait', kind: 'thread', isByValue: true }],
];

/** With no template arguments, and no underscores before it. */
export const plainName = (name: string): string => undecorated(partsOf(name).join('::'));

/** Every name above has one of these words. Most calls have none, and taking a template's name apart is slow. */
const ANY_CALL = /lock|wait|join|crit|mutex|condition/i;

export function syncCall(name = ''): SyncCall | undefined {
  if (!ANY_CALL.test(name)) return undefined;
  const plain = plainName(name);
  return CALLS.find(([names]) => names.test(plain))?.[1];
}
