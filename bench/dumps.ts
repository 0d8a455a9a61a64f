import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onPath } from '../scripts/prepare.mjs';
import { crashDump } from '../test/support/dumps';
import { cliJson, cliPath, sampleDump, temporary } from '../test/support/product';
import { floor, inTurns, row, timed, usage } from './measure';

const cold = (dump) => timed(async () => assert.equal((await cliJson(['triage', dump])).category, 'null-dereference'));
const bare = () => timed(async () => assert.match((await floor('dump', sampleDump, dirname(sampleDump)))[0], /inventory!/));

/** The time, and on Linux the most memory that the command and its workers held. */
async function folderOf(count) {
  const folder = temporary();
  copyFileSync(sampleDump.replace(/dmp$/, 'pdb'), join(folder, 'inventory.pdb'));
  for (let index = 0; index < count; index++) copyFileSync(sampleDump, join(folder, `${index}.dmp`));
  const command = spawn(process.execPath, [cliPath, 'triage', folder], { stdio: 'ignore' });
  let peak = 0;
  const watching = setInterval(() => {
    try {
      const family = [command.pid, ...readFileSync(`/proc/${command.pid}/task/${command.pid}/children`, 'utf8').split(' ').filter(Boolean)];
      peak = Math.max(
        peak,
        family.reduce((sum, pid) => sum + usage(pid).megabytes, 0),
      );
    } catch {
      // One of them has just ended.
    }
  }, 200);
  const time = await timed(async () => assert.deepEqual(await once(command, 'exit'), [0, null])).finally(() => clearInterval(watching));
  return { time, peak };
}

function inLargeTree() {
  const folder = temporary();
  for (let index = 0; index < 2000; index++) mkdirSync(join(folder, `${index % 40}`, `${index}`), { recursive: true });
  for (const name of ['inventory.pdb', 'inventory.dmp']) copyFileSync(join(dirname(sampleDump), name), join(folder, name));
  return join(folder, 'inventory.dmp');
}

export async function dumps(agent) {
  const served = async () => {
    const time = await timed(() => agent.call('open_dump', { path: sampleDump }).then(() => agent.call('triage')));
    await agent.call('end_session');
    // Meanwhile the next spare worker starts.
    return sleep(2000, time);
  };
  const lldb = () =>
    onPath('lldb-19') ? timed(() => execFileSync('lldb-19', ['-b', '-c', sampleDump, '-o', 'bt'], { stdio: 'ignore' })) : NaN;
  const [base, fromCold, fromServer, byLldb] = await inTurns(9, [bare, () => cold(sampleDump), served, lldb]);
  row('cold `triage`', fromCold, base, 'floor', 2.5, `lldb, without the PDB: ${(byLldb / base).toFixed(2)}`);
  row('`open_dump` + `triage`, server running', fromServer, base, 'floor', 0.5);
  const buried = inLargeTree();
  row(
    'cold `triage` among 2,000 folders',
    ...(await inTurns(5, [() => cold(buried), () => cold(sampleDump)])),
    'in a folder of its own',
    2,
  );
  const few = await folderOf(100);
  const many = await folderOf(1000);
  row('a folder of 1,000, per dump', many.time / 1000, base, 'floor', 0.25);
  row('a folder of 1,000', many.time, few.time, 'one of 100', 12, `peak memory ${many.peak} MB against ${few.peak} MB`);
}

export async function hugeDump(agent) {
  const small = await crashDump(agent, 'null-write');
  const huge = await crashDump(agent, 'huge', { full: true });
  row('cold `triage` of a 2 GB dump', ...(await inTurns(5, [() => cold(huge), () => cold(small)])), 'a small one', 2);
  rmSync(huge);
}

export async function calls(agent) {
  await agent.call('open_dump', { path: sampleDump });
  await agent.call('triage');
  await sleep(2000);
  const call = (name, args) => () => timed(() => agent.call(name, args));
  row(
    '`read_memory` over MCP',
    ...(await inTurns(2000, [call('read_memory', { address: '@rsp', size: 64 }), call('decode_ioctl', { code: 0x222003 })])),
    '`decode_ioctl`',
    4,
  );
}
