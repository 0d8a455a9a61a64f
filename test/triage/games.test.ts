// Dumps with no images and no PDBs: generated code, Unity's logs, and Breakpad's symbol files.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FunctionTableStream } from '../../analysis/formats/function-tables';
import { hex } from '../../common/hex';
import { useAgent } from '../support/agent';
import { functionTableStream, MONO_UNWIND_INFO, playerLog } from '../support/games';
import { minidump } from '../support/minidump';
import { cliJson, crowd, temporary } from '../support/product';
import { assertStack } from '../support/stacks';
import { SYM_KEY, X64_SYM } from '../support/sym';
import { send, useSymbolServer } from '../support/symbol-server';

const APP = 0x1_4000_0000n;
const UNITY = 0x7ff9_0000_0000n;
const JIT = 0x1e0_0000_0000n;
const SP = 0x20_0008n;
const NOWHERE = 0x2534_0000_0019n;

function stackWith(slots) {
  const stack = Buffer.alloc(0x400);
  for (const [offset, value] of Object.entries(slots)) stack.writeBigUInt64LE(value, Number(offset));
  return stack;
}

/** Returns the path of the first file. */
function folderWith(files) {
  const folder = temporary();
  const paths = Object.keys(files).map((name) => join(folder, name));
  for (const [index, contents] of Object.values<string | Buffer>(files).entries()) {
    mkdirSync(dirname(paths[index]), { recursive: true });
    writeFileSync(paths[index], contents);
  }
  return paths[0];
}

/** Generated code has called nowhere. Its frames hold leftovers of the engine. */
const unityDump = minidump({
  threads: [
    {
      id: 7,
      registers: { ip: NOWHERE, sp: SP, fp: SP + 0x78n },
      stack: stackWith({
        0: JIT + 0x25n,
        0x40: UNITY + 0x9001n,
        0x78: SP + 0x118n,
        0x80: JIT + 0x225n,
        0xc0: UNITY + 0x9101n,
        0x120: UNITY + 0x5005n,
      }),
    },
  ],
  modules: [
    { path: 'C:\\game\\game.exe', base: APP, size: 0x10000 },
    { path: 'C:\\game\\UnityPlayer.dll', base: UNITY, size: 0x100000 },
  ],
  exception: { thread: 7, code: 0xc0000005, address: NOWHERE, parameters: [8n, NOWHERE] },
  memory: [[JIT + 0x100n, Buffer.from(MONO_UNWIND_INFO.replaceAll(' ', ''), 'hex')]],
  streams: {
    [FunctionTableStream]: functionTableStream([
      {
        base: JIT,
        size: 0x1000,
        functions: [
          [0, 0x80, 0x100],
          [0x200, 0x280, 0x100],
        ],
      },
    ]),
  },
});
const unityLog = (jit) =>
  playerLog([
    [jit + 0x25n, '(Mono JIT Code) Game.Door:Open (int)'],
    [jit + 0x225n, '(Mono JIT Code) [Player.cs:12] Game.Player:Update ()'],
    [UNITY + 0x5005n, '(UnityPlayer) UnityMain'],
  ]);
const UNNAMED = [hex(NOWHERE), hex(JIT + 0x25n), hex(JIT + 0x225n), 'UnityPlayer.dll+0x5005'];

const symDump = minidump({
  threads: [
    {
      id: 7,
      registers: { ip: APP + 0x2019n, sp: SP - 8n },
      stack: stackWith({ 0x38: APP + 0x2225n, 0x70: SP + 0x1f8n, 0x78: APP + 0x2125n, 0xb8: APP + 0x2045n, 0x208: APP + 0x2235n }),
    },
  ],
  modules: [{ path: 'C:\\app\\app.exe', base: APP, size: 0x10000, pdb: { name: 'app.pdb', key: SYM_KEY } }],
  exception: { thread: 7, code: 0xc0000005, address: APP + 0x2019n, parameters: [0n, 0n] },
});
const SYM_STACK = ['ui::Widget::width', 'ui::clip', 'ui::draw', 'ui::paint', 'main'];
const IN_STORE = `app.pdb/${SYM_KEY}/app.sym`;

