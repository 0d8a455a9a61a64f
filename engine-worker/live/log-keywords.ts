// The keywords of a log message, as Visual Studio's tracepoints have them.
import { friendlyName } from '../../analysis/expression/type-names';
import { hex } from '../../common/hex';
import { baseName } from '../../common/text';
import { frameLabel } from '../../reports/labels';
import type { ReportFrame } from '../../reports/schema';
import type { Target } from '../target/target';

/** Judged: each hit walks this many, and a deeper stack is mostly recursion. */
const MOST_FRAMES = 50;

/** One hit of a logpoint. */
export interface Hit {
  target: Target;
  /** The frame that the breakpoint means, which inlined calls or a library's may lie above. */
  frame: number;
  count: number;
}

/** From the breakpoint's frame outwards. A hit waits for no download of symbols. */
function framesOf({ target: { stacks }, frame }: Hit, count: number): ReportFrame[] {
  const frames = stacks.walked(frame + count).slice(frame);
  return frames.map((each) => stacks.describe(each));
}

const nameOf = (frame: ReportFrame | undefined): string => (frame ? friendlyName(frame.function ?? frameLabel(frame)) : '<unknown>');
const lineOf = (frame: ReportFrame | undefined): string | undefined => frame?.file && `${baseName(frame.file)}:${frame.line}`;

function callStack(hit: Hit): string {
  const frames = framesOf(hit, MOST_FRAMES + 1);
  const lines = frames.slice(0, MOST_FRAMES).map((frame) => (frame.file ? `${nameOf(frame)} (${lineOf(frame)})` : frameLabel(frame)));
  if (frames.length > MOST_FRAMES) lines.push('…');
  return lines.map((line) => `\n\t${line}`).join('');
}

export const LOG_KEYWORDS: Record<string, (hit: Hit) => string> = {
  $ADDRESS: ({ target }) => hex(target.threads.context().ip),
  $CALLER: (hit) => nameOf(framesOf(hit, 2)[1]),
  $CALLSTACK: callStack,
  $FILEPOS: (hit) => lineOf(framesOf(hit, 1)[0]) ?? '<unknown>',
  $FUNCTION: (hit) => nameOf(framesOf(hit, 1)[0]),
  $HITCOUNT: ({ count }) => String(count),
  $PID: ({ target }) => String(target.threads.current.process.id),
  $PNAME: ({ target }) => target.modules.main?.name ?? '<unknown>',
  $TID: ({ target }) => String(target.threads.current.id),
};
