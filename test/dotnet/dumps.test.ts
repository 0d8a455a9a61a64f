import assert from 'node:assert/strict';
import { closeSync, copyFileSync, mkdirSync, openSync, readFileSync, readSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileVersion } from '../../analysis/formats/file-version';
import { parseImage } from '../../analysis/formats/pe';
import { SymbolPlaces } from '../../symbols/places';
import { startAgent, useAgent } from '../support/agent';
import { onlyWithDotnet, shopDump, shopFolder, shopLine } from '../support/dotnet';
import { useEditor } from '../support/editor';
import { assertHas } from '../support/match';
import { cli, cliJson, sampleDump, temporary } from '../support/product';
import { send, useSymbolServer } from '../support/symbol-server';

const DAC = 'mscordaccore.dll';
const EXCEPTION_STREAM = 6;

/** As the runtime's own createdump writes it. */
function removeExceptionStream(dump) {
  const file = openSync(dump, 'r+');
  const head = Buffer.alloc(4096);
  readSync(file, head, 0, head.length, 0);
  const entries = Array.from({ length: head.readUInt32LE(8) }, (_, index) => head.readUInt32LE(12) + 12 * index);
  writeSync(
    file,
    Buffer.alloc(12),
    0,
    12,
    entries.find((at) => head.readUInt32LE(at) === EXCEPTION_STREAM),
  );
  closeSync(file);
}

function withDac(folder, version = 10) {
  mkdirSync(folder, { recursive: true });
  copyFileSync(join(shopFolder(version), DAC), join(folder, DAC));
  return folder;
}

const dacWarnings = ({ warnings }) => warnings.filter(({ code }) => code.startsWith('dac-'));

onlyWithDotnet('a .NET dump', () => {
  const agent = useAgent();
  const editor = useEditor();
  const explained = {
    crashed: true,
    category: 'managed-exception',
    exception: { type: 'Shop.OrderException', message: 'Order 17 cannot be loaded: größe', inner: [{ type: 'System.FormatException' }] },
    blame: { function: 'Shop.Orders.Load', line: shopLine('throw'), source: /^throw new OrderException/ },
  };

  it('with no exception stream is a crash, in one bucket for .NET 8 and 10', async () => {
    const buckets = new Set();
    for (const version of [8, 10]) {
      const dump = await shopDump(agent, version, 'inner');
      removeExceptionStream(dump);
      const report = await cliJson(['triage', dump, '--symbols', shopFolder(version)]);
      assertHas(report, explained);
      assertHas(
        report.exception.inner[0].frames.find(({ file }) => file),
        { function: 'Shop.Orders.Parse', line: shopLine('parse'), runtime: 'clr' },
      );
      buckets.add(report.bucket);
    }
    assert.equal(buckets.size, 1);
  });

  it('shows its managed frames in the editor', async () => {
    await editor.start('launch', { dumpPath: await shopDump(agent, 10, 'inner'), symbolSearchPath: shopFolder(10) });
    await editor.next('stopped');
    const frame = (await editor.frames()).find(({ name }) => name.includes('Shop.Orders.Load'));
    assertHas(frame, { line: shopLine('throw'), source: { path: /Shop\.cs$/ } });
  });

  it('loads no DAC from beside it or from a path that it names, but one that is named later', async () => {
    const dump = await shopDump(agent, 10, 'inner');
    withDac(dirname(dump));
    await agent.call('open_dump', { path: dump });
    const native = await agent.call('triage');
    assertHas(native, { category: 'managed-exception', exception: { type: undefined } });
    assert.deepEqual(
      dacWarnings(native).map(({ code }) => code),
      ['dac-missing'],
    );
    await agent.refused('managed_heap', {}, /mscordaccore\.dll, version 10\./);
    await agent.call('set_symbol_path', { path: withDac(temporary()) });
    assertHas(await agent.call('triage'), explained);
  });

  it('lets no agent at level inspect name a DAC', async () => {
    const inspector = await startAgent(['--access', 'inspect', '--open', await shopDump(agent, 10, 'inner')]);
    try {
      await inspector.refused('set_symbol_path', { path: shopFolder(10) }, /inspect/);
      for (const command of [`.cordll -lp ${shopFolder(10)}`, '.loadby sos coreclr'])
        await inspector.refused('execute', { command }, /loads a DLL/);
      assert.equal(dacWarnings(await inspector.call('triage')).length, 1);
    } finally {
      await inspector.close();
    }
  });

  it('has its DAC given to the engine when SOS is asked for, at level full', async () => {
    const operator = await startAgent(['--access', 'full']);
    try {
      await operator.call('open_dump', { path: await shopDump(agent, 10, 'inner'), symbol_path: shopFolder(10) });
      await operator.raw('execute', { command: '.loadby sos coreclr' });
      assert.match((await operator.call('execute', { command: '.cordll' })).output, /Loaded DLL .*net10.mscordaccore\.dll/);
    } finally {
      await operator.close();
    }
  });

  it('in a folder is triaged again when its DAC has arrived', async () => {
    const folder = dirname(await shopDump(agent, 10, 'inner'));
    const symbols = temporary();
    const env = { FIRSTCHANCE_TRIAGE_CACHE: temporary() };
    const triage = async () => (await cli(['triage', folder, '--symbols', symbols], env)).stdout;
    assert.doesNotMatch(await triage(), /OrderException/);
    withDac(symbols);
    assert.match(await triage(), /OrderException/);
  });

  it('that is too thin keeps its native report, with one warning', async () => {
    await agent.call('open_dump', { path: await shopDump(agent, 10, 'inner', { full: false }), symbol_path: shopFolder(10) });
    const report = await agent.call('triage');
    assertHas(report, { crashed: true, category: 'managed-exception' });
    // On Windows, the writer of a small dump adds what the DAC needs.
    if (report.exception.type) assertHas(report, explained);
    else
      assert.match(
        dacWarnings(report)
          .map(({ code, message }) => `${code}: ${message}`)
          .join('\n'),
        /^dac-unusable: .*Supply a full dump.*$/,
      );
  });

  it('is needed by managed_heap, which refuses a native one', async () => {
    await agent.call('open_dump', { path: sampleDump });
    await agent.refused('managed_heap', {}, /no \.NET runtime loaded/);
  });
});

