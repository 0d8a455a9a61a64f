// Unreal Engine's crash context: XML that it writes into its dumps, and beside them as CrashContext.runtime-xml.
import { SaxesParser } from 'saxes';
import { hex, type Hex } from '../../common/hex';
import { shorten } from '../../common/text';
import type { Annotation } from './crashpad';

/** The first stream type that is left to programs, so others use it for other things. */
export const UNREAL_STREAM = 0x10000;
export const UNREAL_FILE = 'CrashContext.runtime-xml';

const ROOT = '<FGenericCrashContext';
/** Room for the XML declaration before the root. */
const FURTHEST_ROOT = 512;
/** Every thread's stack follows. That is nearly all of the text, and the crash's own properties come before it. */
const THREADS = '<Threads>';
/** These say which build it is. The other properties describe the computer and its user. */
const ANNOTATED = ['CrashType', 'GameName', 'EngineVersion', 'BuildVersion', 'BuildConfiguration'];
// These bound what a damaged context can put into a report. Unreal records 100 frames at most.
const MOST_FRAMES = 256;
const LONGEST_VALUE = 4096;

export interface UnrealFrame {
  /** With no extension. */
  module: string;
  /** Some versions record only its lower 32 bits. */
  base: Hex;
  offset: Hex;
}

export interface UnrealContext {
  /** `Crash`, `Assert`, `Ensure`, `Stall`, `Hang`, `GPUCrash`, `OutOfMemory` and so on. */
  type: string;
  message: string;
  processId?: number;
  /** Innermost first. It may start in Unreal's handler, above the exception, or a few frames below it. */
  stack: UnrealFrame[];
  /** How many frames, from the exception down, only report the failure. */
  reportingFrames: number;
  annotations: Annotation[];
}

export interface ParsedUnrealContext {
  /** With damage, what came before it. */
  context?: UnrealContext;
  /** What is wrong with the XML. */
  damage?: string;
}

/** The text of each child of RuntimeProperties, up to the first error. */
function readProperties(xml: string): { properties: Map<string, string>; damage?: string } {
  const properties = new Map<string, string>();
  const parser = new SaxesParser();
  const open: string[] = [];
  let text = '';
  const addText = (piece: string): void => {
    text += piece;
  };
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', ({ name }) => {
    open.push(name);
    text = '';
  });
  parser.on('closetag', ({ name }) => {
    open.pop();
    if (open.at(-1) === 'RuntimeProperties') properties.set(name, text.trim());
  });
  const threads = xml.indexOf(THREADS);
  try {
    if (threads < 0) parser.write(xml).close();
    else parser.write(xml.slice(0, threads));
    return { properties };
  } catch {
    return { properties, damage: `its XML is not well formed at line ${parser.line}` };
  }
}

/** Each frame is `name 0xbase + offset`. A name may hold spaces, and frames are parted by line ends or only by spaces. */
function framesIn(text: string): UnrealFrame[] {
  const frames: UnrealFrame[] = [];
  let nameStart = 0;
  for (const match of text.matchAll(/0x([\da-f]{8,16}) {1,8}\+ {1,8}([\da-f]{1,16})\b/gi)) {
    if (frames.length === MOST_FRAMES) break;
    const module = shorten(text.slice(nameStart, match.index).trim(), LONGEST_VALUE);
    frames.push({ module, base: hex(BigInt(`0x${match[1]}`)), offset: hex(BigInt(`0x${match[2]}`)) });
    nameStart = match.index + match[0].length;
  }
  return frames;
}

function typeOf(properties: Map<string, string>): string | undefined {
  // Early versions have only the flags.
  if (properties.get('IsEnsure') === 'true') return 'Ensure';
  if (properties.get('MemoryStats.bIsOOM') === '1') return 'OutOfMemory';
  const type = properties.get('CrashType');
  if (type) return type;
  if (properties.get('IsAssert') === 'true') return 'Assert';
  return properties.has('ErrorMessage') ? 'Crash' : undefined;
}

export function parseUnrealContext(xml: string): ParsedUnrealContext {
  if (!xml.slice(0, FURTHEST_ROOT).includes(ROOT)) return { damage: 'it is not a crash context' };
  const { properties, damage } = readProperties(xml.trimStart());
  const type = typeOf(properties);
  if (!type) return { damage: damage ?? 'it names no crash type' };
  const valueOf = (name: string): string => shorten(properties.get(name) ?? '', LONGEST_VALUE);
  const countOf = (name: string): number | undefined => (/^\d{1,10}$/.test(valueOf(name)) ? Number(valueOf(name)) : undefined);
  // An ensure's message ends with its stack, as text.
  const [message = ''] = valueOf('ErrorMessage').split(/\sStack:\s+(?=0x|\[Callstack\]|$)/, 1);
  const context = {
    type,
    message: message.trim(),
    processId: countOf('ProcessId'),
    stack: framesIn(properties.get('PCallStack') ?? ''),
    reportingFrames: countOf('NumMinidumpFramesToIgnore') ?? 0,
    annotations: ANNOTATED.filter(valueOf).map((name): Annotation => [name, valueOf(name)]),
  };
  return { context, damage };
}

/** `undefined` for another program's stream. Unreal writes a whole buffer of its own characters, with the XML at its start. */
export function parseUnrealStream(stream: Buffer): ParsedUnrealContext | undefined {
  const start = stream.subarray(0, FURTHEST_ROOT);
  const encoding = (['utf16le', 'utf8'] as const).find((candidate) => start.includes(ROOT, 0, candidate));
  return encoding && parseUnrealContext(stream.toString(encoding).split('\0', 1)[0]!);
}
