// Arguments that many operations share.

/** The thread's system id (in a kernel, or when no thread has that id, its index), and a frame's number in its stack. */
export interface Where {
  thread?: number;
  frame?: number;
}

export interface Page {
  start?: number;
  limit?: number;
}
