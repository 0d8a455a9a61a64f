import { inspect } from 'node:util';
import { remedy, wordAdvice, type Advice, type Wording } from './remedy';

/** Whose move it is. The command line turns this into its exit status. */
export type Fault = 'input' | 'usage' | 'engine';

export interface ErrorData {
  /** Stable, kebab-case: scripts may rely on it. */
  code: string;
  /** What happened, in the user's terms. */
  what: string;
  /** The next step. */
  next: Advice;
  /** The engine's (or another program's) own words. */
  engineText?: string;
  /** `input` when absent. */
  fault?: Fault;
}

function describe({ what, next, engineText }: ErrorData, wording?: Wording): string {
  const details = engineText?.trim();
  return `${what} ${wordAdvice(next, wording)}`.trimEnd() + (details ? `\nDetails: ${details}` : '');
}

/** Every error that a user can meet. The files beside this one are the catalogue: one function for each code. */
export class FirstChanceError extends Error {
  constructor(readonly data: ErrorData) {
    super(describe(data));
    this.name = 'FirstChanceError';
  }

  get code(): string {
    return this.data.code;
  }

  /** `message` suits any reader; this is the same in one front end's words. */
  messageIn(wording: Wording): string {
    return describe(this.data, wording);
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === 'string' ? error : inspect(error, { depth: 1, breakLength: Infinity });
}

/** The `code` of a Node system error, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function asFirstChanceError(error: unknown): FirstChanceError {
  if (error instanceof FirstChanceError) return error;
  return new FirstChanceError({
    code: 'internal',
    what: `FirstChance failed unexpectedly: ${messageOf(error)}.`,
    next: remedy('report-bug'),
  });
}
