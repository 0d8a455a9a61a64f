import type { PhysicalFrame, TargetReader } from '../target-reader';
import type { Context } from './context';
import { Layer, layerOf } from './guesses';
import { Recovery } from './recover';
import { isGeneratedCode } from './return-address';
import type { StackSurvey } from './scan/survey';

// Choices. A step needs only the top of a stack, and an overflow all of it, so the engine is asked for more each time.
const FIRST_BATCH = 16;
const BATCH_GROWTH = 4;
const LARGEST_BATCH = 2048;
/** A choice: a caller this far below its callee is on another stack, as a fiber's or an interrupt's is. */
const OTHER_STACK = 0x10000n;
/** A choice: less than a trap frame or a CONTEXT, one of which a dispatcher's frame holds. */
const SMALLEST_DISPATCHER_FRAME = 0x100n;

/** The engine's unwinder, and the frames that it has found but that have not been asked for yet. */
class Unwinder {
  /** Outermost first. */
  private ahead: PhysicalFrame[] = [];
  private batch = FIRST_BATCH;

  constructor(private readonly reader: TargetReader) {}

  callerOf(frame: PhysicalFrame): PhysicalFrame | undefined {
    if (this.ahead.length === 0) {
      const [same, ...callers] = this.reader.unwind(frame.context, this.batch);
      frame.record ??= same?.record;
      this.ahead = callers.reverse();
      this.batch = Math.min(LARGEST_BATCH, this.batch * BATCH_GROWTH);
    }
    return this.ahead.pop();
  }

  /** It has gone wrong, so what it found beyond is of no use. */
  restart(): void {
    this.ahead = [];
    this.batch = FIRST_BATCH;
  }
}

/** The engine's caller, if it can be believed. */
function believed(reader: TargetReader, recovery: Recovery, callee: Context, caller: PhysicalFrame): PhysicalFrame | undefined {
  const { ip, sp } = caller.context;
  const advances = sp > callee.sp || (sp === callee.sp && ip !== callee.ip) || sp < callee.sp - OTHER_STACK;
  if (!advances) return undefined;
  if (recovery.examine(ip)) return caller;
  // Below an exception dispatcher or a trap lies an interrupted instruction, which no call precedes.
  if (reader.arch !== 'x86' && reader.moduleAt(callee.ip)?.system && sp - callee.sp > SMALLEST_DISPATCHER_FRAME)
    return { ...caller, trust: 'context' };
  if (!reader.moduleAt(ip)) return isGeneratedCode(reader, ip) ? caller : undefined;
  // A thread's first function returns to an address that was planted, and hand-written code does likewise.
  return reader.isExecutable(ip) ? caller : undefined;
}

function isInCode(reader: TargetReader, ip: bigint): boolean {
  const module = reader.moduleAt(ip);
  return reader.isExecutable(ip) ?? (module !== undefined && !module.unloaded);
}

/**
 * A thread's true frames, innermost first, found as they are asked for. The engine unwinds wherever it has the data;
 * elsewhere one frame is recovered, and the engine is tried again from there.
 */
export function* walkStack(
  reader: TargetReader,
  start: PhysicalFrame,
  findStackEnd: () => bigint | undefined,
  survey: (stackEnd: bigint | undefined) => StackSurvey,
): Generator<PhysicalFrame, void> {
  // A breakpoint's condition needs this frame alone, and so pays for nothing below.
  yield start;
  const stackEnd = findStackEnd();
  const recovery = new Recovery(reader, stackEnd, () => survey(stackEnd));
  const unwinder = new Unwinder(reader);

  let isBelowGuess = false;
  /** Leftovers unwind to nothing too. Only ntdll, where threads start, is then believed to be the end. */
  const mayBeLeftover = ({ ip }: Context): boolean => isBelowGuess && layerOf(reader.moduleAt(ip)) !== Layer.ntdll;

  function callerOf(frame: PhysicalFrame, callee: PhysicalFrame | undefined): PhysicalFrame | undefined {
    const { context } = frame;
    const interrupted = frame.trust === 'context';
    let caller: PhysicalFrame | undefined;
    if (interrupted && !isInCode(reader, context.ip)) {
      caller = recovery.callerOfBadCall(context);
    } else if (!reader.generatedFunctionAt(context.ip) && reader.canUnwind(context.ip)) {
      const unwound = unwinder.callerOf(frame);
      // Unwind data is exact at a call, so this is the true end of the stack. x86 has only the PDB's hints.
      if (!unwound && !interrupted && reader.arch !== 'x86' && !mayBeLeftover(context)) return undefined;
      caller = unwound && believed(reader, recovery, context, unwound);
    }
    if (caller) return caller;
    unwinder.restart();
    return recovery.caller(frame, callee);
  }

  let callee: PhysicalFrame | undefined;
  let frame: PhysicalFrame | undefined = start;
  while (frame) {
    isBelowGuess ||= frame.trust === 'scan';
    [callee, frame] = [frame, callerOf(frame, callee)];
    if (frame) yield frame;
  }
}
