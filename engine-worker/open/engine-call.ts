// For the engine's calls that start a session.
import { ComError, wide } from '../com/call';
import { reasonFor } from '../engine';

const kept: Buffer[] = [];

/** The engine reads such text during its first wait, long after the call that was given it. */
export function keep(text: string): Buffer {
  const buffer = wide(text);
  kept.push(buffer);
  return buffer;
}

/** Turns the engine's refusal into an error that says what failed. */
export function explained<T>(work: () => T, fail: (reason: string) => Error): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof ComError ? fail(reasonFor(error.hresult)) : error;
  }
}
