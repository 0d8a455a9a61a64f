import { FirstChanceError, messageOf, systemCodeOf } from './error';
import type { Advice } from './remedy';

/** Turns a failed file operation into words. */
export function fileError(path: string, error: unknown, doing = 'read'): FirstChanceError {
  if (error instanceof FirstChanceError) return error;
  const code = systemCodeOf(error);
  if (code === 'ENOENT' || code === 'ENOTDIR')
    return new FirstChanceError({ code: 'not-found', what: `${path} does not exist.`, next: 'Check the path.' });
  if (code === 'EACCES' || code === 'EPERM' || code === 'EROFS') {
    return new FirstChanceError({
      code: 'no-permission',
      what: `Permission to ${doing} ${path} was denied.`,
      next: 'Give your account access to it, or use another place.',
    });
  }
  if (code === 'ENOSPC')
    return new FirstChanceError({
      code: 'disk-full',
      what: `The disk is full, so FirstChance could not ${doing} ${path}.`,
      next: 'Free some space and try again.',
    });
  return new FirstChanceError({
    code: 'file-error',
    what: `FirstChance could not ${doing} ${path}.`,
    next: 'Check the path and try again.',
    engineText: messageOf(error),
  });
}

export const noTemporaryFolder = (folder: string, error: unknown): FirstChanceError =>
  new FirstChanceError({
    code: 'no-temporary-folder',
    what: `The temporary folder ${folder} ${systemCodeOf(error) === 'ENOENT' ? 'does not exist' : 'cannot be written to'}.`,
    next: `Set ${process.platform === 'win32' ? 'TEMP' : 'TMPDIR'} to a folder that you can write to.`,
    engineText: systemCodeOf(error) === 'ENOENT' ? undefined : messageOf(error),
  });

export const notADump = (
  path: string,
  why: string,
  next: Advice = 'Give a Windows crash dump (.dmp), or a .zip, .cab or .gz that holds one.',
): FirstChanceError => new FirstChanceError({ code: 'not-a-dump', what: `${path} ${why}.`, next });

export const foreignDump = (path: string, system: string): FirstChanceError =>
  new FirstChanceError({
    code: 'foreign-dump',
    what: `${path} is a minidump from ${system}, not from Windows.`,
    next: 'Use minidump-stackwalk or lldb for it.',
  });

export const damagedDump = (path: string, why: string, engineText?: string): FirstChanceError =>
  new FirstChanceError({
    code: 'damaged-dump',
    what: `${path} is damaged: ${why}.`,
    next: 'Copy it again from where it was written, or collect a new dump.',
    engineText,
  });

export const badArchive = (path: string, why: string): FirstChanceError =>
  new FirstChanceError({
    code: 'bad-archive',
    what: `The archive ${path} cannot be unpacked: ${why}.`,
    next: 'Copy it again, or unpack it yourself and open the dump inside.',
  });

export const archiveBomb = (path: string, why: string): FirstChanceError =>
  new FirstChanceError({
    code: 'archive-bomb',
    what: `${path} looks like an archive bomb: ${why}.`,
    next: 'If you trust it, unpack it yourself and open the dump inside.',
  });

export const noDumps = (where: string): FirstChanceError =>
  new FirstChanceError({
    code: 'no-dumps',
    what: `No crash dumps were found in ${where}.`,
    next: 'Give a folder that holds dumps, or the dumps themselves.',
  });

export const badBaseline = (path: string, why: string): FirstChanceError =>
  new FirstChanceError({
    code: 'bad-baseline',
    what: `${path} cannot be a baseline: ${why}.`,
    next: 'Give a folder of dumps, or the whole JSON result of an earlier triage.',
  });

export const fileExists = (path: string): FirstChanceError =>
  new FirstChanceError({ code: 'file-exists', what: `${path} exists already.`, next: 'Give the name of a new file.' });

export const badTextFile = (path: string, line: number | undefined, why: string, next: Advice): FirstChanceError =>
  new FirstChanceError({ code: 'bad-file', what: `${path}${line ? `, line ${line}` : ''}: ${why}.`, next });

export const unknownEncoding = (name: string): FirstChanceError =>
  new FirstChanceError({
    code: 'unknown-encoding',
    what: `There is no encoding named ${name}.`,
    next: 'Use a name such as utf8, windows1252, windows1251, cp850, gbk, shiftjis or utf16le.',
    fault: 'usage',
  });

export const newerFormat = (path: string, found: unknown): FirstChanceError =>
  new FirstChanceError({
    code: 'newer-format',
    what: `${path} has format ${String(found)}, which this version does not know.`,
    next: 'Update FirstChance.',
  });

export const noSuchFile = (path: string): FirstChanceError => fileError(path, Object.assign(new Error(), { code: 'ENOENT' }));
