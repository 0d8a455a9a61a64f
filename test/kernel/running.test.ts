import assert from 'node:assert/strict';
import { hex } from '../../common/hex';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { until } from '../support/product';
import { address, At, DbgStatus, Guest } from './guest';

const CODE = At.text + 0x100;
const CALL = address(CODE);
const AFTER_CALL = CALL + 5n;
/** The thread that is stepped, and another that runs the same code. */
const OURS = 5;
const OTHER = 6;

onlyWithClang('running a kernel, with a stand-in guest', () => {
  const agent = useAgent();
  let guest;
  beforeEach(async () => {
    guest = new Guest(fixture('driver.c', { kind: 'driver', as: 'ntkrnlmp' }));
    // call +0x10, then nops.
    guest.memory.fill(0x90, CODE, CODE + 0x20).write('e810000000', CODE, 'hex');
  });
  afterEach(() => guest.close());

  async function attach() {
    await agent.call('attach_kernel', { connection: await guest.listen() });
    assertHas(await agent.call('wait_for_stop', { timeout_ms: 60_000 }), { state: 'stopped' });
  }

  async function stopAt(ip) {
    await attach();
    await agent.call('go', { timeout_ms: 100 });
    await until(() => !guest.halted);
    guest.stop(ip, { processor: 0, thread: OURS });
    assertHas(await agent.call('wait_for_stop'), { state: 'stopped', frame: { address: hex(ip) } });
  }

  const hasTrapAt = (ip) => !guest.halted && [...guest.traps.values()].includes(ip);

  it('runs on at the first resume, though a second break-in was pending', async () => {
    await attach();
    assert.equal(guest.breakInPending, false, 'ending the session now would leave the guest frozen');
    assertHas(await agent.call('go', { timeout_ms: 500 }), { state: 'running' });
    await until(() => !guest.halted);
    guest.stopWithStatus(DbgStatus.CONTROL_C);
    await until(() => !guest.halted, 'a break-in that nobody wants any more to be passed over');
    guest.stopWithStatus(DbgStatus.BUGCHECK_FIRST);
    assertHas(await agent.call('wait_for_stop'), { state: 'stopped', reason: 'exception' });
  });

  it('does not resume a guest that it finds at a bug check, until the session ends', async () => {
    guest.firstStatus = DbgStatus.BUGCHECK_FIRST;
    await attach();
    assert.equal(guest.breakInPending, true);
    assertHas(await agent.call('end_session'), { outcome: 'resumed', confirmed: true });
    await until(() => !guest.halted);
  });

  it('steps over a call on whichever processor its thread returns, and not for another thread', async () => {
    await stopAt(CALL);
    await agent.call('step_over', { timeout_ms: 100 });
    await until(() => hasTrapAt(AFTER_CALL), 'a breakpoint after the call');
    guest.stop(AFTER_CALL, { processor: 0, thread: OTHER });
    // The engine takes that thread past the breakpoint.
    await until(() => guest.tracing, 'the other thread to be sent on');
    guest.stepTo(AFTER_CALL + 1n, { processor: 0, thread: OTHER });
    await until(() => hasTrapAt(AFTER_CALL), 'the breakpoint to be back');
    guest.stop(AFTER_CALL, { processor: 1, thread: OURS });
    assertHas(await agent.call('wait_for_stop'), { state: 'stopped', reason: 'step', thread: 2, frame: { address: hex(AFTER_CALL) } });
  });

  it('ends a single step on the processor that its thread has moved to', async () => {
    await stopAt(AFTER_CALL);
    await agent.call('step_into', { timeout_ms: 100 });
    await until(() => guest.tracing, 'a single step');
    // Its thread is switched out before the instruction, and the debugger hears of something else first.
    guest.stopWithStatus(DbgStatus.CONTROL_C);
    await until(() => !guest.halted, 'the guest to go on');
    assert.equal(guest.tracing, false);
    guest.stepTo(AFTER_CALL + 1n, { processor: 1, thread: OURS });
    assertHas(await agent.call('wait_for_stop'), { state: 'stopped', reason: 'step', thread: 2, frame: { address: hex(AFTER_CALL + 1n) } });
  });
});
