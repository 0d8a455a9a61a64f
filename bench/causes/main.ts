// How often triage names the value behind a seeded bug, and finds its origin. Arguments pick sets or single bugs.
import { dirname, join } from 'node:path';
import { Triager } from '../../crashes/triager';
import { WorkerPool } from '../../sessions/worker/pool';
import { startAgent } from '../../test/support/agent';
import { dist } from '../../test/support/product';
import { plantedLibrary } from './library';
import { bugsIn, build, dumpOf, judge, writeDumps } from './seeds';

/** In percent: the least that must be named at each level of optimisation, and have their origin found, and the most that may be wrong. */
const TARGETS = { named: { 0: 95, 2: 85 }, origin: 80, wrong: 1 };

function written(name) {
  const source = join(__dirname, `${name}.cpp`);
  return { source, bugs: bugsIn(source) };
}

const SETS = { shapes: () => written('shapes'), library: plantedLibrary };

function scoreOf(results) {
  const share = (key, among = results) => ({ count: among.filter((result) => result[key]).length, of: among.length });
  const onStack = results.filter(({ bug }) => bug.isOnStack);
  return { named: share('isNamed'), origin: share('hasOrigin', onStack), wrong: share('isWrong') };
}

const percent = ({ count, of }) => (100 * count) / of;

function printRow(title, optimize, results) {
  const cells = Object.values(scoreOf(results)).map((share) => `${share.count} of ${share.of} (${percent(share).toFixed(0)}%)`);
  console.log(`| ${title} | -O${optimize} | ${cells.join(' | ')} |`);
}

function printMiss({ set, optimize, bug, report, isWrong }) {
  console.log(`${isWrong ? 'WRONG ' : 'missed'} ${set} -O${optimize} ${bug.name}: ${report.summary} ${report.cause?.stopped ?? ''}`);
}

async function measure(chosen) {
  const agent = await startAgent();
  const symbols = { paths: [] };
  const triager = new Triager(new WorkerPool({ dist }), { symbols });
  const results = [];
  try {
    for (const [set, read] of Object.entries(SETS)) {
      const { source, bugs: all, options } = read();
      const bugs = all.filter(({ name }) => chosen.length === 0 || chosen.includes(set) || chosen.includes(name));
      for (const optimize of bugs.length ? [0, 2] : []) {
        const program = build(source, optimize, options);
        await writeDumps(agent, program, bugs);
        symbols.paths = [dirname(program)];
        for (const bug of bugs) {
          const report = await triager.triage(dumpOf(program, bug));
          results.push({ set, optimize, bug, report, ...judge(bug, report.cause) });
        }
      }
    }
  } finally {
    await Promise.all([agent.close(), triager.close()]);
  }
  return results;
}

async function main(chosen) {
  const results = await measure(chosen);
  results.filter(({ bug, isNamed, hasOrigin, isWrong }) => isWrong || !isNamed || (bug.isOnStack && !hasOrigin)).forEach(printMiss);
  console.log('\n| Bugs | Built at | Value named | Origin found | Wrong |\n|---|---|---|---|---|');
  for (const optimize of [0, 2]) {
    const level = results.filter((result) => result.optimize === optimize);
    for (const set of new Set(level.map((result) => result.set)))
      printRow(
        set,
        optimize,
        level.filter((result) => result.set === set),
      );
    printRow('all', optimize, level);
    const { named, origin, wrong } = scoreOf(level);
    if (percent(named) < TARGETS.named[optimize] || percent(origin) < TARGETS.origin || percent(wrong) >= TARGETS.wrong)
      process.exitCode = 1;
  }
}

void main(process.argv.slice(2));
