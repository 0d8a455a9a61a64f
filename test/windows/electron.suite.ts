// What differs when the product's Node is an Electron application. It runs only under run.ts.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findLauncher } from '../../host/engine';
import { startAgent, useAgent } from '../support/agent';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { sampleDump, temporary, until } from '../support/product';

const COMMAND_PROMPT = join(process.env.SystemRoot, 'System32', 'cmd.exe');

describe('under the editor', () => {
  const agent = useAgent();

  it('runs as our users run it', () => {
    assertHas([process.platform, process.versions.electron, process.execPath], ['win32', /^\d/, /Code\.exe$/]);
  });

  it('does not tell a debugged program to run as Node', async () => {
    // A stop brings only the end of a long output.
    const log = join(temporary(), 'log');
    await agent.call('launch', { program: COMMAND_PROMPT, args: ['/c', 'set', '>', log] });
    await agent.call('go');
    const output = readFileSync(log, 'latin1');
    assert.match(output, /^FIRSTCHANCE_OFFLINE=/m);
    assert.doesNotMatch(output, /ELECTRON_RUN_AS_NODE|FIRSTCHANCE_WORKER/);
  });

  it('does not tell the recorder, and so a recorded program, to run as Node', async () => {
    const log = join(temporary(), 'log');
    const launcher = await findLauncher();
    const { child } = await launcher.startProgram(COMMAND_PROMPT, ['/c', 'set', '>', log]);
    await until(() => child.exitCode !== null);
    assert.match(readFileSync(log, 'latin1'), /^FIRSTCHANCE_OFFLINE=/m);
    assert.doesNotMatch(readFileSync(log, 'latin1'), /ELECTRON_RUN_AS_NODE/);
  });

  it('reads the types in a bare PDB, with no symbolic link', async () => {
    const layout = await agent.call('type_layout', { pdb_path: fixture('app').replace(/exe$/, 'pdb'), type_name: 'Order' });
    assert.match(JSON.stringify(layout), /"price"/);
  });
});

describe('under Claude Desktop, whose executable does not act as Node', () => {
  async function withServer(PATH, use) {
    const env = { FIRSTCHANCE_TEST_UTILITY_PROCESS: 'next', ELECTRON_RUN_AS_NODE: '', PATH };
    const agent = await startAgent([], env);
    await use(agent).finally(agent.close);
  }

  it('runs the engine on an installed Node, passing over one that is too old', async () => {
    const old = temporary();
    copyFileSync(fixture('says.c'), join(old, 'node.exe'));
    writeFileSync(join(old, 'node.exe.txt'), `16.20.2|x64|${join(old, 'node.exe')}\n`);
    await withServer(`${old};${process.env.FIRSTCHANCE_ENGINE_DIR}`, async (agent) => {
      await agent.call('open_dump', { path: sampleDump });
      assertHas(await agent.call('triage'), { blame: { function: 'take' } });
    });
  });

  it('says how to get one where there is none', () =>
    withServer(temporary(), (agent) => agent.refused('open_dump', { path: sampleDump }, /Node\.js 20 or later.*winget install/)));
});
