import assert from 'node:assert/strict';
import { array, chars, i16, layout, pointer32, u32, u64, wideChars } from '../../common/layout';

describe('a binary layout', () => {
  const POINT = layout(4, { x: i16(0), y: i16(2) });
  const SHAPE = layout(36, {
    Magic: chars(0, 4),
    Address: pointer32(4),
    Large: u64(8),
    Corners: array(16, 2, POINT.at),
    Name: wideChars(24, 4),
    Flags: u32(32),
  });
  const bytes = Buffer.from('4d5a0000' + 'feffffff' + '0100000000000080' + 'ffff020003000400' + '6100620000000000' + '00000080', 'hex');
  const values = {
    Magic: 'MZ',
    Address: 0xfffffffen,
    Large: 0x8000000000000001n,
    Corners: [
      { x: -1, y: 2 },
      { x: 3, y: 4 },
    ],
    Name: 'ab',
    Flags: 0x80000000,
  };

  it('decodes and encodes every kind of field', () => {
    assert.deepEqual(SHAPE.decode(bytes), values);
    assert.deepEqual(SHAPE.encode(values), bytes);
  });

  it('reads an array no further than the bytes go, whatever its count says', () => {
    assert.deepEqual(POINT.decodeAll(bytes.subarray(0, 26), 0xffffffff, 16), values.Corners);
    assert.deepEqual(POINT.decodeAll(bytes, 1, 100), []);
  });

  it('throws a RangeError for a field that is cut off', () => {
    assert.throws(() => SHAPE.Name.read(bytes.subarray(0, 30)), RangeError);
    assert.throws(() => SHAPE.Flags.read(bytes, 1), RangeError);
  });

  it('refuses a field that lies outside its structure', () => {
    assert.throws(() => layout(4, { Wide: u64(0) }), /Wide/);
  });
});
