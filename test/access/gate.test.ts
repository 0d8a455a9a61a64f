import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { findLauncher } from '../../host/engine';
import { checkCommandLine } from '../../sessions/access/gate';
import { startAgent, useAgent } from '../support/agent';
import { sampleDump, temporary } from '../support/product';

const table = (name) => readFileSync(join(__dirname, name), 'utf8').trim().split(/\r?\n/);
const passes = (line) => {
  try {
    checkCommandLine(line, false);
    return true;
  } catch (error) {
    assert.equal(error.code, 'refused');
    return false;
  }
};

describe('the gate', () => {
  const agent = useAgent(['--open', sampleDump], { keep: true });
  const [input, output] = ['in.txt', 'out.txt'].map((name) => join(temporary(), name));
  let withCanaries;
  before(async () => {
    const { paths } = await findLauncher();
    writeFileSync(input, '.echo canary\n');
    withCanaries = (line) => line.replace(/\b(IN|OUT)\b/g, (name) => paths.toEngine(name === 'IN' ? input : output));
  });

  it('lets ordinary commands reach the engine', async () => {
    const commands = table('ordinary.txt');
    assert.deepEqual(
      commands.filter((command) => !passes(command)),
      [],
    );
    let answered = 0;
    for (const command of commands) answered += Number(!(await agent.raw('execute', { command })).isError);
    // Only the ! commands need an engine with extensions.
    assert.ok(
      commands.length >= 200 && answered >= commands.filter((command) => !command.startsWith('!')).length - 5,
      `${answered} of ${commands.length}`,
    );
  });

  it('refuses the others, naming the part and what to use', async () => {
    const commands = table('forbidden.txt');
    for (const command of commands)
      await agent.refused('execute', { command: withCanaries(command) }, /refused.*(--access full|firstchance\.access)/s);
    assert.ok(commands.length >= 100 && !existsSync(output));
    await agent.refused('execute', { command: 'k; .dump x.dmp' }, /\.dump x\.dmp.*writes a file.*write_dump/s);
    await agent.refused('dx', { expression: 'Debugger.Utility.Control.ExecuteCommand("k")' }, /refused/);
    await agent.refused('execute', { command: 'k '.repeat(3000) }, /limit/);
  });

  it('is all that stands between those commands and the canaries', async () => {
    const full = await startAgent(['--access', 'full', '--open', sampleDump]);
    try {
      assert.match((await full.call('execute', { command: withCanaries('$$<IN') })).output, /canary/);
      await full.call('execute', { command: withCanaries('.logopen OUT') });
      assert.ok(existsSync(output));
    } finally {
      await full.close();
      rmSync(output, { force: true });
    }
  });

  it('reads quotes and separators as the engine does', async () => {
    const start = fc.constantFrom(
      'k',
      's -a @rsp L1 ',
      's -b @rsp L1 ',
      's ',
      'dx ',
      'dx 1 ',
      '.printf ',
      '.echo ',
      '? 1',
      '?? ',
      '# ',
      'dt ',
      'x ',
      'bl',
      '~*k',
      'r ',
      'lm m ',
    );
    const noise = fc
      .array(fc.constantFrom('"', '"', '"', "'", '\\', ';', ';', ' ', '`', '(', ')', '{', '}', '@!', '*', '$$', 'a', ','), { maxLength: 4 })
      .map((parts) => parts.join(''));
    const lines = fc
      .sample(fc.tuple(start, noise, noise), { seed: 7, numRuns: 60_000 })
      .map(([command, before, after]) => `${command}${before};.load canary ${after}`);
    const accepted = [...new Set(lines.filter(passes))];
    assert.ok(accepted.length > 50);
    for (const command of accepted) assert.doesNotMatch((await agent.raw('execute', { command })).content[0].text, /LoadLibrary/, command);
  });
});
