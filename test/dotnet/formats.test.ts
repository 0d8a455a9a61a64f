import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { inflatePdb } from '../../analysis/dotnet/assembly';
import { walkHeap } from '../../analysis/dotnet/heap';
import { methodName, typeName, variantOf } from '../../analysis/dotnet/names';
import { PortablePdb } from '../../analysis/dotnet/portable-pdb';
import { jumpsToThrow } from '../../analysis/dotnet/throw-blocks';
import { PRINTED_STRUCTURES } from '../../analysis/dotnet/values';
import { onlyWithDotnet, shopFolder, shopLine } from '../support/dotnet';
import { seeded } from '../support/random';

describe(".NET's names", () => {
  const METHODS = {
    'Shop.Orders+<ShipAsync>d__3.MoveNext()': 'Shop.Orders.ShipAsync',
    'Shop.Orders+<>c__DisplayClass2_0.<Load>b__0(Int32)': 'Shop.Orders.Load.lambda',
    'Shop.Orders+<>c+<<Load>b__2_0>d.MoveNext()': 'Shop.Orders.Load.lambda',
    'Shop.Orders.<Load>g__Check|2_0(System.String)': 'Shop.Orders.Load.Check',
    'Program+<<Main>$>d__0.MoveNext()': 'Program.Main',
    'Program+<>c.<<Main>$>b__0_0()': 'Program.Main.lambda',
    'Shop.Cache`1+Entry[[System.__Canon, System.Private.CoreLib]].Get[[System.Int32, mscorlib]](Int32[])': 'Shop.Cache.Entry.Get',
  };
  for (const [runtime, source] of Object.entries(METHODS))
    it(`give ${source} for ${runtime}`, () => assert.equal(methodName(runtime), source));

  it("tell overloads apart, and a method's lambdas, but not by the method's own number", () => {
    const names = ['A.Put(System.String)', 'A.Put(Int32[])', 'A+<>c.<Load>b__2_0()', 'A+<>c.<Load>b__2_1()', 'A+<>c.<Load>b__7_1()'];
    assert.deepEqual(names.map(variantOf), ['(System.String)', '(Int32[])', '0()', '1()', '1()']);
  });

  it('keep the arguments of generic types', () =>
    assert.equal(typeName('A.Map`2[[System.String, mscorlib],[A.List`1[[B.C[], B]], A]][,]'), 'A.Map<System.String, A.List<B.C[]>>[,]'));
});

describe('a throw at the end of a method', () => {
  const jumpsIn = (code) => jumpsToThrow(Buffer.from(code.replaceAll(' ', ''), 'hex'));

  it('is traced to the checks that jump to it', () => {
    // jae near; jae short; je to the ret; ret; call; int3
    assert.deepEqual(jumpsIn('0f8305000000 7303 7400 c3 e800000000 cc'), [1, 6]);
    assert.deepEqual(jumpsIn('7301 c3 ff1500000000 cc'), [0]);
  });

  it('is not a call that returns', () => assert.deepEqual(jumpsIn('7301 c3 e800000000 90'), []));
});

describe(".NET's structures", () => {
  const PRINTED = [
    ['Decimal', '00000300 00000000 0500000000000000', '0.005'],
    ['Decimal', '00000000 ffffffff ffffffffffffffff', '79228162514264337593543950335'],
    ['Decimal', '0000ff00 00000000 0500000000000000', undefined],
    ['DateTime', '0000000000000000', '0001-01-01T00:00:00'],
    ['DateTime', 'ff3f37f47528ca2b', '9999-12-31T23:59:59.9999999'],
    ['DateTime', 'ffffffffffffffff', undefined],
    ['TimeSpan', '0000000000000080', '-10675199.02:48:05.4775808'],
  ];
  for (const [type, bytes, text] of PRINTED) {
    it(`give ${text} for the ${type} ${bytes}`, () =>
      assert.equal(PRINTED_STRUCTURES.get(`System.${type}`).format(Buffer.from(bytes.replaceAll(' ', ''), 'hex')), text));
  }
});

describe('a walk of the managed heap', () => {
  const OBJECT = { baseSize: 24, componentSize: 0, containsPointers: false, isFree: false };
  function heapOf(count, onProgress = () => undefined) {
    const bytes = Buffer.alloc(24 * count);
    for (let at = 0; at < bytes.length; at += 24) bytes.writeUInt32LE(0x1000, at);
    const read = (address, size) => bytes.subarray(address, address + size);
    const shapeOf = (methodTable) => (methodTable === 0x1000 ? OBJECT : undefined);
    return { bytes, segments: [{ start: 0, end: bytes.length }], allocationContexts: new Map(), read, shapeOf, onProgress };
  }

  it('passes over the rest of a damaged segment, and says how much', () => {
    const heap = heapOf(10);
    heap.bytes.fill(0xdd, 24 * 4, 24 * 5);
    let count = 0;
    assert.deepEqual([walkHeap(heap, () => count++), count], [24 * 6, 4]);
  });

  it('can be cancelled half way', () => {
    const heap = heapOf(100_000, (done, total) => assert.ok(done < total / 2, 'cancelled'));
    let count = 0;
    assert.throws(() => walkHeap(heap, () => count++), /cancelled/);
    assert.ok(count > 50_000 && count < 70_000);
  });
});

onlyWithDotnet('a portable PDB', () => {
  const pdbBytes = () => readFileSync(join(shopFolder(10), 'Shop.pdb'));
  const TOKENS = Array.from({ length: 40 }, (_, row) => 0x06000001 + row);

  it('gives lines, with the checksum of their file', () => {
    const pdb = PortablePdb.parse(pdbBytes());
    const found = TOKENS.map((token) => pdb.lineAt(token, 1)).find((place) => place?.line === shopLine('parse'));
    assert.match(found.file, /Shop\.cs$/);
    assert.match(found.checksum.value, /^[\da-f]{64}$/);
  });

  it('that is damaged gives nothing or a line, and never throws', () => {
    const below = seeded(20);
    const original = pdbBytes();
    let answered = 0;
    for (let round = 0; round < 2000; round++) {
      const bytes = Buffer.from(original.subarray(0, round % 10 ? undefined : below(original.length)));
      // The headers and the tables come first.
      for (let count = below(8); count >= 0; count--) bytes[below(round % 2 ? 600 : bytes.length)] = [0, 0xff, below(256)][below(3)];
      const pdb = PortablePdb.parse(bytes);
      for (const place of TOKENS.flatMap((token) => pdb?.lineAt(token, below(64)) ?? [])) {
        assert.ok(place.line > 0 && place.file.length <= 32_767);
        answered++;
      }
    }
    assert.ok(answered > 0);
  });

  it('that is embedded is not inflated past the size that it states', () => {
    const embedded = (size) => Buffer.concat([Buffer.from('MPDB'), Buffer.from(Uint32Array.of(size).buffer), deflateRawSync(pdbBytes())]);
    assert.ok(inflatePdb(embedded(pdbBytes().length)));
    assert.deepEqual([inflatePdb(embedded(100)), inflatePdb(embedded(0xffffffff))], [undefined, undefined]);
  });
});
