// How much of a true stack comes back without the image files. The truth is the stack with them.
import { crashDump, isolated } from '../test/support/dumps';
import { seeded } from '../test/support/random';

const KINDS = ['null-write', 'call-null', 'divide', 'system', 'fast-fail', 'throw', 'abort', 'pure', 'execute', 'wild'];
const CRASHES = 40;

/** The length of the longest common subsequence: a frame counts only in its place. */
function common(truth, shown) {
  let lengths = shown.map(() => 0);
  for (const frame of truth)
    lengths = shown.reduce(
      (next, other, at) => [...next, frame === other ? (lengths[at - 1] ?? 0) + 1 : Math.max(lengths[at], next[at - 1] ?? 0)],
      [],
    );
  return lengths.at(-1) ?? 0;
}

/** Return addresses, as we give them and as the bare engine does. */
async function stacksOf(agent, path) {
  await agent.call('open_dump', { path });
  const { frames } = await agent.call('backtrace', { limit: 300 });
  let { output: text, cursor } = await agent.call('execute', { command: '.ecxr; k 0n300' });
  while (cursor) {
    const more = await agent.call('read_output', { cursor });
    text += more.output;
    cursor = more.cursor;
  }
  await agent.call('end_session');
  const engine = [...text.matchAll(/^\w{8}`\w{8} (\w{8})`(\w{8})/gm)].map(([, high, low]) => BigInt(`0x${high}${low}`)).filter(Boolean);
  return {
    ours: frames
      .filter(({ inline }) => !inline)
      .slice(1)
      .map(({ address }) => BigInt(address)),
    engine,
  };
}

export async function stacks(agent) {
  const random = seeded(11);
  const totals = {};
  for (let index = 0; index < CRASHES; index++) {
    const path = Array.from({ length: 1 + random(5) }, () => 'laodfqsr'[random(8)]).join('');
    const dump = await crashDump(agent, KINDS[index % KINDS.length], { path, optimize: [2, 3, 's'][index % 3] });
    const truth = (await stacksOf(agent, dump)).ours;
    for (const [files, kept] of [
      ['PDB alone', ['pdb']],
      ['nothing', []],
    ]) {
      for (const [who, shown] of Object.entries(await stacksOf(agent, isolated(dump, ...kept)))) {
        const total = (totals[`${files} | ${who === 'ours' ? 'FirstChance' : 'bare engine'}`] ??= { truth: 0, shown: 0, found: 0 });
        Object.assign(total, {
          truth: total.truth + truth.length,
          shown: total.shown + shown.length,
          found: total.found + common(truth, shown),
        });
      }
    }
  }
  console.log('\n| Beside the dump | Stack by | True frames found | Frames shown that are false |\n|---|---|---|---|');
  const share = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}% of ${whole}`;
  for (const [label, { truth, shown, found }] of Object.entries(totals))
    console.log(`| ${label} | ${share(found, truth)} | ${share(shown - found, shown)} |`);
}
