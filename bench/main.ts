// Prints every figure in docs/performance.md. Arguments pick parts: `npm run bench -- steps stacks`.
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { startAgent } from '../test/support/agent';
import { sampleDump } from '../test/support/product';
import { causes } from './causes/main';
import { calls, dumps, hugeDump } from './dumps';
import { history } from './history';
import { largeTargets } from './large';
import { pages, pauses, steps } from './live';
import { load } from './load';
import { managedHeap } from './managed-heap';
import { usage } from './measure';
import { stacks } from './stacks';

async function sizes(agent) {
  const bytes = ({ tools }) =>
    JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))).length;
  const narrow = await startAgent(['--tools', 'crash']);
  await narrow.close();
  console.log(
    `\nNames, descriptions and input schemas: ${bytes(agent)} bytes for all ${agent.tools.length} tools, ${bytes(narrow)} with --tools crash.`,
  );
  await agent.call('open_dump', { path: sampleDump });
  await agent.call('triage');
  const [{ worker_pid: worker }] = (await agent.call('session_status')).sessions;
  const before = await sleep(15_000).then(() => usage(worker));
  const after = await sleep(5000).then(() => usage(worker));
  console.log(
    `With a dump open: the worker holds ${after.megabytes} MB and the server ${usage(agent.pid).megabytes} MB. In 5 idle seconds the worker used ${(after.seconds - before.seconds).toFixed(2)} s of processor time.`,
  );
}

async function main(chosen) {
  console.log(
    `${cpus().length} cores, ${cpus()[0].model}, ${process.platform}, Node ${process.version}\n\n| Work | Time | Against | Ratio | Limit | Beside it |\n|---|---|---|---|---|---|`,
  );
  for (const [name, part] of Object.entries({
    dumps,
    hugeDump,
    calls,
    steps,
    load,
    history,
    pauses,
    pages,
    managedHeap,
    largeTargets,
    sizes,
    stacks,
    causes,
  })) {
    if (chosen.length && !chosen.includes(name)) continue;
    const agent = await startAgent();
    await sleep(2000)
      .then(() => part(agent, chosen))
      .finally(agent.close);
  }
}

void main(process.argv.slice(2));
