// How much of a true stack comes back without the image files. The truth is the stack with them; for a game, the one that it logged.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { crashDump } from '../test/support/dumps';
import { temporary } from '../test/support/product';
import { seeded } from '../test/support/random';
import { gameDumps, withoutCrashContext } from './stacks/games';
import { pythonDumps, pythonFiles } from './stacks/python';
import { writeSym } from './stacks/sym';

const KINDS = ['null-write', 'call-null', 'divide', 'system', 'fast-fail', 'throw', 'abort', 'pure', 'execute', 'wild'];
const CRASHES = 10;
/** The scan's weights were fitted to the crashes of other seeds. */
const SEED = 12;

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

/** The frames below the first, without inlined ones. */
async function callersIn(agent, path, symbols = undefined) {
  await agent.call('open_dump', { path, symbol_path: symbols });
  const frames = [];
  for (let page = await agent.call('backtrace', { limit: 300 }); ; page = await agent.call('backtrace', { cursor: page.cursor })) {
    frames.push(...page.frames);
    if (!page.cursor) break;
  }
  await agent.call('end_session');
  return frames.filter(({ inline }) => !inline).slice(1);
}

function alone(bytes) {
  const path = join(temporary(), 'crash.dmp');
  writeFileSync(path, bytes);
  return path;
}

const totals = new Map();

function count(label, truth, shown) {
  const addresses = (frames) => frames.map(({ address }) => address);
  const total = totals.get(label) ?? { truth: 0, shown: 0, found: 0 };
  const found = common(addresses(truth), addresses(shown));
  totals.set(label, { truth: total.truth + truth.length, shown: total.shown + shown.length, found: total.found + found });
}

/** Folders that hold only the PDBs, and only the .sym files, of these images. */
function symbolFolders(images) {
  const folders = { PDB: temporary(), '.sym': temporary(), nothing: undefined };
  for (const image of images) {
    const pdb = image.replace(/\.\w+$/, '.pdb');
    copyFileSync(pdb, join(folders.PDB, basename(pdb)));
    writeSym(image, folders['.sym']);
  }
  return folders;
}

async function measure(agent, code, dump, files, folders) {
  const truth = await callersIn(agent, dump, files);
  const path = alone(readFileSync(dump));
  for (const [name, folder] of Object.entries(folders)) count(`${code} | ${name}`, truth, await callersIn(agent, path, folder));
}

async function clangCrashes(agent) {
  const random = seeded(SEED);
  for (let index = 0; index < CRASHES; index++) {
    const path = Array.from({ length: 1 + random(5) }, () => 'laodfqsr'[random(8)]).join('');
    const dump = await crashDump(agent, KINDS[index % KINDS.length], { path, optimize: [2, 3, 's'][index % 3] });
    await measure(agent, 'clang', dump, undefined, symbolFolders([join(dirname(dump), 'crashes.exe')]));
  }
}

async function msvcCrashes(agent) {
  const dumps = await pythonDumps(agent, CRASHES, SEED);
  const images = readdirSync(pythonFiles).filter((name) => !name.endsWith('.pdb'));
  const folders = symbolFolders(images.map((name) => join(pythonFiles, name)));
  for (const dump of dumps) await measure(agent, 'MSVC', dump, pythonFiles, folders);
}

async function gameCrashes(agent) {
  for (const dump of gameDumps()) {
    const logged = await callersIn(agent, dump);
    const firstGuess = logged.findIndex(({ trust }) => trust === 'scan');
    const truth = firstGuess < 0 ? logged : logged.slice(0, firstGuess);
    const shown = await callersIn(agent, alone(withoutCrashContext(dump)));
    // A log that stops early says nothing of the frames below its last.
    const isWhole = truth.at(-1)?.module?.toLowerCase() === 'ntdll.dll';
    const end = isWhole ? shown.length : shown.findLastIndex((frame) => truth.some(({ address }) => address === frame.address)) + 1;
    count('Games | nothing', truth, shown.slice(0, end));
  }
}

export async function stacks(agent) {
  for (const part of [gameCrashes, msvcCrashes, clangCrashes]) await part(agent);
  console.log('\n| Code | Symbols | True frames found | Frames shown that are false |\n|---|---|---|---|');
  const share = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}% of ${whole}`;
  for (const [label, { truth, shown, found }] of totals)
    console.log(`| ${label} | ${share(found, truth)} | ${share(shown - found, shown)} |`);
}
