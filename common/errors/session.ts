import { FirstChanceError } from './error';
import { remedy, type Advice } from './remedy';

const error = (code: string, what: string, next: Advice, engineText?: string): FirstChanceError =>
  new FirstChanceError({ code, what, next, engineText });
const OPENERS = remedy('open-target');

export const noSession = (): FirstChanceError => error('no-session', 'No session is open.', OPENERS);

export const unknownSession = (id: string, open: string[]): FirstChanceError =>
  error('unknown-session', `There is no session ${id}.`, open.length ? `The open sessions are: ${open.join(', ')}.` : OPENERS);

export const sessionEnded = (id: string, why: string): FirstChanceError =>
  error('session-ended', `Session ${id} has ended: ${why}.`, 'Open the target again.');

export const restarting = (id: string): FirstChanceError =>
  error('session-ended', `Session ${id} has ended: the person is restarting the program.`, [
    'Once it is built, it comes back as a new session, with your breakpoints and exception stops.',
    remedy('check-session'),
  ]);

export const restartedAs = (id: string, successor: string): FirstChanceError =>
  error(
    'session-ended',
    `Session ${id} has ended: the person has restarted the program.`,
    `It is now session ${successor}, with your breakpoints and exception stops. Those on addresses of the old run are gone.`,
  );

export const handleRetired = (id: string, successor: string): FirstChanceError =>
  error('handle-retired', `The handle ${id} is retired: a raw command may have replaced or released its target.`, [
    `The same worker is now session ${successor}.`,
    remedy('check-session'),
  ]);

export const tooManySessions = (limit: number, open: string[]): FirstChanceError =>
  error('too-many-sessions', `${limit} sessions are open and none is idle: ${open.join('; ')}.`, remedy('end-a-session'));

export const workerDied = (id: string, details: string): FirstChanceError =>
  error('worker-died', `The engine worker of session ${id} has died.`, 'Other sessions are not affected; open the target again.', details);

/** The dump may be sound: this is a fault of the engine's or of ours. */
export const engineCrashed = (path: string, details?: string): FirstChanceError =>
  error('engine-crashed', `The debugger engine crashed while it read ${path}.`, remedy('report-bug'), details);

export const interrupted = (): FirstChanceError => error('interrupted', 'The operation was interrupted.', 'The session can be used again.');

export const timedOut = (seconds: number, stillRunning: boolean): FirstChanceError =>
  error(
    'timeout',
    `The operation took more than ${seconds} seconds and was interrupted; ${stillRunning ? 'it is still running' : 'it has stopped'}.`,
    stillRunning ? remedy('interrupt-or-end') : 'Ask for less at a time.',
  );

export const queuedTooLong = (behind: string): FirstChanceError =>
  error('busy', `The session is still busy with ${behind}, so this call did not start.`, remedy('interrupt-or-end'));

export const stillOpening = (id: string, advice: Advice): FirstChanceError =>
  error('opening', `Session ${id} is still connecting.`, advice);

export const targetRunning = (): FirstChanceError =>
  error('running', 'The target is running, so it cannot be read.', remedy('pause-target'));

export const targetExited = (code: number | undefined): FirstChanceError =>
  error(
    'exited',
    `The target has exited${code === undefined ? '' : ` with code ${code}`}.`,
    'End this session, and launch or attach again.',
  );

export const noTarget = (): FirstChanceError =>
  error('no-target', 'The session has no target any more: a raw command released it.', 'End the session and open another.');

export const staleHandle = (what: string): FirstChanceError =>
  error('stale-handle', `That ${what} is stale: it belongs to an earlier stop, or has expired.`, 'Ask again from the start.');

export const badArgument = (what: string, next: Advice): FirstChanceError =>
  new FirstChanceError({ code: 'bad-argument', what, next, fault: 'usage' });

export const tooLarge = (what: string, limit: string): FirstChanceError =>
  error('too-large', `${what} is over the limit of ${limit}.`, 'Ask for less at a time.');
