// A copy of the product whose worker calls fixtures/etw.c in place of Windows' ETW libraries. All its other code is the shipped code.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { build } from 'esbuild';
import { findLauncher } from '../../host/engine';
import { toolsOf } from '../support/agent';
import { fixture } from '../support/fixtures';
import { dist, root, temporary } from '../support/product';

async function buildWith(library) {
  const copy = join(temporary(), 'dist');
  cpSync(dist, copy, { recursive: true });
  const contents = `
    export const CONTROL_LIBRARY = ${JSON.stringify(library)};
    export const DECODING_LIBRARY = CONTROL_LIBRARY;
    export const hasEtw = () => true;`;
  await build({
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    outdir: join(copy, 'native'),
    target: 'node20',
    entryPoints: { 'engine-thread': 'engine-worker/engine-thread.ts', 'etw-thread': 'engine-worker/etw/consumer-thread.ts' },
    alias: { koffi: './node_modules/koffi/index.cjs' },
    external: ['@koromix/*', 'iced-x86'],
    plugins: [{ name: 'stand-in', setup: ({ onLoad }) => onLoad({ filter: /etw[\\/]libraries\.ts$/ }, () => ({ contents })) }],
  });
  return copy;
}

/** The stand-in keeps a file for each trace session in the folder `sessions`. */
export async function agentWithStandInEtw(sessions) {
  const { paths } = await findLauncher();
  const copy = await buildWith(paths.toEngine(fixture('etw.c', { kind: 'dll', flags: ['-Wno-array-bounds'] })));
  const env = { ...process.env, ETW_SESSIONS: paths.toEngine(sessions) };
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [join(copy, 'cli.mjs'), 'mcp'], env }));
  await client.listTools();
  return { ...toolsOf(client), close: () => client.close() };
}
