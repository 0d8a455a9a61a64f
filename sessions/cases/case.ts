// A case is a folder: case.json, written once, and one append-only file of records for each process that has written.
import { randomBytes } from 'node:crypto';
import { appendFileSync, chmodSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { badCase } from '../../common/errors/access';
import { asFirstChanceError } from '../../common/errors/error';
import { badTextFile, fileError, newerFormat } from '../../common/errors/files';
import { remedy } from '../../common/errors/remedy';
import { mapStrings } from '../../common/text';
import { writeAtomically } from '../../host/files/atomic';
import { parseJsonFile } from '../../host/files/json';
import { homeFolder } from '../../host/home';
import type { Actor } from '../access/actor';
import { maskConnection } from '../open/connections';

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_ .-]{0,99}$/u;

export interface CaseInfo {
  format: 1;
  name: string;
  created: string;
  problem?: string;
  target?: string;
  symbols?: string[];
}

export interface CaseRecord {
  time: string;
  by: Actor['kind'];
  client: string;
  session?: string;
  call: string;
  arguments?: unknown;
  result?: unknown;
  error?: string;
}

/** `damaged` counts lines that a kill cut short. */
export type Case = CaseInfo & { records: CaseRecord[]; damaged: number };

export type Call = Pick<CaseRecord, 'session' | 'call' | 'arguments'>;

/** Of the cases in the data folder. */
export function caseNames(): string[] {
  const folder = homeFolder('cases');
  return existsSync(folder) ? readdirSync(folder).filter((name) => NAME.test(name) && existsSync(join(folder, name, 'case.json'))) : [];
}

/** A bare name is a folder in the data folder; anything with a slash is a path. */
export function caseFolder(name: string): string {
  if (/[\\/]/.test(name)) return resolve(name);
  if (!NAME.test(name))
    throw badCase(`${JSON.stringify(name)} is not a name for a case.`, 'Use letters, digits, spaces, dots and dashes, or give a path.');
  return homeFolder('cases', name);
}

/** `password=…` and the like. `key=` counts only with a KDNET key's dots, since it is a common name for a variable. */
const NAMED_SECRET = /\b(key(?=\s*=\s*\w+\.)|password|token|secret)(\s*=\s*)[^\s,;"]+/gi;
const URL_CREDENTIALS = /(https?:\/\/)[^\s/@]+@/g;
const PLAIN_NAME = /^[\w-]+$/;

/** A profile's name is no secret, but a connection may have been given in its place. */
function isConnection(text: string, key: string): boolean {
  if (key === 'kernel' || key === 'profile') return !PLAIN_NAME.test(text);
  return key === 'connection' || key === 'remote';
}

/** Connections are masked whole, since they may not parse. Elsewhere a secret is known by its name. */
function maskText(text: string, key: string): string {
  if (isConnection(text, key)) return maskConnection(text);
  let masked = text;
  for (const token of [process.env.FIRSTCHANCE_TOKEN, process.env.FIRSTCHANCE_SYMBOL_TOKEN])
    if (token) masked = masked.replaceAll(token, '***');
  return masked.replace(NAMED_SECRET, '$1$2***').replace(URL_CREDENTIALS, '$1***@');
}

/** Any of a program's variables may be a secret, so only their names are kept. */
function maskSecrets<T>(value: T): T {
  const masked = mapStrings(value, maskText);
  const { env, environment } = (masked ?? {}) as { env?: unknown; environment?: unknown };
  if (!env && !environment) return masked;
  return {
    ...masked,
    // A list of NAME=VALUE, or an object.
    env: mapStrings(env, (text) => (Array.isArray(env) ? text.replace(/=.*/s, '=***') : '***')),
    environment: mapStrings(environment, (text, key) => (key === 'name' ? text : '***')),
  };
}

export function createCase(folder: string, details: Partial<CaseInfo>): CaseInfo {
  if (existsSync(join(folder, 'case.json'))) throw badCase(`The case ${folder} exists already.`, 'Add to it, or choose another name.');
  const info: CaseInfo = maskSecrets({ format: 1, name: basename(folder), created: new Date().toISOString(), ...details });
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (readdirSync(folder).length === 0) chmodSync(folder, 0o700);
    writeAtomically(join(folder, 'case.json'), `${JSON.stringify(info, null, 2)}\n`);
  } catch (error) {
    throw fileError(folder, error, 'write to');
  }
  return info;
}

/** We write UTF-8, but a case is passed around, and Notepad or PowerShell may have saved it with a byte order mark. */
function readCaseFile(path: string): string {
  try {
    return legacyHookDecode(readFileSync(path));
  } catch (error) {
    throw fileError(path, error);
  }
}

export function readCaseInfo(folder: string): CaseInfo {
  const path = join(folder, 'case.json');
  if (!existsSync(path)) throw badCase(`There is no case at ${folder}.`, remedy('start-case'));
  const advice = 'Mend it, or start another case.';
  const info = parseJsonFile(path, readCaseFile(path), advice) as CaseInfo | null;
  if (typeof info?.format !== 'number') throw badTextFile(path, undefined, 'its format is not a number', advice);
  if (info.format !== 1) throw newerFormat(path, info.format);
  return info;
}

export function readCase(folder: string): Case {
  const info = readCaseInfo(folder);
  const lines = readdirSync(folder)
    .filter((name) => /^calls-.*\.jsonl$/.test(name))
    .sort()
    .flatMap((name) => readCaseFile(join(folder, name)).split(/[\r\n]/))
    .map((line) => line.trim())
    .filter(Boolean);
  const records = lines.flatMap((line) => {
    try {
      const record = JSON.parse(line) as CaseRecord;
      return typeof record.time === 'string' && typeof record.call === 'string' ? [record] : [];
    } catch {
      return [];
    }
  });
  return { ...info, records: records.sort((a, b) => a.time.localeCompare(b.time)), damaged: lines.length - records.length };
}

export class CaseLog {
  private readonly file: string;
  private isFailing = false;

  /** Makes the case if there is none. `onFailure` is told once for each run of records that could not be written. */
  constructor(
    readonly folder: string,
    private readonly onFailure: (message: string) => void,
  ) {
    if (existsSync(join(folder, 'case.json'))) readCaseInfo(folder);
    else createCase(folder, {});
    this.file = join(folder, `calls-${Date.now()}-${randomBytes(3).toString('hex')}.jsonl`);
  }

  record({ kind, id }: Actor, entry: Omit<CaseRecord, 'time' | 'by' | 'client'>): void {
    const record: CaseRecord = {
      time: new Date().toISOString(),
      by: kind,
      client: id,
      ...maskSecrets(entry),
      arguments: maskSecrets(entry.arguments),
    };
    try {
      appendFileSync(this.file, `${JSON.stringify(record)}\n`, { mode: 0o600 });
      this.isFailing = false;
    } catch (error) {
      if (!this.isFailing) this.onFailure(fileError(this.file, error, 'write').message);
      this.isFailing = true;
    }
  }
}

/** Does the work, and records its result or its error. Work that was given up is no step of an investigation. */
export async function recorded<T>(
  log: CaseLog | undefined,
  actor: Actor,
  call: Call,
  work: PromiseLike<T>,
  resultOf: (value: T) => unknown = (value) => value,
): Promise<T> {
  try {
    const value = await work;
    log?.record(actor, { ...call, result: resultOf(value) });
    return value;
  } catch (thrown) {
    const { code, message } = asFirstChanceError(thrown);
    if (code !== 'interrupted') log?.record(actor, { ...call, error: message });
    throw thrown;
  }
}
