// Builds the packages, then installs or validates each. It downloads validators, so `npm test` leaves it out.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { unzipSync } from 'fflate';
import { name, version } from '../package.json';
import { npm } from '../scripts/prepare.mjs';
import { codeServer } from '../test/editor/code-server';
import { runInEditor } from '../test/editor/run';
import { toolsOf } from '../test/support/agent';
import { assertHas } from '../test/support/match';
import { root, sampleDump, temporary } from '../test/support/product';

const VALIDATORS = ['@anthropic-ai/mcpb@2.1.2', '@anthropic-ai/claude-code@2.1.358'];

describe('the packages', function () {
  this.timeout(600_000);
  const built = (file) => join(root, 'build', 'packages', file.replace('*', `${name}-${version}`));
  const json = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
  const validators = temporary();
  const validator = (path, ...args) =>
    execFileSync(process.execPath, [join(validators, 'node_modules', '@anthropic-ai', path), ...args], {
      encoding: 'utf8',
      env: { ...process.env, CLAUDE_CONFIG_DIR: validators, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    });
  let sums;

  /** Builds the packages, and returns their checksums. */
  function pack() {
    npm(['run', 'package']);
    return readFileSync(built('SHA256SUMS'), 'utf8');
  }

  function install(folder, ...specs) {
    writeFileSync(join(folder, 'package.json'), '{}');
    npm(['install', '--silent', ...specs], { cwd: folder });
    return folder;
  }

  /** Starts a server as its manifest says. */
  async function assertTriages({ args }, variables) {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(
      new StdioClientTransport({
        command: process.execPath,
        args: args.map((text) => text.replace(/\$\{(.*?)\}/, (_, key) => variables[key])),
        env: process.env,
      }),
    );
    const { call } = toolsOf(client);
    try {
      await call('open_dump', { path: sampleDump });
      assertHas(await call('triage'), { blame: { function: 'take' } });
    } finally {
      await client.close();
    }
  }

  before(() => {
    sums = pack();
    install(validators, '--ignore-scripts', ...VALIDATORS);
  });

  it('are the same bytes when built again', () => assert.equal(pack(), sums));

  it("hold koffi for both kinds of Windows, and none of Microsoft's files", () => {
    for (const file of ['*.vsix', '*.mcpb', '*-claude-plugin.zip']) {
      const names = Object.keys(unzipSync(readFileSync(built(file))));
      assertHas(names.sort(), [/NOTICES/, /koffi-win32-arm64.*\.node$/, /koffi-win32-x64.*\.node$/]);
      assert.deepEqual(
        names.filter((entry) => /\.(dll|exe|h|lib|nupkg)$/i.test(entry)),
        [],
      );
    }
  });

  (codeServer ? it : it.skip)('.vsix: installs in a clean editor, and triages a dump', async () => {
    const results = await runInEditor({ vsix: built('*.vsix'), grep: 'dump' });
    assert.ok(results.length > 0);
    assert.deepEqual(
      results.filter(({ error }) => error),
      [],
    );
  });

  for (const [from, spec] of [
    ['the tarball', built('*.tgz')],
    ['a git URL', `git+${pathToFileURL(root)}`],
  ]) {
    it(`npm: installs from ${from}, and triages a dump`, () => {
      const report = npm(['exec', '--no', '--', name, 'triage', sampleDump, '--json'], { cwd: install(temporary(), spec) });
      assertHas(JSON.parse(report), { blame: { function: 'take' } });
    });
  }

  it('npm: installs globally from a git URL', () => {
    const prefix = temporary();
    npm(['install', '--silent', '--global', '--prefix', prefix, `git+${pathToFileURL(root)}`], { cwd: prefix });
    assert.equal(execFileSync(join(prefix, 'bin', name), ['--version'], { encoding: 'utf8' }).trim(), version);
  });

  it('.mcpb: is valid, and its server triages a dump', async () => {
    const folder = temporary();
    validator('mcpb/dist/cli/cli.js', 'unpack', built('*.mcpb'), folder);
    assert.match(validator('mcpb/dist/cli/cli.js', 'validate', join(folder, 'manifest.json')), /passes/);
    const { server, user_config: config, ...rest } = json(folder, 'manifest.json');
    assert.equal(rest.version, version);
    await assertTriages(server.mcp_config, {
      __dirname: folder,
      'user_config.access': config.access.default,
      'user_config.symbols': config.symbols.default,
    });
  });

  it('Claude Code plugin: is valid, and its server triages a dump', async () => {
    for (const part of ['.claude-plugin/plugin.json', '.claude-plugin/marketplace.json', 'skills']) {
      assert.match(validator('claude-code/cli-wrapper.cjs', 'plugin', 'validate', '--strict', join(built('plugin'), part)), /passed/);
    }
    const plugin = json(built('plugin'), '.claude-plugin', 'plugin.json');
    assert.equal(plugin.version, version);
    await assertTriages(plugin.mcpServers[name], { CLAUDE_PLUGIN_ROOT: built('plugin') });
  });

  // SERVER_SCHEMA names a copy of the file at the entry's `$schema`.
  (process.env.SERVER_SCHEMA ? it : it.skip)("server.json: fits the registry's schema", () => {
    const schema = json(process.env.SERVER_SCHEMA);
    const entry = json(built('server.json'));
    const ajv = addFormats(new Ajv({ strict: false }));
    assert.ok(ajv.validate(schema, entry), ajv.errorsText());
    assertHas(entry, { $schema: schema.$id, version, packages: [{ version }] });
  });
});
