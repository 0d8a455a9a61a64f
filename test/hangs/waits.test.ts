// Windows' own ntdll and Microsoft's STL do not run here, so their locks and stacks are made up from their documented forms.
import assert from 'node:assert/strict';
import { reportOf } from '../../analysis/diagnosis/report';
import { diagnose } from '../../analysis/diagnosis/rules';
import { findWaits } from '../../analysis/waits/find-waits';
import { _Mtx_internal_imp_t } from '../../analysis/waits/lock-records';
import { RTL_CRITICAL_SECTION } from '../../analysis/waits/lock-shapes';
import { MadeUpTarget } from '../support/made-up-target';
import { assertHas } from '../support/match';

const APP = 0x400000n;
const NTDLL = 0x70000000n;
const KERNELBASE = 0x71000000n;
const MSVCP = 0x72000000n;
const SP = 0x200000n;
const LOCK = APP + 0x8000n;

describe('a wait, with no symbols for the program', () => {
  /** Thread 4 has `pointer` on its stack, and waits under `callers`. */
  function waitOn(bytes, pointer, callers = [], arch = 'x64') {
    const target = new MadeUpTarget(arch)
      .module('app.exe', APP, 0x10000)
      .module('ntdll.dll', NTDLL, 0x10000, { system: true })
      .module('KERNELBASE.dll', KERNELBASE, 0x10000, { system: true })
      .module('msvcp140.dll', MSVCP, 0x10000, { system: true })
      .memory(APP, Buffer.alloc(0x10000))
      .memory(SP, Buffer.alloc(0x1000))
      .thread(4, {})
      .thread(8, {})
      .symbol('ledger', LOCK, 80)
      .pointers(SP + 0x20n, [pointer])
      .memory(LOCK, bytes);
    const frames = [NTDLL + 0x1000n, ...callers, APP + 0x1000n].map((ip, index) => ({
      trust: 'unwind',
      context: target.context({ ip, sp: SP + BigInt(0x40 * index) }),
    }));
    const stacks = [
      { id: 4, frames },
      { id: 8, frames: [] },
    ];
    return findWaits(target, stacks, () => undefined)[0];
  }

  const section = (fields, callers = []) =>
    waitOn(RTL_CRITICAL_SECTION[8].encode({ RecursionCount: 1, OwningThread: 8n, LockCount: -6, ...fields }), LOCK + 8n, callers);

  it('names a critical section and its owner, alive or not', () => {
    assertHas(section({}), { thread: 4, kind: 'critical-section', lock: '0x408000', name: 'ledger', owner: 8, inferred: undefined });
    assert.equal(section({ OwningThread: 12n }).orphaned, true);
  });

  it('is not for one that has no waiter, that the thread holds itself, or that a sleeping thread only points at', () => {
    assert.equal(section({ LockCount: -2 }), undefined);
    assert.equal(section({ OwningThread: 4n }), undefined);
    assert.equal(section({}, [KERNELBASE + 0x1000n]), undefined);
  });

  for (const [arch, size] of [
    ['x64', 8],
    ['x86', 4],
  ]) {
    it(`${arch}: finds Microsoft's std::mutex by its SRW lock, but not under a condition variable`, () => {
      const layout = _Mtx_internal_imp_t[size];
      const mutex = (fields, callers) =>
        waitOn(
          layout.encode({ _Type: 2, _M_srw_lock: 3n, _Thread_id: 8, _Count: 1, ...fields }),
          LOCK + BigInt(layout._M_srw_lock.offset),
          [NTDLL + 0x2000n, ...callers, MSVCP + 0x1000n],
          arch,
        );
      assertHas(mutex({}, []), { kind: 'std-mutex', name: 'ledger', owner: 8 });
      assert.equal(mutex({}, [KERNELBASE + 0x1000n]), undefined);
      assert.equal(mutex({ _Thread_id: -1, _Count: 0 }, []), undefined);
    });
  }

  it("finds Windows' SRW lock by the record of the waiter that it points at, and names no owner", () => {
    const lock = (state) => waitOn(Buffer.from(BigUint64Array.of(state).buffer), LOCK, [NTDLL + 0x2000n]);
    assertHas(lock(SP + 0x33n), { kind: 'srw-lock', name: 'ledger', owner: undefined });
    assert.equal(lock(1n), undefined);
  });
});

describe('the verdict on waits', () => {
  function report(waits, { line = 10, rank = 0 } = {}) {
    const frames = [{ address: '0x401000', module: 'app.exe', function: 'work', file: 'a.cpp', line, trust: 'unwind', system: false }];
    const threads = [4, 8, 12].map((id) => ({ id, frames }));
    const facts = { kind: 'user', thread: { id: 4 }, threadCount: 3, frames, threads, waits, warnings: [], stoppedByDebugger: true };
    return reportOf(facts, diagnose({ ...facts, callRanks: { '0x401000 work': rank } }));
  }
  const lock = (thread, owner, rest = {}) => ({ thread, kind: 'mutex', name: `lock${owner}`, owner, ...rest });
  const join = (thread, owner) => ({ thread, kind: 'thread', owner });

  it('is a deadlock through any one of the threads that are joined', () => {
    assertHas(report([join(4, 12), join(4, 8), lock(8, 4)]), {
      deadlock: [4, 8],
      next_steps: ['Release the kernel mutex lock4 before thread 4 waits for thread 8 to end.'],
    });
  });

  it("is none through a wait that can end, or another process's thread", () => {
    assert.equal(report([lock(4, 8), lock(8, 4, { may_end: true })]).category, 'hang');
    assert.equal(report([lock(4, 8), lock(8, 4, { owner_process: 99 })]).category, 'hang');
    assert.equal(report([join(4, 8), { thread: 8, kind: 'event' }]).category, 'none');
  });

  it('names what a program waits for when none of its threads runs, and buckets by that', () => {
    const signal = (thread, name, rest = {}) => ({ thread, kind: 'event', name, ...rest });
    const still = report([join(4, 8), signal(8, 'ready'), signal(12, 'done')]);
    assertHas(still, {
      category: 'none',
      summary: /It is idle or stuck: all its threads are waiting, for the event ready, the event done\.$/,
    });
    assert.notEqual(report([join(4, 8), signal(8, 'ready'), signal(12, 'stop')]).bucket, still.bucket);
    for (const waits of [[signal(8, 'ready')], [join(4, 8), signal(8, 'ready'), signal(12, 'done', { may_end: true })]])
      assertHas(report(waits), { summary: /with 3 threads\.$/, bucket: report([]).bucket });
  });

  it('says what the owner of a lock is waiting for', () => {
    assertHas(report([lock(8, 4), { thread: 4, kind: 'event', name: 'done' }]), {
      category: 'hang',
      next_steps: ['Release the kernel mutex lock4 before thread 4 waits for the event done, or find why that wait does not end.'],
    });
  });

  it('has one bucket whichever thread came first, and wherever the lines move, and another for other calls or locks', () => {
    const cycle = [lock(4, 8), lock(8, 4)];
    const { bucket } = report(cycle);
    assert.equal(report(cycle.toReversed()).bucket, bucket);
    assert.equal(report(cycle, { line: 20 }).bucket, bucket);
    assert.notEqual(report(cycle, { rank: 1 }).bucket, bucket);
    assert.notEqual(report([lock(4, 12), lock(12, 4)]).bucket, bucket);
  });
});
