import assert from 'node:assert/strict';
import { runInEditor } from './run';

describe('in a real editor', () => {
  it('passes suite.ts', async function () {
    // limits.ts has one for each test.
    this.timeout(0);
    const results = await runInEditor({ grep: process.env.FIRSTCHANCE_TEST_GREP });
    assert.ok(results.length > 0);
    assert.equal(results.flatMap(({ title, error }) => (error ? [`${title}: ${error}`] : [])).join('\n'), '');
  });
});
