import { link } from '../io/link';

/** A child that has inherited the program's pipes keeps them open, so the wait for their end needs a limit. */
const DRAIN_MS = 2000;

/** After the program's last output. */
export function reportExit(code: number | undefined): void {
  link.ask({ drain: true }, DRAIN_MS);
  link.emit({ type: 'exited', exit_code: code });
}
