// Finding and setting up the engine, on made-up Windows computers. It runs only under run.ts.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cli, cliJson, root, sampleDump, temporary } from '../support/product';

const realEngine = process.env.FIRSTCHANCE_ENGINE_DIR;
const OBSTACLES = `${process.env.NODE_OPTIONS} --require ${JSON.stringify(join(root, 'test', 'windows', 'obstacles.cjs'))}`;

function copyEngine(folder) {
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(realEngine).filter((file) => file.endsWith('.dll')))
    copyFileSync(join(realEngine, name), join(folder, name));
}

/** A program that prints `output`, or fails if there is none. */
function standIn(path, output?) {
  mkdirSync(dirname(path), { recursive: true });
  copyFileSync(fixture('says.c'), path);
  if (output !== undefined) writeFileSync(`${path}.txt`, output);
}

/** The environment of a computer on which nothing has been set up. Its System32 holds an engine that cannot start. */
function computer({ sdk = false, windbg = false, powershell = true } = {}) {
  const drive = temporary();
  const system = join(drive, 'Windows', 'System32');
  const env = {
    FIRSTCHANCE_ENGINE_DIR: undefined,
    FIRSTCHANCE_HOME: undefined,
    LOCALAPPDATA: join(drive, 'Zoë Müller', 'Local'),
    FIRSTCHANCE_TEST_SYSTEM_ROOT: join(drive, 'Windows'),
    'ProgramFiles(x86)': join(drive, 'Program Files (x86)'),
    PATH: join(drive, 'Tools'),
    NODE_OPTIONS: OBSTACLES,
  };
  const location = windbg ? join(drive, 'WindowsApps', 'Microsoft.WinDbg_1.0_x64') : '';
  standIn(join(system, 'WindowsPowerShell', 'v1.0', 'powershell.exe'), powershell ? `${location}\n` : undefined);
  writeFileSync(join(system, 'dbgeng.dll'), '');
  if (sdk) copyEngine(join(env['ProgramFiles(x86)'], 'Windows Kits', '10', 'Debuggers', 'x64'));
  if (windbg) {
    copyEngine(join(location, 'amd64'));
    mkdirSync(join(env.LOCALAPPDATA, 'Microsoft', 'WindowsApps', 'Microsoft.WinDbg_8wekyb3d8bbwe'), { recursive: true });
  }
  return env;
}

describe('the engine on Windows', () => {
  it("is WinDbg's, copied on first use while a virus scanner reads the copy", async () => {
    const env = computer({ windbg: true, sdk: true });
    assertHas(await cliJson(['doctor'], env), { engine: { origin: 'sdk' }, checks: [{ detail: /WinDbg is installed/, remedy: /setup/ }] });
    assertHas(await cli(['triage', sampleDump], env), { status: 0, stdout: /`item` is null in take/, stderr: '' });
    assertHas(await cliJson(['doctor'], env), { engine: { origin: 'windbg', folder: `~${env.LOCALAPPDATA}` } });
  });

  it("is the next best when WinDbg's cannot be had, and the user is told why", async () => {
    const env = computer({ windbg: true, sdk: true, powershell: false });
    const why = /WinDbg's package[^]*group policy/;
    assertHas(await cli(['triage', sampleDump], env), { status: 0, stdout: /`item` is null in take/, stderr: why });
    assertHas(await cli(['setup'], env), { status: 3, stderr: why });
  });

  it("stays the SDK's, with no licence to accept, where PowerShell is forbidden", async () => {
    const { status, stdout, stderr } = await cli(['setup'], computer({ sdk: true, powershell: false }));
    assertHas({ status, stdout }, { status: 0, stdout: /\(sdk\)/ });
    assert.doesNotMatch(stderr, /licence/);
  });

  it("is offered as the pinned package to those who have only System32's", async () => {
    const env = computer();
    assertHas(await cli(['triage', sampleDump], env), { stderr: /came with Windows.*`firstchance setup`/ });
    assertHas(await cli(['setup'], env), { stderr: /SDK licence/, stdout: /came with Windows/ });
    assertHas(await cli(['setup', '--accept-license'], env), { status: 3, stderr: /offline.*Microsoft\.Debugging\.Platform\.DbgEng/ });

    // This `dotnet` lists no SDK, so nothing is downloaded.
    standIn(join(env.PATH, 'dotnet.exe'), '');
    const online = { ...env, FIRSTCHANCE_OFFLINE: '' };
    assertHas(await cli(['setup', '--accept-license'], online), { status: 3, stderr: /winget install Microsoft\.DotNet\.SDK.*--from/ });

    const folder = join(temporary(), 'content', 'amd64');
    copyEngine(folder);
    assertHas(await cli(['setup', '--accept-license', '--from', join(folder, '..', '..')], env), { status: 0 });
    assertHas(await cli(['triage', sampleDump], env), { status: 0, stdout: /`item` is null in take/, stderr: '' });
  });

  it('is found, and so is the recorder, past a PATH entry that denies access', async () => {
    const tools = join(temporary(), 'My Tools');
    standIn(join(tools, 'TTD.exe'));
    const env = { PATH: `C:\\Denied\\bin;"${tools}"`, NODE_OPTIONS: OBSTACLES };
    assertHas(await cliJson(['doctor'], env), { ready: true, checks: [{ name: 'ttd-recorder', ok: true }] });
  });
});
