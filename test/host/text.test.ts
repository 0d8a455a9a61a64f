import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../../host/files/text';
import { excerpt, findSource } from '../../symbols/source';
import { cli, temporary } from '../support/product';

function saved(bytes, name = 'file.cpp') {
  const path = join(temporary(), name);
  writeFileSync(path, bytes);
  return path;
}

/** Two lines, with the bytes at the end of the second. */
const withComment = (hex) => Buffer.concat([Buffer.from('int x;\r\n// '), Buffer.from(hex, 'hex')]);

const SHORT_TEXTS = {
  windows1251: ['c4e0', 'Да'],
  cp866: ['84a0', 'Да'],
  gbk: ['b4edcef3', '错误'],
  shiftjis: ['93fa967b', '日本'],
  windows1252: ['80e9', '€é'],
};

describe('a text file', () => {
  afterEach(() => delete process.env.FIRSTCHANCE_ENCODING);

  for (const [encoding, [hex, text]] of Object.entries(SHORT_TEXTS)) {
    it(`in ${encoding} is refused with its line, and reads once that is named`, async () => {
      const path = saved(withComment(hex));
      await assert.rejects(readText(path), /file\.cpp, line 2: it is not valid in the encoding utf8\. Name its encoding/);
      process.env.FIRSTCHANCE_ENCODING = encoding;
      assert.equal(await readText(path), `int x;\r\n// ${text}`);
    });
  }

  it('is read by its byte order mark, whatever is named', async () => {
    process.env.FIRSTCHANCE_ENCODING = 'windows1251';
    const little = Buffer.from('\ufeffДа 日本', 'utf16le');
    for (const bytes of [Buffer.from('\ufeffДа 日本'), little, Buffer.from(little).swap16()])
      assert.equal(await readText(saved(bytes)), 'Да 日本');
  });

  it('in UTF-16 without a mark must be named', async () => {
    const path = saved(Buffer.from('A=1', 'utf16le'));
    await assert.rejects(readText(path), /as UTF-16 \(utf16le\) without a byte order mark does\. Name its encoding/);
    process.env.FIRSTCHANCE_ENCODING = 'utf16le';
    assert.equal(await readText(path), 'A=1');
  });

  it('in UTF-8 is not garbled because a code page is named for the others', async () => {
    process.env.FIRSTCHANCE_ENCODING = 'windows1251';
    assert.equal(await readText(saved('plain')), 'plain');
    await assert.rejects(readText(saved('one\nДа')), /line 2: it looks like UTF-8, but its encoding is named as windows1251/);
  });

  it('may hold the replacement character itself', async () => {
    process.env.FIRSTCHANCE_ENCODING = 'utf8bom';
    assert.equal(await readText(saved('bad = "\ufffd"')), 'bad = "\ufffd"');
  });

  it('that is source is still shown, with a warning on the lines that may be wrong', async () => {
    const found = await findSource({ file: saved(withComment('c4e0')) }, {});
    assert.deepEqual(excerpt(found, 1, 0), { file: found.path, line: 1, lines: [{ line: 1, text: 'int x;' }] });
    assert.match(excerpt(found, 2, 0).warning, /line 2: it is not valid in the encoding utf8/);
  });

  it('has its encoding named on the command line', async () => {
    const config = saved(Buffer.from('{"\xc4\xe0": 1}', 'latin1'), 'config.json');
    assert.match((await cli(['mcp', '--config', config])).stderr, /line 1: it is not valid .* --encoding windows1251/);
    assert.match((await cli(['mcp', '--config', config, '--encoding', 'windows1251'])).stderr, /Unrecognized key: "Да"/);
    const { status, stderr } = await cli(['mcp', '--encoding', 'klingon']);
    assert.deepEqual([status, stderr.includes('There is no encoding named klingon')], [2, true]);
  });
});
