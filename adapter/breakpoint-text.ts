// Breakpoints and exception stops, in words for a person.
import { baseName } from '../common/text';
import type { BreakpointSpec, ExceptionFilter } from '../protocol';

const WATCHED = { write: 'Writes to', read_write: 'Reads and writes of', execute: 'Execution of' };
const EXCEPTION_KINDS = { cpp: 'C++ exceptions', win32: 'Win32 exceptions' };

export function describePlace({ file, line, expression = '', watch }: BreakpointSpec): string {
  if (file !== undefined) return `${baseName(file)}:${line}`;
  return watch ? `${WATCHED[watch.access]} ${expression}` : expression;
}

/** For example, `logs "i is {i}" if i > 3`. */
export function describeAction({ condition, hits, log, ioctl, snapshot }: BreakpointSpec): string {
  const words = ['stops'];
  if (ioctl) words[0] = 'logs each IOCTL';
  if (log) words[0] = `logs "${log}"`;
  if (snapshot) words[0] = log ? `${words[0]} and keeps a moment` : 'keeps a moment';
  if (condition) words.push(`if ${condition}`);
  if (hits) words.push(/^\s*\d+\s*$/.test(hits) ? `from hit ${hits}` : `when the hit count is ${hits}`);
  return words.join(' ');
}

export const describeBreakpoint = (breakpoint: BreakpointSpec): string => `${describePlace(breakpoint)}, ${describeAction(breakpoint)}`;

/** Only the stops at a throw, since everyone expects one at an unhandled exception or a panic. Empty if there is none. */
export function describeThrowStops(filters: ExceptionFilter[]): string {
  return filters
    .flatMap(({ kind, chance, condition }) =>
      chance === 'first' && kind !== 'panic' ? `${EXCEPTION_KINDS[kind]} (${condition || 'all'})` : [],
    )
    .join(', ');
}
