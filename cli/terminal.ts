// Results go to stdout; progress and notices to stderr.
import { writeFileSync } from 'node:fs';
import { systemCodeOf } from '../common/errors/error';
import { fileError } from '../common/errors/files';
import { wordAdvice, type Advice } from '../common/errors/remedy';
import type { Progress } from '../common/progress';
import { stripEscapes } from '../common/text';
import { TERMINAL_WORDING } from './wording';

/** Exit statuses. A shell reports a program that Ctrl-C ended as 130. */
export const EXIT = { input: 1, usage: 2, engine: 3, newBucket: 4, interrupted: 130 };

/** A reader such as `head` may go away early, which is no failure. Windows has the second name for it. */
const READER_GONE = ['EPIPE', 'EOF'];
let isReaderGone = false;

export async function print(text: string): Promise<void> {
  if (isReaderGone) return;
  const error = await new Promise((resolve) => process.stdout.write(text, resolve));
  if (READER_GONE.includes(systemCodeOf(error) ?? '')) isReaderGone = true;
  else if (error) throw fileError('the output', error, 'write');
}

export const hasReader = (): boolean => !isReaderGone;

export function writeResult(path: string, content: string): void {
  try {
    writeFileSync(path, content);
  } catch (error) {
    throw fileError(path, error, 'write');
  }
  notice(`Wrote ${path}`);
}

export const printJson = (value: unknown): Promise<void> => print(`${JSON.stringify(value, null, 2)}\n`);

export function notice(text: string): void {
  process.stderr.write(`${stripEscapes(text)}\n`);
}

/** Says each message once. */
export function noticeOnce(): (advice: Advice) => void {
  const said = new Set<string>();
  return (advice) => {
    const text = wordAdvice(advice, TERMINAL_WORDING);
    if (!said.has(text)) notice(text);
    said.add(text);
  };
}

/** A bar on a terminal; elsewhere a line now and then. */
export async function progressBar(): Promise<{ update(progress: Progress): void } & Disposable> {
  const { SingleBar } = (await import('cli-progress')).default;
  const bar = new SingleBar({
    format: '{bar} {value}/{total} dumps, {eta_formatted} left',
    clearOnComplete: true,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
    linewrap: true,
  });
  let started = false;
  return {
    update({ done = 0, total = 0 }) {
      if (!started) bar.start(total, 0);
      started = true;
      bar.setTotal(total);
      bar.update(done);
    },
    [Symbol.dispose]: () => bar.stop(),
  };
}

/** Aborted by Ctrl-C, Windows' Ctrl-Break, a closed terminal or a polite kill. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGBREAK', 'SIGTERM', 'SIGHUP'] as const) process.on(name, () => controller.abort());
  return controller.signal;
}
