// A copy of the product in which a few of the worker's modules are stand-ins. All its other code is the shipped code.
import { cpSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { build } from 'esbuild';
import { toolsOf } from './agent';
import { dist, root, temporary } from './product';

async function buildWith(standIns) {
  const copy = join(temporary(), 'dist');
  cpSync(dist, copy, { recursive: true });
  const sources = new Map(Object.entries(standIns).map(([path, source]) => [join(root, 'engine-worker', path), source]));
  const load = ({ path }) => (sources.has(path) ? { contents: sources.get(path), resolveDir: dirname(path) } : undefined);
  await build({
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    target: 'node20',
    outdir: join(copy, 'native'),
    entryPoints: { 'engine-thread': 'engine-worker/engine-thread.ts', 'etw-thread': 'engine-worker/etw/consumer-thread.ts' },
    alias: { koffi: './node_modules/koffi/index.cjs' },
    external: ['@koromix/*'],
    plugins: [{ name: 'stand-ins', setup: ({ onLoad }) => onLoad({ filter: /engine-worker/ }, load) }],
  });
  return copy;
}

/** `standIns` maps a module's path in engine-worker/ to the JavaScript that takes its place. */
export async function agentWithStandIns(standIns, env = {}) {
  const args = [join(await buildWith(standIns), 'cli.mjs'), 'mcp'];
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { ...process.env, ...env } }));
  await client.listTools();
  return { ...toolsOf(client), close: () => client.close() };
}
