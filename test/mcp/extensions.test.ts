import assert from 'node:assert/strict';
import { findLauncher } from '../../host/engine';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { sampleDump } from '../support/product';

onlyWithClang('a `!` command that the engine lacks', () => {
  const agent = useAgent(['--access', 'full']);
  const refused = (command, pattern) => agent.refused('execute', { command }, pattern);

  it('fails with the cause and the next step', async () => {
    const { features } = (await findLauncher()).engine;
    await agent.call('open_dump', { path: sampleDump });
    if (features.extensions) await refused('!nosuch -s', /cannot find !nosuch\..*\.load/s);
    else await refused('!heap -s', /has no !heap: it came without WinDbg's extensions\..*winget install Microsoft\.WinDbg/s);
  });

  it('fails wherever it stands in the line, and keeps the rest of the output', async () => {
    await agent.call('open_dump', { path: sampleDump });
    await refused('.echo before; !nosuch; .echo after', /!nosuch.*before.*after/s);
    await refused('~*e !nosuch', /!nosuch/);
    await refused('.if (1) { !nosuch }', /!nosuch/);
    await refused('!dbghelp.nosuch', /!dbghelp\.nosuch/);
    await refused('!nolibrary.command', /extension nolibrary/);
    await refused('.load nolibrary', /extension nolibrary/);
  });

  it('is not confused with one that exists, or with text that only says so', async () => {
    const { paths } = await findLauncher();
    await agent.call('open_dump', { path: sampleDump });
    assertHas(await agent.call('execute', { command: '!lmi inventory' }), { output: /Loaded Module Info/ });
    assert.equal((await agent.call('execute', { command: '.echo No export heap found' })).output, 'No export heap found\n');
    await agent.call('execute', { command: `.load ${paths.toEngine(fixture('ext.c', { kind: 'dll' }))}` });
    assertHas(await agent.call('execute', { command: '!analyze -v' }), { output: /analysed with -v/ });
  });

  it("is told of when it is a breakpoint's command", async () => {
    await agent.call('launch', { program: fixture('app') });
    await agent.call('execute', { command: 'bp app!add "!nosuch"' });
    assertHas(await agent.call('go'), { reason: 'breakpoint', output: /No export nosuch found/ });
  });

  it('leaves a program where the rest of the line has taken it', async () => {
    await agent.call('launch', { program: fixture('app') });
    await agent.call('set_breakpoint', { expression: 'app!add' });
    await refused('g; !nosuch', /!nosuch/);
    assert.equal((await agent.call('backtrace')).frames[0].function, 'add');
  });
});
