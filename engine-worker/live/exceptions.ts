// Which exceptions stop the target.
import { exceptionName } from '../../analysis/codes/names';
import { CPP_EXCEPTION, GCC_EXCEPTION } from '../../analysis/diagnosis/exceptions';
import { cString } from '../../analysis/formats/bytes';
import type { ExceptionRecord } from '../../analysis/formats/minidump';
import { matchesWildcard } from '../../common/text';
import type { ExceptionFilter } from '../../protocol';
import type { Target } from '../target/target';
import { thrownBy } from '../triage/thrown';

export const UNHANDLED_ONLY: ExceptionFilter[] = [
  { kind: 'cpp', chance: 'second' },
  { kind: 'win32', chance: 'second' },
];

const THREAD_NAME = 0x406d1388;
/** How programs talk to a debugger, and how GCC's runtime unwinds. */
const SIGNALS = [THREAD_NAME, 0x40010006, 0x4001000a, 0x21474343, 0x22474343, 0x80000026, 0x80000029];

export const isSignal = ({ code }: ExceptionRecord): boolean => SIGNALS.includes(code);

/** The old way to name a thread. */
export function noteThreadName(target: Target, { code, parameters: [kind, name, thread] }: ExceptionRecord): void {
  if (code !== THREAD_NAME || kind === undefined || (kind & 0xffffffffn) !== 0x1000n || !name) return;
  const id = Number(BigInt.asIntN(32, thread ?? -1n));
  target.threads.announcedNames.set(id === -1 ? target.threads.current.id : id, cString(target.memory.read(name, 128)));
}

export function wantsStop(target: Target, filters: ExceptionFilter[], record: ExceptionRecord, firstChance: boolean): boolean {
  const kind = [CPP_EXCEPTION, GCC_EXCEPTION].includes(record.code) ? 'cpp' : 'win32';
  return filters.some(({ kind: wanted, chance, condition = '' }) => {
    if (wanted !== kind || (chance === 'first') !== firstChance) return false;
    const inverted = condition.trim().startsWith('!');
    // A comma inside a template's arguments does not separate.
    const items = condition
      .replace(/^\s*!/, '')
      .split(/,(?![^<]*>)/)
      .map((item) => item.trim())
      .filter(Boolean);
    const names = items.length && kind === 'cpp' ? (thrownBy(target, record)?.types ?? []) : [exceptionName(record.code) ?? ''];
    const listed = items.some(
      (item) =>
        Number(item) >>> 0 === record.code || parseInt(item, 16) === record.code || names.some((name) => matchesWildcard(item, name)),
    );
    return items.length === 0 || listed !== inverted;
  });
}
