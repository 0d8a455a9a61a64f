// What a program said as it ended. The dump's own notes come first, then text on the stack, then the arguments of a call.
import { hex } from '../../common/hex';
import { endingsOf, type Ending } from '../diagnosis/endings';
import { CRASHPAD_SIMULATED } from '../diagnosis/exceptions';
import type { Facts, LastWords } from '../diagnosis/facts';
import { FAILURE_CALLS, findCall } from '../diagnosis/failure-calls';
import { isOwn, isRuntime } from '../diagnosis/ownership';
import type { Annotation } from '../formats/crashpad';
import { pointerIn } from '../stack/context';
import { pointerSizeOf, type PhysicalFrame, type TargetReader } from '../target-reader';
import { failedAssert } from './assert-call';
import { exceptionInHand } from './gcc-thrown';
import { findStackText, FURTHEST_TEXT, type StackText } from './stack-text';

/** A choice: the runtime's helpers, with the stale frames that a scan finds among them. */
const DEEPEST_CULPRIT = 16;
/** Chromium's crash keys for a check that it reports and survives. */
const SURVIVED_CHECK = /^Logging-\w+_MESSAGE$/;

/** Chromium copies its last message into a crash key, as `file.cc:134: text`. */
function annotatedWords(annotations: Annotation[], { exception }: Facts, endings: Ending[]): LastWords | undefined {
  const survived = exception?.code === CRASHPAD_SIMULATED;
  if (!survived && !endings.some((ending) => ending !== 'dialog')) return undefined;
  const [, value] = annotations.find(([key]) => (survived ? SURVIVED_CHECK.test(key) : key === 'LOG_FATAL')) ?? [];
  const message = value?.trim();
  if (!message) return undefined;
  const { file, line, text = message } = /^(?<file>[^\s:]{1,200}):(?<line>\d{1,7}): (?<text>.+)/.exec(message)?.groups ?? {};
  return { kind: 'fatal-log', text, message, file, line: line ? Number(line) : undefined, survived };
}

/** The helpers of a run-time check pass the culprit's return address up to each other, so it is on the stack more than once. */
function passedAlong(reader: TargetReader, frames: PhysicalFrame[], stack: Buffer): PhysicalFrame | undefined {
  const size = pointerSizeOf(reader);
  const used = stack.subarray(0, Number(frames.at(-1)!.context.sp - frames[0]!.context.sp));
  const slots = Array.from({ length: Math.floor(used.length / size) }, (_, slot) => pointerIn(used, slot * size, size));
  return frames.find(({ context: { ip } }) => !reader.moduleAt(ip)?.system && slots.indexOf(ip) !== slots.lastIndexOf(ip));
}

/** The frame that the message is about. Where the runtime's helpers have names, the diagnosis passes over them by itself. */
function culpritOf(reader: TargetReader, frames: PhysicalFrame[], stack: Buffer, found: StackText): PhysicalFrame | undefined {
  const address = frames[0]!.context.sp + BigInt(found.offset);
  const writer = frames.findLastIndex(({ context }) => context.sp <= address);
  const place = reader.placeOf(frames[writer]!.context.ip - 1n);
  if (isRuntime(place)) return undefined;
  if (!found.helpers || place.function) return frames[writer + 1];
  const chain = frames.slice(0, writer + found.helpers + 1);
  const isExact = chain.length > found.helpers && chain.every(({ trust }) => trust !== 'scan');
  return isExact ? chain.at(-1) : (passedAlong(reader, frames.slice(0, DEEPEST_CULPRIT), stack) ?? chain.at(-1));
}

/** The program's own source called abort, so no runtime was reporting anything. That spares a search of the heap. */
function isOwnAbort({ frames }: Facts): boolean {
  const found = findCall(FAILURE_CALLS, frames);
  const caller = found?.call.name === 'in-abort' ? frames[found.frame + 1] : undefined;
  return caller?.trust === 'unwind' && caller.file !== undefined && isOwn(caller);
}

/** `frames` are those that `facts` describes, less the inlined ones. */
export function lastWordsFacts(
  reader: TargetReader,
  facts: Facts,
  frames: PhysicalFrame[],
  annotations: Annotation[],
): Pick<Facts, 'words' | 'inHand'> {
  const endings = endingsOf(facts);
  const annotated = annotatedWords(annotations, facts, endings);
  const sp = frames[0]?.context.sp;
  if (endings.length === 0 || sp === undefined) return { words: annotated };

  const end = reader.stackEnd(facts.thread.id, sp);
  const stack = reader.read(sp, Math.min(FURTHEST_TEXT, end === undefined ? Infinity : Math.max(0, Number(end - sp))));
  const isAborting = endings.includes('assert') || (endings.includes('abort') && !isOwnAbort(facts));
  const inHand = (): Facts['inHand'] => (isAborting ? exceptionInHand(reader, frames, stack) : undefined);
  // A pure call and a throw end in abort too. Text on the stack is then left over from something else.
  const call = findCall(FAILURE_CALLS, facts.frames)?.call;
  if (call && call.category !== 'assertion' && call.name !== 'in-abort' && (isAborting || !call.routine))
    return { words: annotated, inHand: call.routine || call.category === 'abort' ? inHand() : undefined };

  const text = findStackText(stack, endings);
  // The runtime shortens what it shows, so the arguments are better where they can be read.
  const passed = (text ? text.words.kind === 'assert' : isAborting) ? failedAssert(reader, frames, stack) : undefined;
  if (passed) return { words: passed };
  if (!text) return { words: annotated, inHand: endings.includes('assert') ? undefined : inHand() };
  const culprit = culpritOf(reader, frames, stack, text);
  return { words: { ...text.words, culprit: culprit && hex(culprit.context.ip) } };
}
