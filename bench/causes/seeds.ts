// Builds programs with seeded bugs, runs each bug to its fault, and judges what triage says of it.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';
import { compile } from '../../test/support/compiler';
import { root, temporary } from '../../test/support/product';

const FAULTS = ['0xc0000005', '0xc0000094'];

/** seeded.h explains the answers. */
export function bugOf(name, value, origin) {
  const steps = origin.replace(/^\?/, '').split(', ').filter(Boolean);
  return { name, values: value.split(' or '), steps: steps.map((step) => step.split(' or ')), isOnStack: !origin.startsWith('?') };
}

export function bugsIn(source) {
  const declared = readFileSync(source, 'utf8').matchAll(/^BUG\((\w+),\s*"(.*?)",\s*"(.*?)"\)/gm);
  return [...declared].map(([, name, value, origin]) => bugOf(name, value, origin));
}

export function build(source, options) {
  const folder = join(root, 'build', 'causes', `${options.arch}-O${options.optimize}`);
  return compile(source, join(folder, `${parse(source).name}.exe`), { ...options, barePdbName: true });
}

/** A new folder with those of the program's files. */
export function folderWith(program, extensions) {
  const folder = temporary();
  const { dir, name } = parse(program);
  for (const extension of extensions) copyFileSync(join(dir, `${name}.${extension}`), join(folder, `${name}.${extension}`));
  return folder;
}

/** Stops at the fault of each bug in turn. One process runs them all. */
export async function atEachFault(agent, program, bugs, visit) {
  await agent.call('launch', { program, args: bugs.map(({ name }) => `bug_${name}`), history: false });
  await agent.call('set_exception_stops', { win32: FAULTS });
  for (const bug of bugs) {
    const stop = await agent.call('go', { timeout_ms: 60_000 });
    assert.equal(stop.reason, 'exception', `${bug.name}: ${JSON.stringify(stop)}`);
    await visit(bug);
  }
  await agent.call('end_session');
}

export const dumpOf = (program, bug) => join(`${dirname(program)}-dumps`, parse(program).name, `${bug.name}.dmp`);

/** Small dumps, written once for each build. */
export async function writeDumps(agent, program, bugs) {
  const isFresh = (dump) => existsSync(dump) && statSync(dump).mtimeMs > statSync(program).mtimeMs;
  const missing = bugs.filter((bug) => !isFresh(dumpOf(program, bug)));
  if (missing.length === 0) return;
  // The dumps name this copy, which is then removed, so that the engine finds only the files that it is given.
  const copy = folderWith(program, ['exe', 'pdb']);
  await atEachFault(agent, join(copy, basename(program)), missing, (bug) => {
    const path = dumpOf(program, bug);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    return agent.call('write_dump', { path });
  });
  rmSync(copy, { recursive: true, maxRetries: 10 });
}

/** Saying nothing is neither right nor wrong. Any name or step that is not a true one is wrong. */
export function judge(bug, cause) {
  // `table[...]` is true of `table[index]`, but does not count as naming it.
  const isVague = (name, truth) => name === truth.replace(/\[[^\]]*\]/g, '[...]');
  const isTrue = (name, truths) => truths.some((truth) => name === truth || isVague(name, truth));
  const steps = (cause?.origin ?? []).filter(({ kind }) => kind !== 'argument').map(({ kind, name }) => `${kind} ${name}`);
  return {
    isNamed: bug.values.includes(cause?.expression),
    hasOrigin: bug.isOnStack && bug.steps.at(-1).includes(steps.at(-1)),
    isWrong:
      (cause?.expression !== undefined && !isTrue(cause.expression, bug.values)) || steps.some((step) => !isTrue(step, bug.steps.flat())),
  };
}
