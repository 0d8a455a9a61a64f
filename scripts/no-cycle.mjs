// An ESLint rule against import cycles. The published ones pass over `import type`, and a cycle of types ties files together as much.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';

/** The project's own files that a text imports, statically or not, each with the position of its name. */
function importsOf(file, text) {
  return ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    const base = join(dirname(file), fileName);
    const path = fileName.startsWith('.') && [`${base}.ts`, join(base, 'index.ts')].find(existsSync);
    return path ? [{ path, position: pos }] : [];
  });
}

/** By file. An editor keeps the linter running while files change, so each entry has the text that it was read from. */
const known = new Map();

function importedBy(file) {
  const text = readFileSync(file, 'utf8');
  if (known.get(file)?.text !== text) known.set(file, { text, paths: importsOf(file, text).map(({ path }) => path) });
  return known.get(file).paths;
}

/** The shortest chain of imports that leads from one file to another. */
function chainBetween(start, goal) {
  const chains = new Map([[start, [start]]]);
  for (const [file, chain] of chains) {
    if (file === goal) return chain;
    for (const next of importedBy(file)) if (!chains.has(next)) chains.set(next, [...chain, next]);
  }
  return undefined;
}

export const noCycle = {
  meta: { type: 'problem', messages: { cycle: 'This import closes a cycle: {{chain}}' } },
  create: (context) => ({
    Program() {
      const { filename, sourceCode } = context;
      for (const { path, position } of importsOf(filename, sourceCode.text)) {
        const chain = chainBetween(path, filename)?.map((file) => relative(context.cwd, file));
        if (chain) context.report({ loc: sourceCode.getLocFromIndex(position), messageId: 'cycle', data: { chain: chain.join(' > ') } });
      }
    },
  }),
};
