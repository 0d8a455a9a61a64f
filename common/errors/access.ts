import { FirstChanceError } from './error';
import { remedy, type Advice } from './remedy';

const error = (code: string, what: string, next: Advice): FirstChanceError => new FirstChanceError({ code, what, next });
const RAISE = remedy('raise-access');

export const withheld = (what: string): FirstChanceError =>
  error('withheld', `${what} is withheld: at access level inspect, an agent only reads.`, RAISE);

export const operatorsStep = (): FirstChanceError =>
  error(
    'no-session',
    "No target is open, and at access level inspect, opening one is the operator's step.",
    remedy('ask-operator-to-open'),
  );

export const refusedByGate = (part: string, why: string, instead: Advice = []): FirstChanceError =>
  error('refused', `\`${part}\` is refused: ${why}.`, [instead, remedy('full-access')].flat());

export const refusedPath = (path: string, why: string): FirstChanceError => error('refused', `${path} is refused: ${why}.`, RAISE);

export const untrustedWorkspace = (): FirstChanceError =>
  error(
    'untrusted-workspace',
    'This workspace is not trusted, so only dumps can be opened.',
    'Trust it with "Workspaces: Manage Workspace Trust".',
  );

export const screenedOut = (why: string): FirstChanceError =>
  error('screened', `The output is withheld: ${why}.`, ['The call itself has run.', remedy('read-unscreened')]);

export const noWindow = (): FirstChanceError => error('no-window', 'No editor window with FirstChance is running.', remedy('open-window'));

export const cannotServe = (why: string, next: Advice): FirstChanceError => error('cannot-serve', `${why}.`, next);

export const badCase = (what: string, next: Advice): FirstChanceError => error('bad-case', what, next);

export const othersBreakpoint = (id: number): FirstChanceError =>
  error('not-yours', `Breakpoint ${id} is the person's, so nothing was removed.`, 'Remove only your own, or ask them to remove it.');
