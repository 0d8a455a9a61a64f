// In a walkthrough, a code block that starts with `> TOOL ARGUMENTS` or `$ firstchance ...` is run, and the rest of it is the answer.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile } from '../compile.mjs';
import { cliPath, root } from '../prepare.mjs';
import { withServer } from '../server.mjs';

const BLOCK = /^(```\w+\n)([>$]) (\S+) ?(.*)\n[^]*?^```/gm;
/** What GitHub shows of a code block without scrolling. */
const WIDTH = 120;

export const walkthroughs = () => readdirSync(join(root, 'docs', 'walkthroughs')).map((name) => `docs/walkthroughs/${name}`);

export function buildSamples() {
  compile(join(root, 'samples', 'ledger.cpp'), join(root, 'build', 'samples', 'ledger.exe'));
  compile(join(root, 'samples', 'widget.c'), join(root, 'build', 'samples', 'widget.sys'), { kind: 'driver', optimize: 2 });
}

/** On one line where it fits. */
function laidOut(value, indent = '') {
  const line = JSON.stringify(value, null, 1).replace(/\n */g, ' ');
  if (typeof value !== 'object' || indent.length + line.length <= WIDTH) return line;
  const isList = Array.isArray(value);
  const rows = [];
  for (const [name, part] of Object.entries(value)) {
    const text = `${isList ? '' : `"${name}": `}${laidOut(part, `${indent}  `)}`;
    const joined = `${rows.at(-1)}, ${text}`;
    const fitsInLastRow = !isList && rows.length > 0 && !joined.includes('\n') && indent.length + joined.length <= WIDTH + 1;
    if (fitsInLastRow) rows[rows.length - 1] = joined;
    else rows.push(text);
  }
  return `${isList ? '[' : '{'}\n${rows.map((row) => `${indent}  ${row}`).join(',\n')}\n${indent}${isList ? ']' : '}'}`;
}

const relative = (text) => text.replaceAll(`${root}/`, '');

function commandOutput(args) {
  return relative(execFileSync(process.execPath, [cliPath, ...args.split(' '), '--offline'], { encoding: 'utf8' }));
}

function toolOutput({ untrusted: _warning, ...result }) {
  return `${laidOut(JSON.parse(relative(JSON.stringify(result))))}\n`;
}

/** The page, with fresh answers. Paths in it are relative to the project. */
export function rerun(path) {
  const page = readFileSync(join(root, path), 'utf8');
  return withServer([], async ({ call }) => {
    const blocks = [];
    for (const [, fence, prompt, name, rest] of page.matchAll(BLOCK)) {
      const answer = prompt === '$' ? commandOutput(rest) : toolOutput(await call(name, JSON.parse(rest || '{}')));
      blocks.push(`${fence}${`${prompt} ${name} ${rest}`.trim()}\n${answer}\`\`\``);
    }
    return page.replace(BLOCK, () => blocks.shift());
  });
}
