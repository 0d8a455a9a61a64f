// Unwinding a live stack takes dozens of small reads for each frame, and after most steps the callers are what they were.
// On x64 they follow from the first caller's preserved registers and the stack above it, so those are compared instead.
import { CONTEXT_X64 } from '../../analysis/formats/context';
import { CONTEXTS, type Context } from '../../analysis/stack/context';
import type { PhysicalFrame } from '../../analysis/target-reader';
import type { Threads } from './threads';
import type { TargetWithSymbols } from './with-symbols';

type Unwind = (context: Context, count: number) => PhysicalFrame[];

/** What a call preserves, with xmm6 to xmm15. No other register has a meaning in a caller. */
const PRESERVED = ['rip', 'rsp', 'rbp', 'rbx', 'rsi', 'rdi', 'r12', 'r13', 'r14', 'r15'].map((name) => CONTEXTS.x64.registers[name]!);
const XMM_SIZE = 16;
const FIRST_PRESERVED_XMM = CONTEXT_X64.XmmRegisters.offset + 6 * XMM_SIZE;
// Judged: these cover the page of frames that an editor shows, and bound the memory at a few megabytes.
const MOST_FRAMES = 64;
const LARGEST_STACK = 1n << 17n;
const MOST_WALKS = 16;

function preservedRegisters({ bytes }: Context): Buffer[] {
  const general = PRESERVED.map(({ offset }) => bytes.subarray(offset, offset + 8));
  return [...general, bytes.subarray(FIRST_PRESERVED_XMM, FIRST_PRESERVED_XMM + 10 * XMM_SIZE)];
}

/** Gives what `unwind` does. Only for the thread that the target has stopped at is anything kept. */
export function unwindRemembering(
  target: TargetWithSymbols & { readonly threads: Threads },
  unwind: Unwind,
  context: Context,
  count: number,
): PhysicalFrame[] {
  const { arch, isLive, isKernel, memory, threads } = target;
  const applies = isLive && !isKernel && arch === 'x64' && count > 2 && count <= MOST_FRAMES && threads.current.id === threads.focus;
  const end = applies ? threads.stackEnd(context.sp) : undefined;
  if (end === undefined || end - context.sp > LARGEST_STACK) return unwind(context, count);
  const top = unwind(context, 2).slice(0, 2);
  const caller = top[1]?.context;
  const stack = caller && caller.sp > context.sp && caller.sp < end ? memory.exact(caller.sp, Number(end - caller.sp)) : undefined;
  if (!caller || !stack) return unwind(context, count);

  const walks = target.whileLoaded('callers', () => new Map<string, { inputs: Buffer; frames: PhysicalFrame[] }>());
  const key = `${caller.sp} ${count}`;
  const inputs = Buffer.concat([...preservedRegisters(caller), stack]);
  if (!walks.get(key)?.inputs.equals(inputs)) {
    if (walks.size === MOST_WALKS) walks.clear();
    walks.set(key, { inputs, frames: unwind(context, count).slice(2) });
  }
  return [...top, ...walks.get(key)!.frames.map((frame) => ({ ...frame }))];
}
