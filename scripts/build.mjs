// Bundles the product into dist/.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build as bundle } from 'esbuild';
import { npm, root } from './prepare.mjs';

export const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** The worker is a Windows program wherever it is built, so it needs koffi's Windows binary. */
function copyKoffi(platforms) {
  const modules = join(root, 'dist', 'native', 'node_modules');
  const version = manifest.devDependencies.koffi;
  for (const platform of platforms) {
    const name = `@koromix/koffi-${platform}`;
    const cache = join(root, 'node_modules', '.cache', `koffi-${platform}-${version}`);
    if (!existsSync(join(cache, 'package'))) {
      mkdirSync(cache, { recursive: true });
      const tarball = npm(['pack', '--silent', `${name}@${version}`], { cwd: cache }).trim();
      execFileSync('tar', ['-xzf', tarball], { cwd: cache });
    }
    cpSync(join(cache, 'package'), join(modules, name), { recursive: true, filter: (path) => !path.endsWith('.lib') });
  }
}

/** Bundling drops the packages' own licence files, so their text is gathered in one. */
function writeNotices(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (name) => readFileSync(join(root, folder, name), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const texts = readdirSync(join(root, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`==== ${name} ${version} (${license}) ====`, ...texts.map(read)].join('\n\n');
  });
  writeFileSync(join(root, 'dist', 'NOTICES.txt'), `FirstChance bundles these packages.\n\n${notices.join('\n\n')}\n`);
}

/** The decoder's list of every opcode's name is most of its JavaScript, and of the time that it takes to load. Nothing reads it. */
const withoutOpcodeNames = {
  name: 'without-opcode-names',
  setup: ({ onLoad }) =>
    onLoad({ filter: /iced_x86\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(/^module\.exports\.Code = .*/m, ''),
    })),
};

export async function build({ arm64 = process.arch === 'arm64' && process.platform === 'win32', clean = false } = {}) {
  if (clean) rmSync(join(root, 'dist'), { recursive: true, force: true });
  const common = {
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    target: 'node20',
    outdir: 'dist',
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'none',
    metafile: true,
    logLevel: 'warning',
    define: { FIRSTCHANCE_VERSION: JSON.stringify(manifest.version) },
  };
  const results = await Promise.all([
    // Split into chunks, so that `triage` does not parse the MCP server or the debug adapter.
    bundle({
      ...common,
      entryPoints: { cli: 'cli/main.ts' },
      format: 'esm',
      splitting: true,
      outExtension: { '.js': '.mjs' },
      chunkNames: 'cli-[hash]',
      banner: {
        js: "import{createRequire as __r}from'node:module';import{fileURLToPath as __f}from'node:url';const require=__r(import.meta.url),__dirname=__f(new URL('.',import.meta.url));",
      },
    }),
    bundle({
      ...common,
      entryPoints: { extension: 'extension/main.ts' },
      external: ['vscode'],
      // zod reads `navigator` to tell which runtime it is on, and the extension host logs an error at any use of that name.
      define: { ...common.define, navigator: 'undefined' },
    }),
    bundle({
      ...common,
      outdir: 'dist/native',
      entryPoints: {
        worker: 'engine-worker/main.ts',
        'engine-start': 'engine-worker/engine-start.ts',
        'engine-thread': 'engine-worker/engine-thread.ts',
        'etw-thread': 'engine-worker/etw/consumer-thread.ts',
        'find-proxy': 'engine-worker/win32/find-proxy.ts',
      },
      alias: { koffi: './node_modules/koffi/index.cjs' },
      external: ['@koromix/*', 'iconv-lite'],
      plugins: [withoutOpcodeNames],
    }),
    // Loaded only when a program is launched.
    bundle({ ...common, outdir: 'dist/native/node_modules/iconv-lite', entryPoints: { index: 'iconv-lite' } }),
  ]);
  cpSync(join(root, 'node_modules', 'iced-x86', 'iced_x86_bg.wasm'), join(root, 'dist/native/iced_x86_bg.wasm'));
  // Or Node would look for it in each folder above, and read the extension's large one in each of the worker's threads.
  writeFileSync(join(root, 'dist/native/package.json'), '{ "type": "commonjs" }\n');
  // A spare worker triages these while it waits.
  for (const name of ['inventory.dmp', 'inventory.pdb']) cpSync(join(root, 'samples', name), join(root, 'dist/native/rehearsal', name));
  copyKoffi(arm64 ? ['win32-x64', 'win32-arm64'] : ['win32-x64']);
  writeNotices(results.flatMap(({ metafile }) => Object.keys(metafile.inputs)));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await build({ clean: true });
