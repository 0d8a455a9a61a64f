import assert from 'node:assert/strict';
import { authorize } from '../../sessions/access/policy';

const agentAt = (access) => ({ kind: 'agent', id: 'test', access });

describe('the access policy', () => {
  it("keeps a worker's own operations from every caller", () => {
    for (const access of ['inspect', 'debug', 'full'])
      for (const op of ['repair', 'open', 'close', 'prime', 'etw_sweep', 'restore_breakpoints'])
        assert.throws(() => authorize(agentAt(access), op, {}), /supervisor's own/, `${op} at level ${access}`);
  });

  it('at level inspect, allows an expression only if it may change nothing', () => {
    authorize(agentAt('inspect'), 'evaluate', { expression: 'x', effects: 'none' });
    for (const effects of ['calls', 'all'])
      assert.throws(() => authorize(agentAt('inspect'), 'evaluate', { expression: 'x', effects }), { code: 'withheld' });
  });

  it('at level inspect, refuses an operation that it does not know', () => {
    assert.throws(() => authorize(agentAt('inspect'), 'not_declared', {}), { code: 'withheld' });
  });
});
