// The engine's own unwinder.
import { Context, CONTEXTS } from '../../analysis/stack/context';
import type { PhysicalFrame } from '../../analysis/target-reader';
import { layout, u32, u64, u8 } from '../../common/layout';
import { attempt } from '../com/call';
import type { TargetWithSymbols } from './with-symbols';

export const DEBUG_STACK_FRAME_EX = layout(136, {
  InstructionOffset: u64(0),
  ReturnOffset: u64(8),
  FrameOffset: u64(16),
  StackOffset: u64(24),
  FrameNumber: u32(124),
  InlineFrameContext: u32(128),
  /** The second byte of InlineFrameContext. */
  FrameType: u8(129),
});
const INLINE_FRAME_CONTEXT_IGNORE = 0xffffffff;
const STACK_FRAME_TYPE_INLINE = 2;

export function isInlineRecord(record: Buffer): boolean {
  const { InlineFrameContext, FrameType } = DEBUG_STACK_FRAME_EX;
  return InlineFrameContext.read(record) !== INLINE_FRAME_CONTEXT_IGNORE && (FrameType.read(record) & STACK_FRAME_TYPE_INLINE) !== 0;
}

/** The engine's own walk, inline frames included. */
export function engineWalk(target: TargetWithSymbols, start: Context, count: number): (PhysicalFrame & { record: Buffer })[] {
  const { size } = CONTEXTS[start.arch];
  const records = Buffer.alloc(count * DEBUG_STACK_FRAME_EX.size);
  const contexts = Buffer.alloc(count * size);
  const { control } = target.engine;
  const length = attempt(() => control.GetContextStackTraceEx(start.bytes, size, records, count, contexts, contexts.length, size)) ?? 0;
  return Array.from({ length }, (_, index) => {
    const record = records.subarray(index * DEBUG_STACK_FRAME_EX.size, (index + 1) * DEBUG_STACK_FRAME_EX.size);
    const context = new Context(start.arch, contexts.subarray(index * size, (index + 1) * size));
    const ip = target.memory.fromEngine(DEBUG_STACK_FRAME_EX.InstructionOffset.read(record));
    return { record, trust: 'unwind', context: context.ip === ip ? context : context.with({ ip }) };
  });
}
