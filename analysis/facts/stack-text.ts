// The messages that runtimes format into a buffer on the stack just before they end the program.
import type { Ending } from '../diagnosis/endings';
import type { LastWords } from '../diagnosis/facts';

interface Form {
  kind: LastWords['kind'];
  /** Text is also left behind by calls that have returned, so it counts only with an ending that its writer brings about. */
  endings: Ending[];
  /** How far above the stack pointer its buffer can lie. */
  reach: number;
  /** Its groups are `text`, and maybe `file` and `line`. Every repetition is bounded, since the stack is the target's to fill. */
  pattern: RegExp;
  /** The whole match is the message, and `text` only its gist. */
  isLogLine?: boolean;
  /** How many of the runtime's functions lie above the culprit. */
  helpers?: number;
}

/** A choice: the frame of the function that has the buffer, and those of abort and a handler above it. */
const NEAR = 16 << 10;
/** The debug runtime's dialog keeps five buffers of 8 KiB, below the frames of a message box. */
export const FURTHEST_TEXT = 96 << 10;

/** The messages of /RTC. `helpers` counts failwithmessage, the function that words the failure, and the check if it is a call. */
function runtimeCheck(message: string, helpers: number): Form[] {
  const text = `(?<text>${message})`;
  return [
    { kind: 'runtime-check', endings: ['breakpoint'], reach: NEAR, pattern: new RegExp(text), helpers },
    { kind: 'runtime-check', endings: ['assert', 'dialog'], reach: FURTHEST_TEXT, pattern: new RegExp(`Check Failure #\\d - ${text}`) },
  ];
}

const FORMS: Form[] = [
  {
    // Chromium: [pid:tid:date/time:FATAL:file.cc(134)] text. Later versions write file.cc:134.
    kind: 'fatal-log',
    endings: ['breakpoint', 'illegal-instruction'],
    reach: NEAR,
    pattern: /(?:\[[\w:/.]{0,80})?FATAL:(?<file>[\w./\\+-]{1,200})[(:](?<line>\d{1,7})\)?\] (?<text>[^\0\r\n]{1,1024})/,
    isLogLine: true,
  },
  ...runtimeCheck("Stack around the variable '[^\\0'%]{1,256}' was corrupted\\.", 3),
  ...runtimeCheck("The variable '[^\\0'%]{1,256}' is being used without being (?:initialized|defined)\\.", 2),
  ...runtimeCheck('The value of ESP was not properly saved across a function call\\.', 3),
  ...runtimeCheck('A cast to a smaller data type has caused a loss of data\\.', 3),
  ...runtimeCheck('Stack area around _alloca memory reserved by this function is corrupted', 3),
  ...runtimeCheck('Stack memory (?:around _alloca )?was corrupted', 3),
  ...runtimeCheck('A local variable was used before it was initialized', 2),
  {
    // assert, in a program with a console.
    kind: 'assert',
    endings: ['abort', 'assert'],
    reach: NEAR,
    pattern: /Assertion failed: (?<text>[^\0\n]{1,576}?), file (?<file>[^\0\n]{1,260}?), line (?<line>\d{1,7})/,
  },
  {
    // The dialog of assert, and that of the debug runtime's _ASSERTE.
    kind: 'assert',
    endings: ['abort', 'assert', 'breakpoint', 'dialog'],
    reach: FURTHEST_TEXT,
    pattern:
      /Assertion [Ff]ailed!\n\nProgram: [^\0]{0,600}?\nFile: (?<file>[^\0\n]{1,260})\nLine: (?<line>\d{1,7})\n\nExpression: (?<text>[^\0\n]{1,1024})/,
  },
];

export interface StackText {
  words: LastWords;
  /** From the start of the stack's bytes. */
  offset: number;
  helpers?: number;
}

/** Latin-1 has one character for each byte, so that a match's index is its offset. The text itself is taken to be UTF-8. */
const NARROW = { encoding: 'latin1', size: 1, decode: (text: string): string => Buffer.from(text, 'latin1').toString() } as const;
const WIDE = { encoding: 'utf16le', size: 2, decode: (text: string): string => text } as const;

/** The innermost message that goes with one of `endings`. `stack` starts at the stack pointer. */
export function findStackText(stack: Buffer, endings: Ending[]): StackText | undefined {
  const forms = FORMS.filter((form) => form.endings.some((ending) => endings.includes(ending)));
  if (forms.length === 0) return undefined;
  const found: StackText[] = [];
  for (const { encoding, size, decode } of [NARROW, WIDE]) {
    const whole = stack.toString(encoding);
    for (const { kind, reach, pattern, isLogLine, helpers } of forms) {
      const match = pattern.exec(whole.slice(0, reach / size));
      if (!match) continue;
      const { text = '', file, line } = match.groups!;
      const place = file && line ? { file: decode(file), line: Number(line) } : {};
      const words = { kind, text: decode(text).trim(), ...place, ...(isLogLine && { message: decode(match[0]).trim() }) };
      found.push({ words, offset: match.index * size, helpers });
    }
  }
  return found.sort((a, b) => a.offset - b.offset)[0];
}
