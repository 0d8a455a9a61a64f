import { CONTEXTS, pointerIn } from '../stack/context';
import type { ProcessCopy, Region } from './moment';
import { MemoryCopy, PAGE_SIZE } from './pages';

const MEM_IMAGE = 0x1000000;
/** Of each stack, the pointers in this much are followed: the frames that matter are the top ones. */
const FOLLOWED_STACK = 64 << 10;

/** What a small dump holds: the stacks, what they and the registers point at, and the modules. The rest of the heap stays private. */
export function smallCopy(copy: ProcessCopy): ProcessCopy {
  const { pointerSize } = CONTEXTS[copy.arch];
  const memory = new MemoryCopy();
  const keep = (address: number, size: number): void => {
    const intoPage = address % PAGE_SIZE;
    memory.addUnchanged(address - intoPage, size + intoPage, copy.memory);
  };
  const keepPointedAt = (bytes: Buffer): void => {
    for (let offset = 0; offset + pointerSize <= bytes.length; offset += pointerSize) {
      const address = Number(pointerIn(bytes, offset, pointerSize));
      if (Number.isSafeInteger(address) && copy.memory.has(address)) keep(address, 1);
    }
  };
  const regionAt = (address: number): Region | undefined => copy.regions.find(({ base, size }) => address >= base && address < base + size);

  for (const { base, size, type } of copy.regions) if (type === MEM_IMAGE) keep(base, size);
  for (const thread of copy.threads) {
    const sp = Number(thread.sp);
    const stack = regionAt(sp);
    const used = stack ? stack.base + stack.size - sp : 0;
    keep(Number(thread.teb), 2 * PAGE_SIZE);
    keep(sp, used);
    keepPointedAt(thread.context);
    keepPointedAt(copy.memory.read(sp, Math.min(used, FOLLOWED_STACK)) ?? Buffer.alloc(0));
  }
  return { ...copy, memory };
}
