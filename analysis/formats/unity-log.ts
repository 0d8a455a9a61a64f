// The stacks that Unity writes into its logs when it crashes.
import { hex, type Hex } from '../../common/hex';
import { shorten } from '../../common/text';

/** The crash handler's report, then the player's and the editor's logs. A restart renames those, hence the last two. */
export const UNITY_LOGS = ['error.log', 'Player.log', 'output_log.txt', 'Editor.log', 'Player-prev.log', 'Editor-prev.log'];

/** Versions before 2018 spell it with one T. */
const CRASH_HEADING = /^=+ OUTPUTT?ING STACK TRACE =+$/;
const THREAD_HEADING = /^(?:Stack Trace of Crashed|Call Stack for) Thread (\d{1,10})\b/;
const END = /^=+ END OF STACKTRACE|^Module 1$/;
/** `0xADDRESS (module) [file:line] name`. Unity 4 has `(0xADDRESS) (module): file: name + 0x12`. */
const FRAME = /^\(?0x([\da-f]{8,16})\)?\s+\((.{1,260}?)\)(?::\s[^:]*:)?(?:\s+\[(.{1,260}?):(\d{1,9})\])?(?:\s+(.*))?$/i;
const MODULE_WITH_PDB = /\(([\dA-F]{8,16})\), size: (\d{1,10}) .*SymType: 'PDB'/;
/** What the player's log has in place of a module. */
const JIT = 'Mono JIT Code';
/** IL2CPP ends each method's name with its hash. Nothing exports these, so the name came from a PDB. */
const IL2CPP_METHOD = /_m[\dA-F]{40}(_\w+)?$/;
/** The player's log has C#'s keywords where the crash handler has the types' names. */
const KEYWORDS: Record<string, string> = { string: 'System.String', object: 'System.Object' };

// These bound what a damaged log can cost, and put into a report.
const LONGEST_LINE = 4096;
const LONGEST_NAME = 500;
const MOST_FRAMES = 1024;
const MOST_STACKS = 1024;

export interface UnityFrame {
  address: Hex;
  /** The log says that Mono compiled it. The crash handler's report does not say so. */
  isJit?: boolean;
  /** For native code, maybe just the nearest export. */
  function?: string;
  /** The name is from a PDB. */
  isExact?: boolean;
  file?: string;
  line?: number;
}

export interface UnityStack {
  /** The player's log has only the thread that crashed, and does not name it. */
  thread?: number;
  /** Innermost first. */
  frames: UnityFrame[];
}

export interface UnityLog {
  name: string;
  stacks: UnityStack[];
  /** Why it could not be read. */
  problem?: string;
}

/** `(wrapper x) Space.Type:Method (int)` and `Space.Type.Method()` are both `Space.Type.Method`. */
function functionName(text: string, isJit: boolean): string | undefined {
  const name = text.replace(/^\(wrapper [\w-]+\) /, '').replace(/ \+ 0x.*$/, '');
  if (name === '' || name.startsWith('(')) return undefined;
  if (!isJit) return name.replace(/(?<!operator)\(\)$/, '');
  const [, type = '', method = name] = /^([^:]+):([^ (]+)/.exec(name) ?? [];
  return type ? `${Object.hasOwn(KEYWORDS, type) ? KEYWORDS[type] : type}.${method}` : method;
}

function frameIn(text: string, hasPdb: (address: bigint) => boolean): UnityFrame | undefined {
  const [, digits, module, file, line, rest = ''] = FRAME.exec(text) ?? [];
  if (!digits) return undefined;
  const address = BigInt(`0x${digits}`);
  const isJit = module === JIT;
  const name = functionName(rest, isJit);
  const isExact = file !== undefined || IL2CPP_METHOD.test(name ?? '') || hasPdb(address);
  return {
    address: hex(address),
    ...(isJit && { isJit }),
    ...(name && { function: shorten(name, LONGEST_NAME) }),
    ...(isExact && { isExact }),
    ...(file && { file, line: Number(line) }),
  };
}

/** Other stacks in a log, such as those of `Debug.Log`, have no heading and are passed over. */
export function parseUnityLog(text: string): UnityStack[] {
  const stacks: UnityStack[] = [];
  const withPdb: { start: bigint; end: bigint }[] = [];
  const hasPdb = (address: bigint): boolean => withPdb.some(({ start, end }) => address >= start && address < end);
  let current: UnityStack | undefined;
  for (const untrimmed of text.split(/[\r\n]+/)) {
    const line = untrimmed.slice(0, LONGEST_LINE).trim();
    const thread = THREAD_HEADING.exec(line)?.[1];
    const [, base, size] = (line.includes("'PDB'") && MODULE_WITH_PDB.exec(line)) || [];
    if (thread !== undefined || CRASH_HEADING.test(line)) {
      if (stacks.length === MOST_STACKS) break;
      current = { ...(thread && { thread: Number(thread) }), frames: [] };
      stacks.push(current);
    } else if (END.test(line)) {
      current = undefined;
    } else if (base && withPdb.length < MOST_STACKS) {
      withPdb.push({ start: BigInt(`0x${base}`), end: BigInt(`0x${base}`) + BigInt(size!) });
    } else if (current && current.frames.length < MOST_FRAMES) {
      const frame = frameIn(line, hasPdb);
      if (frame) current.frames.push(frame);
    }
  }
  return stacks.filter(({ frames }) => frames.length > 0);
}
