// Raw commands: their output, their limits, and what they may do to the handle.
import { FirstChanceError } from '../../common/errors/error';
import { timedOut } from '../../common/errors/session';
import { commandFailed } from '../../common/errors/target';
import { shorten } from '../../common/text';
import type { Where } from '../../protocol';
import { retiresHandle } from '../access/retire';
import type { Handle } from '../handle';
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

const MOST_OUTPUT = 8 << 20;

export async function execute(handle: Handle, command: string, where: Where = {}, options: CallOptions = {}): Promise<RawResult> {
  const { session, actor } = handle;
  const overflow = new AbortController();
  const [started, limit] = [Date.now(), options.timeout ?? session.limits.call];
  const raw: RawResult = { output: '' };
  const onOutput = (text: string): void => {
    if (raw.output.length >= MOST_OUTPUT) return overflow.abort();
    raw.output += session.opening.hide(text);
    options.onOutput?.(session.opening.hide(text));
  };
  const signal = AbortSignal.any([overflow.signal, ...(options.signal ? [options.signal] : [])]);
  try {
    await handle.call(
      'execute',
      { command, ...where, console: `${actor.kind} ${actor.id}` },
      { ...options, signal, onOutput },
      (result) => {
        session.opening.raw = true;
        handle.announce(`ran \`${shorten(command, 200)}\``);
        if (result && session.state !== 'exited' && !result.running)
          session.setState(result.has_target ? (session.state === 'no_target' ? 'stopped' : session.state) : 'no_target');
        // A command that is still running may yet replace the target.
        raw.retired =
          !session.failure &&
          (retiresHandle(command) || result?.replaced || (!result && session.job !== undefined && actor.access === 'full'));
        if (raw.retired) handle.retire();
        raw.running = result?.running;
        if (result?.interrupted)
          raw.cut = Date.now() - started >= limit ? timedOut(limit / 1000, false).message : 'The command was interrupted.';
      },
    );
  } catch (error) {
    if (!(error instanceof FirstChanceError) || !['timeout', 'interrupted', 'command-failed'].includes(error.code)) throw error;
    if (error.code === 'command-failed')
      throw commandFailed(`${raw.output.slice(-4000)}${raw.retired ? `\nThe session's id is now ${session.id}.` : ''}`);
    raw.cut = error.message;
  }
  return overflow.signal.aborted ? { ...raw, cut: `The command printed more than ${MOST_OUTPUT >> 20} MiB and was interrupted.` } : raw;
}
