// The one access policy. Every call to a session passes through it, whichever front end makes it.
import { operatorsStep, refusedPath, withheld } from '../../common/errors/access';
import type { FirstChanceError } from '../../common/errors/error';
import { tooLarge } from '../../common/errors/session';
import { effectOf, type Args, type Effects, type Operation } from '../../protocol';
import { isShare } from '../../symbols/path';
import type { Actor } from './actor';
import { checkCommandLine } from './gate';
import { checkModelExpression } from './model-expression';

/** Far more than anyone types or pastes; a longer script belongs in a file. */
const LONGEST_SCRIPT = 100_000;

export function authorize<Op extends Operation>({ access }: Actor, op: Op, args: Args<Op>): void {
  // Opening, closing and repairing have rules of their own, which a plain call would pass by.
  if (effectOf(op) === 'supervise') throw new Error(`${op} is the supervisor's own operation`);
  const command = op === 'execute' ? (args as Args<'execute'>).command : undefined;
  if (command !== undefined && command.length > LONGEST_SCRIPT) throw tooLarge('The command', `${LONGEST_SCRIPT} characters`);
  // This one cannot notice a change of target, so it is gated at every level.
  const { query } = args as Partial<Args<'trace_query'>>;
  if (query?.kind === 'collection') checkModelExpression(query.expression);
  if (access === 'full') return;
  if (command !== undefined) return checkCommandLine(command, access === 'inspect');
  const { effects = 'none' } = args as { effects?: Effects };
  const onlyReads = effectOf(op) === 'read' && effects === 'none';
  if (access === 'inspect' && !onlyReads) throw withheld('Changing or resuming the target');
}

/** Opening and ending sessions, and reading files outside one. */
export function mayOpen({ access }: Actor): void {
  if (access === 'inspect') throw withheld('Opening or ending a target');
}

/** Windows signs in to a share with the user's credentials, so an agent may not name one. */
export function checkPaths({ access }: Actor, ...paths: (string | undefined)[]): void {
  const share = paths.flatMap((path) => path?.split(/[;*]/) ?? []).find((part) => isShare(part.trim().replace(/^"/, '')));
  if (share && access !== 'full') throw refusedPath(share, 'it is a network path, which only the operator may give');
}

/** What an actor's expressions may do. Tools that clients run without asking never assign. */
export function effectsFor({ kind, allowCalls, access }: Actor): Effects {
  if (kind === 'person') return 'all';
  return allowCalls && access !== 'inspect' ? 'calls' : 'none';
}

export const noSessionFor = ({ access }: Actor): FirstChanceError | undefined => (access === 'inspect' ? operatorsStep() : undefined);
