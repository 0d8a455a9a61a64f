import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onPath } from '../scripts/prepare.mjs';
import { crashDump } from '../test/support/dumps';
import { cliJson, cliPath, sampleDump, temporary } from '../test/support/product';
import { floor, inTurns, row, timed, usage } from './measure';

/** Where this is set, as behind a company's proxy, any Node 20 program takes 45 ms longer to start. */
const NO_EXTRA_CERTIFICATES = { NODE_EXTRA_CA_CERTS: undefined };

const cold = (dump) =>
  timed(async () => assert.equal((await cliJson(['triage', dump], NO_EXTRA_CERTIFICATES)).category, 'null-dereference'));
const bare = () => timed(async () => assert.match((await floor('dump', sampleDump, dirname(sampleDump)))[0], /inventory!/));

/** The first run is timed at this size and at a tenth of it. 10,000 take ten minutes, so they are run on request. */
const FOLDER_SIZE = Number(process.env.FIRSTCHANCE_BENCH_DUMPS ?? 1000);
const TIME_STAMP_OFFSET = 20;

/** Copies of the sample, of which `distinct` differ in their time. The cache takes equal ones for one dump. */
function folderOf(count, distinct = count) {
  const folder = temporary();
  const dump = readFileSync(sampleDump);
  const time = dump.readUInt32LE(TIME_STAMP_OFFSET);
  copyFileSync(sampleDump.replace(/dmp$/, 'pdb'), join(folder, 'inventory.pdb'));
  for (let index = 0; index < count; index++) {
    dump.writeUInt32LE(time - (index % distinct), TIME_STAMP_OFFSET);
    writeFileSync(join(folder, `${index}.dmp`), dump);
  }
  return folder;
}

/** The time, and on Linux the most memory that the command and its workers held. */
async function triaged(folder, cache) {
  const env = { ...process.env, FIRSTCHANCE_TRIAGE_CACHE: cache };
  const command = spawn(process.execPath, [cliPath, 'triage', folder], { stdio: 'ignore', env });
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

/** A first run starts with an empty cache, so it analyses every dump, and pays for filling it. */
async function folders(floorTime) {
  const size = (count) => count.toLocaleString('en');
  const memory = (larger, smaller) => `peak memory ${larger.peak} MB against ${smaller.peak} MB`;
  const folder = folderOf(FOLDER_SIZE);
  const cache = temporary();
  const few = await triaged(folderOf(FOLDER_SIZE / 10), temporary());
  const first = await triaged(folder, cache);
  const second = await triaged(folder, cache);
  const fromCache = await triaged(folderOf(1000, FOLDER_SIZE), cache);
  const tenfold = await triaged(folderOf(10_000, FOLDER_SIZE), cache);
  const title = `a folder of ${size(FOLDER_SIZE)}`;
  row(`${title}, per dump`, first.time / FOLDER_SIZE, floorTime, 'floor', 0.12);
  row(title, first.time, few.time, `one of ${size(FOLDER_SIZE / 10)}`, 12, memory(first, few));
  row(`${title}, second run`, second.time, first.time, 'the first', 0.1);
  row('a folder of 10,000, from the cache', tenfold.time, fromCache.time, 'one of 1,000', 12, memory(tenfold, fromCache));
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
  row('cold `triage`', fromCold, base, 'floor', 1.8, `lldb, without the PDB: ${(byLldb / base).toFixed(2)}`);
  row('`open_dump` + `triage`, server running', fromServer, base, 'floor', 0.3);
  const buried = inLargeTree();
  row(
    'cold `triage` among 2,000 folders',
    ...(await inTurns(5, [() => cold(buried), () => cold(sampleDump)])),
    'in a folder of its own',
    2,
  );
  await folders(base);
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
