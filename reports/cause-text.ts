// A cause in words: the summary's sentence, and the lines that every rendering shows below it.
import { baseName } from '../common/text';
import type { Cause, OriginStep } from './cause';
import { briefName } from './names';

/** The system never maps the first 64 KiB. */
const NEAR_NULL = 0x10000n;

/** For sentences, which a template's arguments would drown. */
export function withBriefNames(cause: Cause): Cause {
  const origin = cause.origin.map((step) => ({
    ...step,
    name: step.kind === 'returned' ? briefName(step.name) : step.name,
    function: step.function && briefName(step.function),
  }));
  const { function: name, passed_to: callee } = cause;
  return { ...cause, function: name && briefName(name), passed_to: callee && briefName(callee), origin };
}

function where({ function: name, file, line }: Pick<Cause, 'function' | 'file' | 'line'>): string {
  if (!name) return '';
  return file && line !== undefined ? ` in ${name} (${baseName(file)}:${line})` : ` in ${name}`;
}

function state({ value, looks_like: looks, passed_to: callee }: Cause): string {
  // Without its value, a bad pointer cannot be told from a good one that a library function ran beyond.
  if (value === undefined) return callee ? 'is invalid, or its buffer too short,' : 'points at invalid memory';
  if (BigInt(value) === 0n) return 'is null';
  if (BigInt(value) < NEAR_NULL) return `is ${value}, just past null,`;
  return looks ? `is ${value}, ${looks},` : `is the invalid pointer ${value}`;
}

function fault(cause: Cause, subject: string): string {
  const { role, index, value, passed_to: callee } = cause;
  const place = where(cause);
  const passed = callee ? `, which passed it to ${callee}` : '';
  if (role === 'divisor') return `Division by zero: ${subject} is 0${place}${passed}`;
  if (role === 'buffer') return `${callee ?? 'An access'} ran from ${cause.expression ? subject : 'a buffer'} into invalid memory${place}`;
  if (role === 'function') return `${subject} ${state(cause)}${place}${passed || ', which called it'}`;
  if (role === 'pointer') return `${subject} ${state(cause)}${place}${passed}`;
  const known = index && value ? `, where \`${index}\` is ${BigInt.asIntN(64, BigInt(value))}` : '';
  return `${subject} lies in invalid memory${place}${known}`;
}

/** `it` is how the sentence refers to the value. */
function making(step: OriginStep, it: string): string {
  const { kind, name, derived } = step;
  const place = where(step);
  if (kind === 'returned') return derived ? `${it} is an offset from what ${name} returned${place}` : `${name} returned ${it}${place}`;
  if (kind === 'constant') return derived ? `${it} is an offset from ${name}, a constant${place}` : `${it} is a constant${place}`;
  if (kind === 'argument') return derived ? `${it} is an offset from \`${name}\`${place}` : `${it} was passed as \`${name}\`${place}`;
  const source = kind === 'global' ? `the global \`${name}\`` : `\`${name}\``;
  return derived ? `${it} is an offset from ${source}${place}` : `${it} was read from ${source}${place}`;
}

/** "`item` is null in take (inventory.cpp:26); find returned it in ship (inventory.cpp:30)." Absent where only the value's looks are known. */
export function causeSentence(given: Cause): string | undefined {
  const cause = withBriefNames(given);
  const { role, expression, index, origin } = cause;
  if (!cause.function) return undefined;
  const unnamed = role === 'divisor' ? 'the divisor' : 'A pointer';
  const sentence = fault(cause, expression ? `\`${expression}\`` : unnamed);
  // The outermost argument has no place when its caller is not known.
  const last = origin.findLast((step) => step.function) ?? origin.at(-1);
  const isRepetition = last?.function === cause.function && [last.name, `${last.name}()`].includes(index ?? expression ?? '');
  if (!last || isRepetition) return `${sentence}.`;
  if (!expression && role === 'pointer' && last.kind === 'constant' && last.function === cause.function)
    return `${sentence}; it is a constant there, and the code keeps it in no variable.`;
  if (last.kind === 'argument' && !last.function) return `${sentence}; it came as an argument.`;
  return `${sentence}; ${making(last, index ? `\`${index}\`` : 'it')}.`;
}

function stepLine(step: OriginStep): string {
  const { kind, name, derived } = step;
  const what = {
    argument: step.function ? `passed as \`${name}\`` : `received as \`${name}\``,
    returned: `returned by ${name}`,
    member: `read from \`${name}\``,
    global: `read from the global \`${name}\``,
    constant: `the constant ${name}`,
  };
  return `${derived ? 'Its base' : 'It'} was ${what[kind]}${where(step)}.`;
}

/** The value, then each step of its origin. */
export function causeLines(cause: Cause | undefined): string[] {
  if (!cause) return [];
  const { expression, index, value, looks_like: looks, frame, origin, stopped } = withBriefNames(cause);
  const subject = index ? `The index of \`${expression}\`` : expression && `\`${expression}\``;
  const inFrame = frame === undefined ? '' : ` in frame ${frame}`;
  const first = `${subject ?? 'The value'}${inFrame} ${value ? `is ${value}` : 'is at fault'}${looks ? `, which looks like ${looks}` : ''}.`;
  return [first, ...origin.map(stepLine), ...(stopped ? [`No more is known. ${stopped}`] : [])];
}

/** Splits a sentence at its backticks, for renderings that can set names as code. MSVC's `anonymous namespace' opens no span. */
export function codeSpans(text: string): { text: string; isCode: boolean }[] {
  return text.split(/`([^`'\s][^`']*)`/).map((part, position) => ({ text: part, isCode: position % 2 === 1 }));
}
