import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { requireWithCache } from '../../engine-worker/code-cache';
import { temporary } from '../support/product';

describe("the worker's stored bytecode", () => {
  let script, folder;
  const build = (answer) => writeFileSync(script, `module.exports = () => ${answer};`);
  const stored = () => readdirSync(folder).map((name) => join(folder, name));

  function run() {
    const { exports, save } = requireWithCache(script, folder);
    const answer = exports();
    save();
    return answer;
  }

  beforeEach(() => {
    script = join(temporary(), 'bundle.js');
    folder = join(temporary(), 'code');
    build(100);
  });

  it('is written once, and then used', () => {
    assert.equal(run(), 100);
    const [file] = stored();
    utimesSync(file, 0, 0);
    assert.equal(run(), 100);
    assert.equal(statSync(file).mtimeMs, 0);
  });

  it('is not taken for that of another build of the same length, and old builds do not pile up', () => {
    for (let answer = 100; answer < 200; answer++) {
      build(answer);
      assert.equal(run(), answer);
    }
    assert.ok(stored().length <= 16);
  });

  const damages = {
    'a flipped bit': (bytes) => bytes.map((byte, index) => (index === bytes.length - 40 ? byte ^ 1 : byte)),
    'its end missing': (bytes) => bytes.subarray(0, -8),
    'nothing in it': () => Buffer.alloc(0),
  };
  for (const [name, damage] of Object.entries(damages)) {
    it(`is replaced when it has ${name}`, () => {
      run();
      const [file] = stored();
      const damaged = damage(readFileSync(file));
      writeFileSync(file, damaged);
      assert.equal(run(), 100);
      assert.notDeepEqual(readFileSync(file), damaged);
    });
  }

  it('is done without where it cannot be written', () => {
    writeFileSync(folder, 'a file, where the folder should be');
    assert.deepEqual([run(), run()], [100, 100]);
  });
});