describe('dumps with no images and no PDBs', () => {
  const agent = useAgent([], { env: { FIRSTCHANCE_OFFLINE: '' } });
  const server = useSymbolServer();
  const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

  /** With a server of its own, the product does not ask Microsoft's. */
  async function triage(path, folder = '') {
    await agent.call('open_dump', { path, symbol_path: `${folder};srv*${temporary()}*${server.url}` });
    return agent.call('triage');
  }

  it('unwinds generated code by its function table, and blames it for a call to nowhere', async () => {
    const { frames, blame } = await triage(folderWith({ 'crash.dmp': unityDump }));
    assertStack(frames, UNNAMED);
    assert.deepEqual(
      frames.map(({ runtime, trust }) => `${runtime ?? 'native'} ${trust}`),
      ['native context', 'jit unwind', 'jit unwind', 'native unwind'],
    );
    assert.equal(blame.frame, 1);
  });

  it("names it from Unity's log, but takes no export for a native function", async () => {
    const log = Buffer.concat([Buffer.alloc(3 << 20, 'unzul\xe4ssig\r\n', 'latin1'), Buffer.from(`\r\n${unityLog(JIT)}`)]);
    const { frames, summary } = await triage(folderWith({ 'crash.dmp': unityDump, 'Player.log': log }));
    assertStack(frames, [hex(NOWHERE), 'Game.Door.Open', 'Game.Player.Update', 'UnityPlayer.dll+0x5005']);
    assert.deepEqual([frames[2].runtime, frames[2].file, frames[2].line], ['jit', 'Player.cs', 12]);
    assert.match(summary, / in Game\.Door\.Open\.$/);
  });

  it("does not use another run's log", async () => {
    const report = await triage(folderWith({ 'crash.dmp': unityDump, 'Player.log': unityLog(JIT + 0x50000n) }));
    assertStack(report.frames, UNNAMED);
    assert.ok(codesOf(report).includes('context-mismatched'));
  });

  it('reads a symbol file beside the dump, in a store, and in a crowded folder', async () => {
    const report = await triage(folderWith({ 'crash.dmp': symDump, 'app.sym': X64_SYM }));
    assertStack(report.frames, SYM_STACK);
    assert.deepEqual(
      report.frames.map(({ line, inline }) => [line, inline]),
      [
        [7, true],
        [30, true],
        [12, false],
        [21, false],
        [40, false],
      ],
    );
    assert.deepEqual(codesOf(report), []);
    assert.equal((await agent.call('modules')).modules[0].symbols, 'sym');

    const store = join(folderWith({ [IN_STORE]: X64_SYM }), '../../..');
    assertStack((await triage(folderWith({ 'crash.dmp': symDump }), store)).frames, SYM_STACK);
    const crowded = join(folderWith({ [`release/${IN_STORE}`]: X64_SYM }), '../../../..');
    crowd(crowded);
    assertStack((await triage(folderWith({ 'crash.dmp': symDump }), crowded)).frames, SYM_STACK);
  });

  it("fetches one from a server in Breakpad's layout", async () => {
    server.routes[`/${IN_STORE}`] = send(X64_SYM);
    assertStack((await triage(folderWith({ 'crash.dmp': symDump }))).frames, SYM_STACK);
  });

  it("refuses another build's, and then says where the stack is a guess", async () => {
    const { warnings, frames } = await triage(folderWith({ 'crash.dmp': symDump, 'app.sym': X64_SYM.replace('EF1 ', 'EF2 ') }));
    assert.match(warnings.find(({ code }) => code === 'symbols-mismatched').message, /app\.sym that was found is from another build/);
    assert.match(warnings.find(({ code }) => code === 'stack-uncertain').message, /from frame 1 down/);
    assert.equal(frames[0].function, undefined);
  });

  it('says that one with nothing after its first line is damaged', async () => {
    const { warnings } = await triage(folderWith({ 'crash.dmp': symDump, 'app.sym': `${X64_SYM.split('\n')[0]}\n\u0001\u0002 junk` }));
    assert.match(warnings.map(({ message }) => message).join('\n'), /app\.sym is damaged/);
  });

  it('uses a log and a symbol file that arrive after a folder has been triaged', async () => {
    const folder = dirname(folderWith({ 'unity.dmp': unityDump, 'app.dmp': symDump }));
    const env = { FIRSTCHANCE_TRIAGE_CACHE: temporary() };
    const result = async () => JSON.stringify(await cliJson(['triage', folder], env));
    assert.doesNotMatch(await result(), /ui::|Game\.Door/);
    writeFileSync(join(folder, 'app.sym'), X64_SYM);
    assert.match(await result(), /ui::Widget::width/);
    writeFileSync(join(folder, 'Player.log'), unityLog(JIT));
    assert.match(await result(), /Game\.Door\.Open/);
  });
});
