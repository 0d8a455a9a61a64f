// How managed_heap scales. Each round runs the program anew, since a stop's results are kept.
import { setTimeout as sleep } from 'node:timers/promises';
import { hasDotnet } from '../scripts/dotnet.mjs';
import { runShop } from '../test/support/dotnet';
import { median, row, timed } from './measure';

const ROUNDS = 5;

async function timesFor(agent, count) {
  await runShop(agent, 10, 'heap', String(count));
  // Meanwhile the next spare worker starts.
  await sleep(3000);
  let found;
  const counting = await timed(async () => (found = await agent.call('managed_heap', { type: 'Shop.Receipt' })));
  if (found.types[0].count !== count) throw new Error(`${found.types[0].count} objects were counted, of ${count}`);
  const rooting = await timed(() => agent.call('managed_heap', { address: found.objects[0].address }));
  await agent.call('end_session');
  return { counting, rooting };
}

export async function managedHeap(agent) {
  if (!hasDotnet()) return;
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([await timesFor(agent, 1_000_000), await timesFor(agent, 100_000)]);
  for (const [part, work] of Object.entries({ counting: 'count a million .NET objects', rooting: 'find the roots of one of them' })) {
    const [large, small] = [0, 1].map((size) => median(rounds.map((times) => times[size][part])));
    row(work, large, small, '100,000', 12);
  }
}
