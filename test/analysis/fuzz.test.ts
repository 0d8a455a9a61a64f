import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fixture } from '../support/fixtures';
import { sampleDump } from '../support/product';

describe("the parsers of strangers' files", () => {
  it('survive seeded damage, within a heap of 200 MB', () => {
    const files = [sampleDump, sampleDump.replace(/dmp$/, 'pdb'), fixture('plugin', { kind: 'dll' })];
    const args = ['--max-old-space-size=200', '--import=tsx', join(__dirname, 'formats.fuzz.ts'), ...files];
    const changed = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
    // Otherwise the damage has not reached what the parser reads.
    assert.deepEqual(
      Object.keys(changed).filter((name) => changed[name] < 20),
      [],
    );
  });
});
