import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { badTextFile } from '../common/errors/files';
import { parseJsonFile } from '../host/files/json';
import { readText } from '../host/files/text';
import { ACCESS_LEVELS } from '../sessions/access/actor';
import { parseSourceMap } from './source-map';

const list = z.union([z.string().transform((item) => [item]), z.array(z.string())]);

/** The flags of `mcp`, which are also the keys of its configuration file. */
const OPTIONS = z
  .strictObject({
    http: z.coerce.string(),
    tokenFile: z.string(),
    allowHost: list,
    access: z.enum(ACCESS_LEVELS),
    tools: list.transform((groups) => groups.join()),
    symbols: list,
    natvis: list,
    offline: z.boolean(),
    encoding: z.string(),
    open: z.string(),
    pid: z.number().int().positive(),
    pause: z.enum(['per_query', 'frozen']),
    allowCalls: z.boolean(),
    screen: list,
    case: z.string(),
    sourceMap: list,
    sourceHost: list,
    maxSessions: z.number().int().positive(),
    historyMegabytes: z.number().int().positive(),
    historyMilliseconds: z.number().int().positive(),
    join: z.boolean(),
  })
  .partial();

export type McpOptions = z.output<typeof OPTIONS>;

/** Flags win over the file. Paths in the file are relative to it. */
export async function withConfig({ config, ...flags }: McpOptions & { config?: string }): Promise<McpOptions> {
  if (!config) return flags;
  const text = await readText(config);
  const advice = `It is a JSON object with any of: ${Object.keys(OPTIONS.shape).join(', ')}.`;
  const file = parseJsonFile(config, text, advice);
  if (typeof file !== 'object' || file === null || Array.isArray(file)) throw badTextFile(config, undefined, 'it is not an object', advice);
  const entries = Object.entries(file);
  const { data, error } = OPTIONS.safeParse(
    Object.fromEntries(entries.map(([key, value]) => [key.replace(/[-_](\w)/g, (_, letter: string) => letter.toUpperCase()), value])),
  );
  if (!data)
    throw badTextFile(config, undefined, error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '), advice);
  const local = (path: string | undefined): string | undefined => path && resolve(dirname(config), path);
  const symbols = data.symbols?.map((path) => (/[*;]|^https?:/.test(path) ? path : local(path)!));
  return {
    ...data,
    symbols,
    natvis: data.natvis?.map((path) => local(path)!),
    sourceMap: parseSourceMap(data.sourceMap, dirname(config)).map((pair) => pair.join('=')),
    tokenFile: local(data.tokenFile),
    open: local(data.open),
    case: local(data.case),
    ...flags,
  };
}