onlyWithDotnet('a DAC', () => {
  const server = useSymbolServer();
  let dac;
  const find = (paths, beside = []) => new SymbolPlaces({ paths, microsoft: false }, {}, beside).findDac(dac);

  before(() => {
    const runtime = readFileSync(join(shopFolder(10), 'coreclr.dll'));
    const read = (offset, size) => runtime.subarray(offset, offset + size);
    const image = parseImage(read, 'file');
    dac = {
      name: DAC,
      key: image.key,
      version: fileVersion(image, read),
      machine: image.machine,
      runtime_path: join(shopFolder(10), 'coreclr.dll'),
    };
  });

  it('is taken from a named folder or store, and from an installed runtime', () => {
    const folder = withDac(temporary());
    assert.equal(find([folder]), join(folder, DAC));
    const store = temporary();
    const entry = withDac(join(store, DAC, dac.key));
    assert.equal(find([store]), join(entry, DAC));
    const { DOTNET_ROOT } = process.env;
    process.env.DOTNET_ROOT = temporary();
    const installed = withDac(join(process.env.DOTNET_ROOT, 'shared', 'Microsoft.NETCore.App', '10.0.0'));
    const found = find([]);
    if (DOTNET_ROOT === undefined) delete process.env.DOTNET_ROOT;
    else process.env.DOTNET_ROOT = DOTNET_ROOT;
    assert.equal(found, join(installed, DAC));
  });

  it("is not taken from another runtime, a dump's folder or archive, a subfolder, or another server or its cache", async () => {
    assert.equal(find([withDac(temporary(), 8)]), undefined);
    assert.equal(find([], [withDac(temporary())]), undefined);
    assert.equal(find([dirname(withDac(join(temporary(), 'from-a-customer')))]), undefined);
    const cache = temporary();
    withDac(join(cache, DAC, dac.key));
    server.routes[`/${DAC}/${dac.key}/${DAC}`] = send(readFileSync(join(shopFolder(10), DAC)));
    const paths = [cache, `srv*${cache}*${server.url}`];
    assert.equal(find(paths), undefined);
    process.env.FIRSTCHANCE_OFFLINE = '';
    const downloading = new SymbolPlaces({ paths, microsoft: false }, {}, []).downloadDac(dac, {});
    process.env.FIRSTCHANCE_OFFLINE = '1';
    assert.deepEqual([await downloading, server.asked], [undefined, []]);
  });
});
