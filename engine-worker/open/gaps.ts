// What the engine could not get out of a dump that it opened. It says nothing of that itself, and a report would just be nearly empty.
import type { Warning } from '../../reports/schema';
import type { Target } from '../target/target';

function whatIsLacking(things: string, found: number, listed = 0): string | undefined {
  if (found === 0) return `None of the dump's ${things} can be read`;
  return found < listed ? `Only ${found} of the dump's ${listed} ${things} can be read` : undefined;
}

/** `damage` is what is known to be wrong with the file. */
export function gapWarnings({ minidump, modules, threads }: Target, damage: string | undefined): Warning[] {
  const warnings: Warning[] = [];
  const warn = (code: string, what: string | undefined, otherwise: string): void => {
    if (what) warnings.push({ code, message: `${what}: ${damage ?? otherwise}. Copy it again, or collect a new dump.` });
  };
  const named = modules.all.filter(({ path }) => path && !path.startsWith('Unknown_Module_'));
  warn('modules-missing', whatIsLacking('modules', named.length, minidump?.moduleBases.size), 'its list of them is empty or damaged');
  warn('threads-missing', whatIsLacking('threads', threads.all.length, minidump?.stacks.size), 'its list of them is empty or damaged');

  const crashed = minidump?.exception?.thread;
  if (crashed && threads.all.length > 0 && !threads.all.some(({ id }) => id === crashed))
    warn('threads-missing', `The exception is of thread ${crashed}, which the dump lacks`, 'its thread list or its exception is damaged');
  return warnings;
}
