import { FirstChanceError } from './error';

export const notIndexed = (output: string): FirstChanceError =>
  new FirstChanceError({
    code: 'not-indexed',
    what: 'The trace could not be indexed, so queries are slow and some memory may be missing or out of date.',
    next: 'The index is written beside the trace, and takes up to twice its size: put the trace in a writable folder with that much room.',
    engineText: output,
  });
