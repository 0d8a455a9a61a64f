import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import koffi from 'koffi';
import { guid, wrap } from '../../engine-worker/com/call';
import { onlyWithClang, sourceOf } from '../support/fixtures';
import { temporary } from '../support/product';

// Windows on x64 passes any 16-byte structure by pointer, so the real engine cannot show a mistake here. Linux is like Windows on ARM64:
// a plain structure goes in two registers, and one with a copy constructor goes by pointer.
onlyWithClang('a Location in a COM call', () => {
  const clang = (...args) => execFileSync('clang++-19', [sourceOf('com-object'), '-fno-rtti', ...args], { encoding: 'utf8' });
  const location = { hostDefined: 3n, offset: 0x7ff6_1234_5678n };
  let library;
  let memory;
  before(() => {
    const path = join(temporary(), 'com-object.so');
    clang('-shared', '-fPIC', '-nostdlib', '-fuse-ld=lld', '-o', path);
    library = koffi.load(path);
    memory = wrap('IDebugHostMemory2', library.func('void *object()')());
  });

  it('is one pointer for a compiler that targets Windows on ARM64', () => {
    const code = clang('--target=aarch64-pc-windows-msvc', '-S', '-emit-llvm', '-o', '-');
    const [, parameters] = /^define .*\?ReadBytes@.*"\((.*)\).*\{$/m.exec(code);
    const types = parameters.split(', ').map((parameter) => parameter.split(' ')[0]);
    assert.deepEqual(types, ['ptr', 'ptr', 'ptr', 'ptr', 'i64', 'ptr']);
  });

  it('arrives whole, and so do the arguments after it', () => {
    const received = new BigUint64Array(2);
    assert.equal(memory.ReadBytes(null, location, Buffer.from(received.buffer), 16n), 16n);
    assert.deepEqual([...received], [location.hostDefined, location.offset]);
  });

  it('comes back as an output, and is copied afresh for each call', () => {
    const expected = { hostDefined: 0n, offset: location.offset + 3n };
    assert.deepEqual(memory.LinearizeLocation(null, location), expected);
    assert.deepEqual(memory.LinearizeLocation(null, location), expected);
  });
});

describe('a GUID', () => {
  it('has its first three fields in little-endian order', () => {
    assert.equal(guid('{01020304-0506-0708-090a-0b0c0d0e0f10}').toString('hex'), '0403020106050807090a0b0c0d0e0f10');
  });
});
