// Writes a small kernel dump, as Windows leaves in its Minidump folder. Tests say what is in it; the real engine reads it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LAYOUTS } from '../../analysis/stack/context';
import { temporary } from '../support/product';

const MACHINE = { x86: 0x14c, x64: 0x8664, arm64: 0xaa64 };
const SHAPES = {
  4: {
    size: 0x1000,
    machine: 0x20,
    code: 0x28,
    data: 0x60,
    context: 0x320,
    exception: 0x7d0,
    type: 0xf88,
    parts: 0xf8c,
    rest: 0x58,
    driver: [0x4c, 0x1c, 0x24, 0x48],
  },
  8: {
    size: 0x2000,
    machine: 0x30,
    code: 0x38,
    data: 0x80,
    context: 0x348,
    exception: 0xf00,
    type: 0xf98,
    parts: 0x1038,
    rest: 0x70,
    driver: [0x90, 0x38, 0x48, 0x88],
  },
};
const STACK_SIZE = 0x2000;

/** Bytes from `{ offset: value }`: a number takes four, a bigint is a pointer, and a buffer is copied. */
export function struct(arch, size, fields) {
  const bytes = Buffer.alloc(size);
  for (const [offset, value] of Object.entries(fields)) {
    if (Buffer.isBuffer(value)) value.copy(bytes, Number(offset));
    else if (typeof value === 'bigint' && arch !== 'x86') bytes.writeBigUInt64LE(value, Number(offset));
    else bytes.writeUInt32LE(Number(value), Number(offset));
  }
  return bytes;
}

export function context(arch, { ip, sp, fp = 0n, ...general }) {
  const layout = LAYOUTS[arch];
  const segments = { x86: { 0xbc: 8, 0xc8: 0x10 }, x64: { 0x38: 0x10, 0x40: 0x180000 } }[arch];
  const others = Object.fromEntries(Object.entries(general).map(([name, value]) => [layout.general[name], value]));
  return struct(arch, layout.size, {
    [layout.flags[0]]: layout.flags[1] | 7,
    ...segments,
    ...others,
    [layout.ip]: ip,
    [layout.sp]: sp,
    [layout.fp]: fp,
  });
}

/**
 * `stack` is a struct's fields, from the stack pointer on. `memory` is a list of `[address, bytes]`.
 * The first of `modules` is the kernel.
 */
export function smallDump(
  arch,
  { code, parameters, registers, stack = {}, memory = [], modules, processorCount = 1 },
  folder = temporary(),
) {
  const { pointerSize } = LAYOUTS[arch];
  const shape = SHAPES[pointerSize];
  // Some fields have 64 bits on every machine, and the sign is extended.
  const wide = (address) => struct('x64', 8, { 0: BigInt.asUintN(64, BigInt.asIntN(pointerSize * 8, address)) });
  const kernel = modules[0].base;
  const [data, list, processors, prcb] = [0x100n, 0x500n, 0x600n, 0x700n].map((offset) => kernel - 0x100000n + offset);
  const parts = [];
  let end = shape.size + 0x100;
  const add = (bytes) => {
    parts.push([end, bytes]);
    end += Math.ceil(bytes.length / 8) * 8;
    return parts.at(-1)[0];
  };

  const [empty, stackAt] = [add(Buffer.alloc(0x1000)), add(struct(arch, STACK_SIZE, stack))];
  // The engine takes the registers from the processor's control block, at the offsets that the kernel's debugger data gives.
  const processor = struct(arch, 0x1000, { 0x80: prcb + 0x400n, 0x100: 0x80050031, 0x400: context(arch, registers) });
  const layout = { 0x2a8: 0x400, 0x2b0: processor.length, 0x2bc: 0x400, 0x2c0: 0x400, 0x2f2: 0x100, 0x338: 0x80 };
  const [processorAt, dataAt] = [
    add(processor),
    add(
      struct(arch, 0x368, {
        0x10: 0x4742444b,
        0x14: 0x368,
        0x18: wide(kernel),
        0x48: wide(list),
        0x138: 0x1000,
        0x218: wide(processors),
        ...layout,
      }),
    ),
  ];
  const names = modules.map(({ path }) => add(struct(arch, 6 + 2 * path.length, { 0: path.length, 4: Buffer.from(path, 'utf16le') })));
  const namesEnd = end;
  const [entrySize, baseAt, sizeAt, timeAt] = shape.driver;
  const drivers = add(
    Buffer.concat(
      modules.map(({ base, size = 0x40000, time = 1 }, index) =>
        struct(arch, entrySize, { 0: names[index], [baseAt]: base, [sizeAt]: size, [timeAt]: time }),
      ),
    ),
  );
  const blocks = [[prcb, processor], ...memory].map(([address, bytes]) =>
    struct(arch, 16, { 0: wide(address), 8: add(bytes), 12: bytes.length }),
  );
  const blocksAt = add(Buffer.concat(blocks));
  const valid = add(Buffer.from('TRGD'));
  end -= 4;

  const header = {
    0: Buffer.alloc(shape.size, 'PAGE'),
    4: Buffer.from(pointerSize === 8 ? 'DU64' : 'DUMP'),
    8: 15,
    12: 19041,
    [0x10 + 2 * pointerSize]: list,
    [shape.machine]: MACHINE[arch],
    [shape.machine + 4]: processorCount,
    [shape.code]: code,
    ...Object.fromEntries(parameters.map((value, index) => [shape.code + pointerSize * (index + 1), value])),
    [shape.data]: data,
    [shape.context]: context(arch, registers),
    [shape.type]: 4,
    // Which parts the dump has.
    [shape.parts]: 0xdff,
  };
  const offsets = [
    0,
    end,
    valid,
    shape.context,
    shape.exception,
    empty,
    empty,
    processorAt,
    empty,
    empty,
    stackAt,
    STACK_SIZE,
    drivers,
    modules.length,
    names[0],
    namesEnd - names[0],
    0,
    0x41,
  ];
  const directory = struct(arch, 0x100, {
    ...Object.fromEntries(offsets.map((value, index) => [4 * index, value])),
    0x48: registers.sp,
    ...Object.fromEntries([dataAt, 0x368, blocksAt, blocks.length].map((value, index) => [shape.rest + 4 * index, value])),
  });
  const path = join(folder, `bugcheck-${code.toString(16)}.dmp`);
  writeFileSync(path, struct(arch, end, { ...header, [shape.size]: directory, ...Object.fromEntries(parts) }));
  return path;
}
