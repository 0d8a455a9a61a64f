// Builds every package into build/packages. The same source gives the same bytes.
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { installModules, npm, root } from '../scripts/prepare.mjs';

installModules();
// These need node_modules, so they are imported only now.
const { createVSIX } = await import('@vscode/vsce');
const { zipSync } = await import('fflate');
const { build, manifest } = await import('../scripts/build.mjs');
const { withServer } = await import('../scripts/server.mjs');
const manifests = await import('./manifests.mjs');

const output = join(root, 'build', 'packages');
const stem = `${manifest.name}-${manifest.version}`;
const RUNTIME = ['dist', 'visualizers', 'LICENSE'];
// A zip holds local times. Fixing the zone and the time, at the start of 2026, keeps its bytes the same.
Object.assign(process.env, { TZ: 'UTC', SOURCE_DATE_EPOCH: process.env.SOURCE_DATE_EPOCH ?? '1767225600' });

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`);
}

/** A folder with copies of the project's files, and with new ones. */
function stage(name, copied, written) {
  const folder = join(output, name);
  for (const path of copied) cpSync(join(root, path), join(folder, path), { recursive: true });
  for (const [path, content] of Object.entries(written)) write(join(folder, path), content);
  return folder;
}

function zip(folder, name) {
  const files = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  const entries = files
    .map((path) => path.replaceAll('\\', '/'))
    .sort()
    .map((path) => [path, readFileSync(join(folder, path))]);
  writeFileSync(
    join(output, name),
    zipSync(Object.fromEntries(entries), { level: 9, mtime: Number(process.env.SOURCE_DATE_EPOCH) * 1000 }),
  );
}

rmSync(output, { recursive: true, force: true });
await build({ arm64: true, clean: true });
const [{ tools }, { contents }] = await withServer([], ({ client }) =>
  Promise.all([client.listTools(), client.readResource({ uri: 'firstchance://guide' })]),
);

const { scripts: _scripts, devDependencies: _tools, ...published } = manifest;
const whole = stage('whole', [...manifest.files, 'README.md', 'LICENSE'], {
  'package.json': { ...published, files: [...manifest.files, 'README.md', 'LICENSE'] },
});
npm(['pack', '--silent', '--pack-destination', output], { cwd: whole });
// The Marketplace shows the README's picture and links from the repository, which a release knows.
const { GITHUB_SERVER_URL, GITHUB_REPOSITORY, GITHUB_SHA } = process.env;
const base = GITHUB_REPOSITORY && `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}`;
const links = base
  ? { baseContentUrl: `${base}/blob/${GITHUB_SHA}`, baseImagesUrl: `${base}/raw/${GITHUB_SHA}` }
  : { rewriteRelativeLinks: false };
await createVSIX({ cwd: whole, packagePath: join(output, `${stem}.vsix`), dependencies: false, allowMissingRepository: true, ...links });

const bundle = stage('bundle', [...RUNTIME, manifest.icon], { 'manifest.json': manifests.mcpb(tools) });
zip(bundle, `${stem}.mcpb`);
const plugin = stage('plugin', RUNTIME, {
  '.claude-plugin/plugin.json': manifests.plugin,
  '.claude-plugin/marketplace.json': manifests.marketplace,
  'skills/debug-windows/SKILL.md': manifests.skill(contents[0].text),
});
zip(plugin, `${stem}-claude-plugin.zip`);
write(join(output, 'server.json'), manifests.registryEntry);
for (const folder of [whole, bundle]) rmSync(folder, { recursive: true });

const files = readdirSync(output)
  .filter((name) => name !== 'plugin')
  .sort();
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const sums = files.map((name) => `${sha256(readFileSync(join(output, name)))}  ${name}\n`).join('');
write(join(output, 'SHA256SUMS'), sums);
console.log(`In build/packages:\n${sums}`);
