// Code finds a `thread_local` through the thread's array of blocks, one for each module, and an offset in its module's block.
import type { Global } from '../debug-info/model';
import type { Activation } from './activation';
import { registerAt, type Use } from './definitions';

/** ThreadLocalStoragePointer, in the TEB. */
const BLOCKS_IN_TEB = { x86: 0x2cn, x64: 0x58n };

function isThreadsBlock({ flow, code, pointerSize }: Activation, pointer: Use): boolean {
  const { location, at } = flow.source(pointer);
  if (location.kind !== 'memory' || !location.operand.base || location.operand.displacement !== 0n) return false;
  const loaded = flow.madeBy(registerAt(at, location.operand.base, pointerSize))?.by?.operands[1];
  return loaded?.kind === 'other' && loaded.inTeb === BLOCKS_IN_TEB[code.arch];
}

/** The variable at `offset` from `pointer`, if that is the thread's block. Its `address` is its offset there. */
export function threadLocalAt(activation: Activation, pointer: Use, offset: bigint): Global | undefined {
  return isThreadsBlock(activation, pointer) ? activation.reader.threadLocalAt(activation.at.address, offset) : undefined;
}
