// Raw commands: their output, their limits, and what they may do to the handle.
import { FirstChanceError } from '../../common/errors/error';
import { timedOut } from '../../common/errors/session';
import { commandFailed, extensionMissing } from '../../common/errors/target';
import { shorten } from '../../common/text';
import type { Result, Where } from '../../protocol';
import { ownerOf } from '../access/actor';
import { retiresHandle } from '../access/retire';
import type { Handle } from '../handle';
import { sessionOf, type Session } from '../session';
import type { CallOptions } from '../worker/job';

export interface RawResult {
  output: string;
  /** Why the output is not complete. */
  cut?: string;
  /** It has set the target going. */
  running?: boolean;
  /** The session has a new id. */
  retired?: boolean;
}

/** Bounds memory against an endless command. `!process 0 7` on a busy computer, among the longest that end, prints a few MiB. */
const MOST_OUTPUT = 8 << 20;
/** Of a command that failed: its last words say why. */
const OUTPUT_IN_ERROR = 4000;

/** A command may release the target, or open one where there was none, and no event tells of either. */
function noteTarget(session: Session, { has_target: hasTarget, running }: Result<'execute'>): void {
  if (running || session.state === 'exited') return;
  if (!hasTarget) session.setState('no_target');
  else if (session.state === 'no_target') session.setState('stopped');
}

export async function execute(handle: Handle, command: string, where: Where = {}, options: CallOptions = {}): Promise<RawResult> {
  const { actor } = handle;
  const session = sessionOf(handle.session);
  const overflow = new AbortController();
  const started = Date.now();
  const limit = options.timeout ?? session.limits.call;
  const raw: RawResult = { output: '' };
  const onOutput = (text: string): void => {
    if (raw.output.length >= MOST_OUTPUT) return overflow.abort();
    const shown = session.opening.hide(text);
    raw.output += shown;
    options.onOutput?.(shown);
  };
  const settle = (result: Result<'execute'> | undefined): void => {
    session.opening.raw = true;
    handle.announce(`ran \`${shorten(command, 200)}\``);
    if (result) noteTarget(session, result);
    // A command that has passed no gate, and is still running, may yet replace the target.
    const mayYetReplace = !result && session.job !== undefined && actor.access === 'full';
    raw.retired = !session.failure && (retiresHandle(command) || result?.replaced || mayYetReplace);
    if (raw.retired) handle.retire();
    raw.running = result?.running;
    if (result?.interrupted)
      raw.cut = Date.now() - started >= limit ? timedOut(limit / 1000, false).message : 'The command was interrupted.';
  };
  const signal = options.signal ? AbortSignal.any([overflow.signal, options.signal]) : overflow.signal;
  const details = (): string => raw.output.slice(-OUTPUT_IN_ERROR) + (raw.retired ? `\nThe session's id is now ${session.id}.` : '');
  try {
    const args = { command, ...where, console: ownerOf(actor) };
    const { missing } = await handle.call('execute', args, { ...options, signal, onOutput }, settle);
    if (missing) throw extensionMissing(missing, details());
  } catch (error) {
    if (!(error instanceof FirstChanceError)) throw error;
    if (error.code === 'command-failed') throw commandFailed(details());
    if (error.code !== 'timeout' && error.code !== 'interrupted') throw error;
    raw.cut = error.message;
  }
  if (overflow.signal.aborted) raw.cut = `The command printed more than ${MOST_OUTPUT >> 20} MiB and was interrupted.`;
  return raw;
}
