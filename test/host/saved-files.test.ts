import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readEnvFile } from '../../adapter/env-file';
import { UNREAL_FILE } from '../../analysis/formats/unreal';
import { withConfig } from '../../cli/mcp-options';
import { readToken } from '../../cli/service';
import { readBaseline } from '../../crashes/baseline';
import { readProfiles } from '../../host/profiles';
import { readCase } from '../../sessions/cases/case';
import { crashContextIn } from '../../sessions/open/crash-context';
import { unrealXml } from '../support/notes';
import { temporary } from '../support/product';

function saved(name, bytes) {
  const path = join(temporary(), name);
  writeFileSync(path, bytes, { mode: 0o600 });
  return path;
}

const WAYS = {
  plainly: (text) => text,
  'with CR LF and a byte order mark': (text) => `\ufeff${text.replace(/\r?\n/g, '\r\n')}`,
  'by PowerShell': (text) => Buffer.from(`\ufeff${text.replace(/\r?\n/g, '\r\n')}\r\n`, 'utf16le'),
  'as big-endian UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};

function recordsBeside(path) {
  writeFileSync(join(dirname(path), 'case.json'), '{ "format": 1 }');
  const { records, damaged } = readCase(dirname(path));
  return damaged ? 'damaged' : records[0].call;
}

/** Each file's text, and how to get `größe` out of it. */
const FILES = {
  '.env': ['A=größe\n', async (path) => (await readEnvFile(path)).A],
  'mcp.json': ['{\n"screen": "größe"\n}', async (config) => (await withConfig({ config })).screen[0]],
  'profiles.json': ['{\n"profiles": { "vm": "größe" }\n}', async (path) => (await readProfiles(path)).get('vm')],
  'baseline.json': [
    '{\n"bucket": "größe", "category": "abort", "summary": ""\n}',
    async (path) => (await readBaseline(undefined, path, [], {})).buckets[0].bucket,
  ],
  'case.json': ['{\n"format": 1, "name": "größe"\n}', (path) => readCase(dirname(path)).name],
  'calls-1.jsonl': ['{"time":"1","call":"größe"}\n{"time":"2","call":"k"}\n', recordsBeside],
  [UNREAL_FILE]: [unrealXml({ ErrorMessage: 'größe' }), async (path) => (await crashContextIn([dirname(path)])).context.message],
};

describe('every text file that we read', () => {
  for (const [way, save] of Object.entries(WAYS)) {
    it(`is the same when saved ${way}`, async () => {
      for (const [name, [text, read]] of Object.entries(FILES)) assert.equal(await read(saved(name, save(text))), 'größe', name);
      assert.equal(await readToken(saved('token', save('abc123\n'))), 'abc123');
    });
  }

  it('is refused with the cause in UTF-16 with no mark', async () => {
    await assert.rejects(readToken(saved('token', Buffer.from('abc123', 'utf16le'))), /UTF-16 \(utf16le\) without a byte order mark/);
  });
});

describe('a JSON file that people edit', () => {
  const read = (text) => withConfig({ config: saved('mcp.json', text) });

  it('may have comments and trailing commas', async () => {
    assert.equal((await read('// Ours.\n{ "access": "inspect", /* for now */ }')).access, 'inspect');
  });

  it('is refused with the line and the cause', async () => {
    await assert.rejects(read('{\n"symbols": "C:\\symbols" }'), /line 2: it is not valid JSON: a backslash must be written twice/);
    await assert.rejects(read('{\n"join": true\n"offline": true }'), /line 3: .*a comma is missing/);
    await assert.rejects(read('{ “join”: true }'), /line 1: .*straight double quotation marks/);
    await assert.rejects(read(' \n'), /it is empty/);
    await assert.rejects(read('null'), /it is not an object/);
  });
});
