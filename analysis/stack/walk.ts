import type { Context } from './context';
import { Recovery } from './recover';
import { isGeneratedCode } from './return-address';
import type { PhysicalFrame, TargetReader } from '../target-reader';

const [FIRST_BATCH, LARGEST_BATCH] = [16, 2048];

/**
 * A thread's true frames, innermost first, found as they are asked for. The engine unwinds wherever it has the data;
 * elsewhere one frame is recovered, and the engine is tried again from there.
 */
export function* walkStack(reader: TargetReader, start: Context, stackEnd?: bigint): Generator<PhysicalFrame, void> {
  const recovery = new Recovery(reader, stackEnd);
  let frame: PhysicalFrame | undefined = { context: start, trust: 'context' };
  let ahead: PhysicalFrame[] = [];
  let batch = FIRST_BATCH;

  /** `null` is the true end of the stack. */
  const byEngine = (current: PhysicalFrame): PhysicalFrame | null | undefined => {
    const { ip, sp } = current.context;
    const exact = reader.canUnwind(ip);
    if (!exact) return undefined;
    if (ahead.length === 0) {
      ahead = reader.unwind(current.context, batch).reverse();
      current.record ??= ahead.at(-1)?.record;
      ahead.pop();
      batch = Math.min(LARGEST_BATCH, batch * 4);
    }
    const next = ahead.pop();
    if (!next) return reader.arch === 'x86' || current.trust === 'context' ? undefined : null;
    const advances = next.context.sp > sp || (next.context.sp === sp && next.context.ip !== ip) || next.context.sp < sp - 0x10000n;
    // Below an exception dispatcher or a trap lies an interrupted instruction, which no call precedes.
    const interrupted = reader.arch !== 'x86' && reader.moduleAt(ip)?.system && next.context.sp - sp > 0x100n;
    if (advances && recovery.examine(next.context.ip)) return next;
    if (advances && interrupted) return { ...next, trust: 'context' };
    if (advances && !reader.moduleAt(next.context.ip)) return isGeneratedCode(reader, next.context.ip) ? next : undefined;
    // A thread's first function returns to an address that was planted, and hand-written code does likewise.
    return advances && reader.isExecutable(next.context.ip) ? next : undefined;
  };

  while (frame) {
    yield frame;
    const context: Context = frame.context;
    const interrupted: boolean = frame.trust === 'context';
    const module = reader.moduleAt(context.ip);
    const lost: boolean = interrupted && !(reader.isExecutable(context.ip) ?? (module && !module.unloaded));
    let next: PhysicalFrame | null | undefined = lost ? recovery.justCalled(context) : byEngine(frame);
    if (next === undefined) {
      [ahead, batch] = [[], FIRST_BATCH];
      next = recovery.caller(context, interrupted);
    }
    frame = next ?? undefined;
  }
}
