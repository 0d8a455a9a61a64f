// A Rust panic, whether it unwinds or aborts.
import { baseName } from '../../common/text';
import type { Blame } from '../../reports/schema';
import { isPanicFunction, isRustLibrary } from '../rust/names';
import { blameOn, findBlame } from './blame';
import { bucketKey } from './bucket';
import { conclude } from './crash';
import type { FactFrame, Facts, Panic } from './facts';
import { isProgram } from './ownership';
import type { Finding, Verdict } from './rule';

/** A panic names its own place, which is right where the stack is not: the optimiser merges the calls of several panics into one. */
function blameForPanic(frames: FactFrame[], { file, line }: Panic): Blame | undefined {
  // A panic hook of the program's own runs above the runtime's frames.
  const from = Math.max(
    0,
    frames.findIndex((frame) => isPanicFunction(frame.function)),
  );
  const blame = findBlame(frames, from, isProgram);
  if (!file || isRustLibrary('', file)) return blame;
  const isInFile = (frame: { file?: string }): boolean => baseName(frame.file ?? '') === baseName(file);
  const named = frames.findIndex((frame, index) => index >= from && frame.line === line && isInFile(frame));
  if (named >= 0) return blameOn(frames, named, 'The panic names this line.');
  if (blame?.file && !isInFile(blame)) return blame;
  if (blame?.function) return { ...blame, file: blame.file ?? file, line, reason: 'The panic names this line.' };
  // With no symbols, the runtime's frames cannot be told from the program's.
  return { module: blame?.module, file, line, reason: 'The panic names this line.' };
}

export function panicFinding(facts: Facts, verdict: Verdict): Finding {
  const panic = facts.exception!.panic!;
  const blame = blameForPanic(facts.frames, panic);
  const finding = conclude(facts, verdict, blame);
  if (blame?.frame !== undefined || !panic.file) return finding;
  return { ...finding, bucket: bucketKey(['panic', `${baseName(panic.file)}:${panic.line}`], [blame?.module?.toLowerCase(), panic.file]) };
}
