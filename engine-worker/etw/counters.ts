/** The cells that the engine thread and the consumer share. */
export const Counter = {
  /** 0 until the consumer has tried to open the session; then 1 plus the Win32 error. */
  started: 0,
  /** Events that are decoded and not yet read. */
  held: 1,
  dropped: 2,
};
