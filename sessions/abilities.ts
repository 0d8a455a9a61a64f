// What each kind of target can do. The kind is looked at here, once; the rest of the supervisor and the front ends ask these.
import type { TargetKind } from '../protocol';

export interface Abilities {
  /** It is a system that is running now. It can be changed, has to be let go, and is never reclaimed while it lasts. */
  live: boolean;
  /** The engine holds it, so it has threads, stacks and values. */
  inspect: boolean;
  /** It takes breakpoints and exception stops. */
  stop: boolean;
  /** It can be resumed and paused. */
  run: boolean;
  /** It can go back: it is a trace, or it keeps history. */
  reverse: boolean;
  /** Each of its stops keeps a moment. */
  history: boolean;
  /** We started it, so it is at its very beginning once it is open, and can be started again. */
  restart: boolean;
  /** Its standard input is ours to write to. */
  input: boolean;
  /** Reads are served while it runs, by stopping it for a moment. */
  readWhileRunning: boolean;
  /** It may take any time to answer, so its session is handed out while the link is still coming up. */
  connectLate: boolean;
  /** What becomes of it when its worker has to be killed. A program that we launched goes with its worker's job object. */
  withoutWorker: 'closed' | 'detached' | 'terminated';
}

const NONE: Abilities = {
  live: false,
  inspect: false,
  stop: false,
  run: false,
  reverse: false,
  history: false,
  restart: false,
  input: false,
  readWhileRunning: false,
  connectLate: false,
  withoutWorker: 'closed',
};
const FILE: Abilities = { ...NONE, inspect: true };
const PROCESS: Abilities = { ...NONE, live: true, inspect: true, stop: true, run: true, withoutWorker: 'detached' };

export const WITH_HISTORY: Partial<Abilities> = { reverse: true, history: true };

/** The usual ones. A way of opening may differ: a non-invasive attach cannot run, for example. */
export const ABILITIES: Record<TargetKind, Abilities> = {
  dump: FILE,
  image: FILE,
  trace: { ...FILE, stop: true, run: true, reverse: true },
  launch: { ...PROCESS, restart: true, withoutWorker: 'terminated' },
  attach: PROCESS,
  remote: PROCESS,
  kernel: { ...PROCESS, connectLate: true },
  etw: { ...NONE, live: true },
};
