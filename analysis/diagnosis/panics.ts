// A Rust panic, whether it unwinds or aborts.
import { baseName } from '../../common/text';
import type { Blame } from '../../reports/schema';
import { isPanicFunction, isRustLibrary } from '../rust/names';
import { blameOn, findBlame } from './blame';
import { bucketKey, wordingOf } from './bucket';
import { conclude } from './crash';
import type { FactFrame, Facts, Panic } from './facts';
import { isProgram } from './ownership';
import type { Finding, Verdict } from './rule';

/** Judged: enough to tell the standard library's panics apart. Later words are often data. */
const WORDS_IN_BUCKET = 4;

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
  // With no symbols, the panic's own words are all that tells it from another.
  const wording = panic.message ? wordingOf(panic.message, WORDS_IN_BUCKET) : panic.line;
  return { ...finding, bucket: bucketKey(['panic', baseName(panic.file)], [blame?.module?.toLowerCase(), wording]) };
}
