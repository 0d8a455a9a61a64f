// How often triage names the value behind a seeded bug, and finds its origin.
// Further arguments pick sets, single bugs or settings: `npm run bench -- causes library live`.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Triager } from '../../crashes/triager';
import { homeFolder } from '../../host/home';
import { WorkerPool } from '../../sessions/worker/pool';
import { dist } from '../../test/support/product';
import { plantedLibrary } from './library';
import { atEachFault, bugsIn, build, dumpOf, folderWith, judge, writeDumps } from './seeds';

/** In percent: the least that must be named at each level of optimisation, and have their origin found, and the most that may be wrong. */
const TARGETS = { named: { 0: 95, 2: 85 }, origin: 80, wrong: 1 };

function written(name) {
  const source = join(__dirname, `${name}.cpp`);
  return { source, bugs: bugsIn(source) };
}

const SETS = { shapes: () => written('shapes'), later: () => written('later'), library: plantedLibrary };

// Wine fills this folder only if its 32-bit half was there when the prefix was made.
const runs32Bit = existsSync(homeFolder('wine', 'drive_c', 'windows', 'syswow64', 'kernel32.dll'));

/** `files` lie beside a small dump; without them the program is triaged live. With no image, the callers' code is missing. */
const SETTINGS = {
  x64: { title: 'x64, dump', arch: 'x64', files: ['exe', 'pdb'] },
  live: { title: 'x64, live', arch: 'x64' },
  pdb: { title: 'x64, dump and PDB alone', arch: 'x64', files: ['pdb'], lacksCode: true },
  // Under Wine no dump of a 32-bit program can be written.
  ...(runs32Bit && { x86: { title: 'x86, live', arch: 'x86' } }),
};

function scoreOf(results) {
  const share = (key, among = results) => ({ count: among.filter((result) => result[key]).length, of: among.length });
  const onStack = results.filter(({ bug }) => bug.isOnStack);
  return { named: share('isNamed'), origin: share('hasOrigin', onStack), wrong: share('isWrong') };
}

const percent = ({ count, of }) => (100 * count) / of;

function missesTarget(results, optimize, { lacksCode }) {
  const { named, origin, wrong } = scoreOf(results);
  if (percent(wrong) >= TARGETS.wrong) return true;
  return !lacksCode && (percent(named) < TARGETS.named[optimize] || percent(origin) < TARGETS.origin);
}

function rowOf(title, optimize, results) {
  const cells = Object.values(scoreOf(results)).map((share) => `${share.count} of ${share.of} (${percent(share).toFixed(1)}%)`);
  return `| ${title} | -O${optimize} | ${cells.join(' | ')} |`;
}

function printMiss(label, { bug, report, isNamed, hasOrigin, isWrong }, { lacksCode }) {
  const isMissed = !isNamed || (bug.isOnStack && !hasOrigin && !lacksCode);
  if (isWrong || isMissed)
    console.log(`${isWrong ? 'WRONG ' : 'missed'} ${label} ${bug.name}: ${report.summary} ${report.cause?.stopped ?? ''}`);
}

async function reportsOf(agent, program, bugs, { files }) {
  const reports = [];
  if (!files) {
    await atEachFault(agent, program, bugs, async () => reports.push(await agent.call('triage')));
    return reports;
  }
  await writeDumps(agent, program, bugs);
  const triager = new Triager(new WorkerPool({ dist }), { symbols: { paths: [folderWith(program, files)] } });
  try {
    for (const bug of bugs) reports.push(await triager.triage(dumpOf(program, bug)));
  } finally {
    await triager.close();
  }
  return reports;
}

/** Those of `names` that were chosen, or else all. */
function picked(names, chosen) {
  const some = names.filter((name) => chosen.includes(name));
  return some.length ? some : names;
}

export async function causes(agent, chosen) {
  const sets = picked(Object.keys(SETS), chosen).map((name) => ({ name, ...SETS[name]() }));
  const bugNames = picked(
    sets.flatMap(({ bugs }) => bugs.map(({ name }) => name)),
    chosen,
  );
  const rows = [];
  for (const key of picked(Object.keys(SETTINGS), chosen)) {
    const setting = SETTINGS[key];
    for (const optimize of [0, 2]) {
      const all = [];
      for (const { name, source, bugs: seeded, options } of sets) {
        const bugs = seeded.filter((bug) => bugNames.includes(bug.name));
        if (bugs.length === 0) continue;
        const reports = await reportsOf(agent, build(source, { ...options, optimize, arch: setting.arch }), bugs, setting);
        const results = bugs.map((bug, index) => ({ bug, report: reports[index], ...judge(bug, reports[index].cause) }));
        for (const result of results) printMiss(`${key} -O${optimize}`, result, setting);
        if (key === 'x64') rows.push(rowOf(`${setting.title}: ${name}`, optimize, results));
        all.push(...results);
      }
      rows.push(rowOf(setting.title, optimize, all));
      if (missesTarget(all, optimize, setting)) process.exitCode = 1;
    }
  }
  console.log(['\n| Bugs | Built at | Value named | Origin found | Wrong |', '|---|---|---|---|---|', ...rows].join('\n'));
}
