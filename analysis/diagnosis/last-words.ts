// The rules for a program that said why it ended.
import { baseName, shorten } from '../../common/text';
import type { Category } from '../../reports/schema';
import { doubtAbout } from './blame';
import { bucketKey, crashBucket, wordingOf } from './bucket';
import { reportedFinding } from './crash';
import { judgeException, thrownVerdict } from './exception-rules';
import type { FactFrame, Facts, LastWords } from './facts';
import { FAILURE_CALLS, findCall } from './failure-calls';
import { isOwn } from './ownership';
import type { Finding, Rule } from './rule';

// Choices. The summary has the gist, and the message enough for a log line with a URL in it.
const LONGEST_GIST = 190;
const LONGEST_NAME = 50;
const LONGEST_MESSAGE = 1000;
const LONGEST_FILE = 260;
/** Judged: a message starts with its fixed words, and goes on to data. */
const WORDS_IN_BUCKET = 4;

/** The DLL in which Chromium asks Crashpad for a dump. */
const CHROMIUM_REPORTER = 'chrome_elf.dll';

const MEMORY_RAN_OUT =
  /\bout of (\w+ )?memory\b|\b(not enough|insufficient) memory\b|\ballocation failed\b|\b(failed|unable) to allocate\b|\bbad_alloc\b/i;

/** How each kind starts the summary, and what it is if its text does not say that memory ran out. */
const KINDS: Record<LastWords['kind'], { category: Category; what: string }> = {
  assert: { category: 'assertion', what: 'An assertion failed' },
  'runtime-check': { category: 'assertion', what: 'A run-time check failed' },
  'fatal-log': { category: 'assertion', what: 'The program logged a failure' },
  'unreal-assert': { category: 'assertion', what: 'Unreal reported a fatal error' },
  'unreal-ensure': { category: 'assertion', what: 'An ensure failed' },
  'unreal-memory': { category: 'out-of-memory', what: 'Unreal ran out of memory' },
  'unreal-hang': { category: 'hang', what: 'Unreal found a thread stuck' },
  'unreal-gpu': { category: 'exception', what: 'Unreal reported that the GPU crashed' },
};

/** With no symbols the frames have no lines, so the place that the words name is given too. */
function whatHappened({ kind, text, file, line }: LastWords, frames: FactFrame[]): string {
  const gist = shorten(text.replace(/\s+/g, ' '), LONGEST_GIST).replaceAll('`', "'");
  const place =
    file && line && !frames.some((frame) => isOwn(frame) && frame.file) ? ` at ${shorten(baseName(file), LONGEST_NAME)}:${line}` : '';
  return kind === 'assert' ? `Assertion \`${gist}\` failed${place}` : `${KINDS[kind].what}${place} ("${gist}")`;
}

function frameAtLine(frames: FactFrame[], { file, line }: LastWords): number {
  const name = file && baseName(file).toLowerCase();
  return frames.findIndex((frame) => frame.file && frame.line === line && baseName(frame.file).toLowerCase() === name);
}

/** The frame at the line that the words name, else the one that their writer points at. */
function culpritIn(frames: FactFrame[], words: LastWords): number | undefined {
  const candidates = [
    frameAtLine(frames, words),
    frames.findIndex(({ address }) => address === words.culprit),
    frames[0]?.module?.toLowerCase() === CHROMIUM_REPORTER ? frames.findIndex(({ module }) => module !== frames[0]!.module) : -1,
  ];
  const index = candidates.find((candidate) => candidate >= 0);
  return index !== undefined && frames.slice(index).some(isOwn) ? index : undefined;
}

/** The condition that failed, where the words name one. Its operands' values and the program's own remarks follow it. */
function conditionIn({ kind, text }: LastWords): string | undefined {
  if (kind === 'assert') return text;
  const condition = /\b(?:check|assertion|condition) failed: (.+?)(?: [([]|$)/im.exec(text)?.[1];
  return condition && wordingOf(condition, WORDS_IN_BUCKET);
}

/** With no symbols, every check of a program may end in one helper. Their files and their words tell them apart. */
function bucketOf(facts: Facts, { category, blame, bucket }: Finding, words: LastWords): string {
  const condition = conditionIn(words);
  if (blame?.line !== undefined) return condition ? crashBucket(category, facts, blame.frame, [condition]) : bucket;
  const wording = condition ?? wordingOf(words.text, WORDS_IN_BUCKET);
  if (words.file) return bucketKey([category, baseName(words.file).toLowerCase()], [facts.process?.name?.toLowerCase(), wording]);
  return crashBucket(category, facts, blame?.frame, [wording]);
}

export const lastWordsRule: Rule<Facts, Finding> = {
  name: 'last-words',
  apply(facts) {
    const { words, frames, exception } = facts;
    if (!words) return undefined;
    const kind = KINDS[words.kind];
    const message = shorten(words.message ?? words.text, LONGEST_MESSAGE);
    const place = words.file && [shorten(words.file, LONGEST_FILE), words.line].filter(Boolean).join(':');
    const blameFrom = culpritIn(frames, words);
    const reported = findCall(FAILURE_CALLS, frames, { handlers: true })?.frame ?? 0;
    // No program carries on after these, though a debugger sees their exception before any handler.
    const finding = reportedFinding(
      { ...facts, exception: exception && { ...exception, firstChance: false } },
      {
        category: kind.category === 'assertion' && MEMORY_RAN_OUT.test(words.text) ? 'out-of-memory' : kind.category,
        what: whatHappened(words, frames),
        evidence: 'The program said so as it failed.',
        exception: { ...(exception && judgeException(exception).exception), message, ...(place && { detail: `at ${place}` }) },
        blameFrom: blameFrom ?? reported,
        isAtNamedLine: frameAtLine(frames, words) >= 0,
      },
    );
    const { blame } = finding;
    const blamed = blameFrom && blame?.frame === blameFrom ? frames[blameFrom] : undefined;
    return {
      ...finding,
      crashed: !words.survived,
      summary: words.survived ? `${finding.summary} The program went on.` : finding.summary,
      blame: blame && blamed ? { ...blame, reason: `The frames above it only report the failure.${doubtAbout(blamed)}` } : blame,
      bucket: bucketOf(facts, finding, words),
    };
  },
};

/** With GCC's runtime, an exception that nothing catches ends in std::terminate, and no exception record tells of it. */
export const exceptionInHandRule: Rule<Facts, Finding> = {
  name: 'exception-in-hand',
  apply(facts) {
    const { inHand, frames } = facts;
    if (!inHand) return undefined;
    const verdict = thrownVerdict(inHand);
    const found = findCall(FAILURE_CALLS, frames, { handlers: true });
    const isUnhandled = found?.call.name === 'in-throw' || found?.call.name === 'in-terminate' || found?.call.category === 'out-of-memory';
    if (isUnhandled) return reportedFinding(facts, { ...verdict, what: `Unhandled ${verdict.what}`, blameFrom: found.frame });
    if (inHand.isTerminating) {
      const blameFrom = Math.max(
        0,
        frames.findIndex(({ address }) => address === inHand.culprit),
      );
      return reportedFinding(facts, { ...verdict, what: `Unhandled ${verdict.what}`, blameFrom });
    }
    // A catch block may have called abort, or the names that would tell are missing.
    return reportedFinding(facts, { ...verdict, category: 'abort', what: `abort() was called while handling ${verdict.what}` });
  },
};
