// The argument and result shapes that several tools share.
import { z } from 'zod';
import { badArgument } from '../common/errors/session';

export const text = z.string().min(1).max(32_000);
export const count = (most: number): z.ZodOptional<z.ZodNumber> => z.number().int().min(1).max(most).optional();
export const flag = z.boolean().optional();
export const id = z
  .number()
  .int()
  .min(0)
  .max(2 ** 32 - 1);

/** Decimal, 0x, the backtick form, or an expression. A JSON number past 2^53 has already lost digits, so it is refused. */
export const address = z.union([z.string().min(1).max(2048), z.number().int().min(0)]).transform(String);

/** A number, which may be written in hex. */
export const numeric = (most: number): z.ZodType<number, string | number> =>
  z.union([z.number(), z.string()]).transform(Number).pipe(z.number().int().min(1).max(most));

export const session = { session_id: z.string().optional() };
export const where = { ...session, thread: id.optional(), frame: id.optional() };
export const paging = { limit: count(10_000), cursor: z.string().optional() };
export const steps = { count: count(10_000) };
export const timeout = { timeout_ms: z.number().int().min(0).max(3_600_000).optional() };

export const items = (shape: z.ZodRawShape = {}): z.ZodType => z.array(z.looseObject(shape));
export const page = { total: z.number().optional(), cursor: z.string().optional() };
export const frame = {
  address: z.string(),
  module: z.string().optional(),
  function: z.string().optional(),
  file: z.string().optional(),
  line: z.number().optional(),
};
export const value = { name: z.string(), type: z.string().optional(), value: z.unknown().optional(), children: items().optional() };
export const opened = { session_id: z.string(), kind: z.string(), state: z.string() };
export const output = { output: z.string(), cursor: z.string().optional() };
export const stop = {
  state: z.string(),
  reason: z.string().optional(),
  frame: z.looseObject(frame).optional(),
  source: z.string().optional(),
  exit_code: z.number().optional(),
  output: z.string().optional(),
};

/** `KEY=VALUE` strings as an object. */
export function variablesFrom(entries: string[]): Record<string, string> {
  const bad = entries.findIndex((entry) => entry.indexOf('=') < 1);
  if (bad >= 0) throw badArgument(`Entry ${bad + 1} of \`env\` is not KEY=VALUE.`, 'Give each variable a name and an equals sign.');
  return Object.fromEntries(entries.map((entry) => [entry.slice(0, entry.indexOf('=')), entry.slice(entry.indexOf('=') + 1)]));
}
