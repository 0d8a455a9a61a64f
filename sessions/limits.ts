export interface Limits {
  /** Each holds an engine and its symbols, which may take a gigabyte. A few let a caller compare targets. */
  sessions: number;
  /** For one call, in milliseconds: under the 60 s after which most MCP clients give up. */
  call: number;
  /** For an interrupted call to come back. With `call`, still under that minute. */
  interrupt: number;
  /** For a worker to release its target. A kernel on a slow link is the slowest. */
  release: number;
  /** The same, for all sessions together, when the front end goes away. Editors and clients soon kill it after that. */
  shutdown: number;
  /** For a resume to reach its stop before the answer is `running`: enough for most programs to start, and short for an agent to wait. */
  resume: number;
  /** For the moments of one session. A program with a few hundred megabytes of its own has room for its changes too. */
  historyMegabytes: number;
  /** For copying one moment: the longest that a step may be held up. At 300 MB/s, about the time that the whole budget takes. */
  historyMilliseconds: number;
}

export const DEFAULT_LIMITS: Limits = {
  sessions: 4,
  call: 45_000,
  interrupt: 5000,
  release: 15_000,
  shutdown: 5000,
  resume: 10_000,
  historyMegabytes: 512,
  historyMilliseconds: 3000,
};
