import { statSync } from 'node:fs';
import { fileError } from '../../common/errors/files';
import { openFile } from '../../common/open-file';
import type { ArchiveFormat } from './archive';

export type TargetFormat = 'user-dump' | 'kernel-dump' | 'image' | 'trace';

export type Sniffed = { format: TargetFormat } | { archive: ArchiveFormat } | { problem: string; next?: string };

/** Signatures come first; the rest is room for a web page's first tag after its comments. */
const HEAD_SIZE = 512;

export const isNamedLikeDump = (path: string): boolean => /\.(dmp|mdmp|hdmp|kdmp|dump|minidump)(\.(gz|zip|cab))?$/i.test(path);

/** What a file is, by its content. Only a trace is known by its name: its format is not published. */
export function sniff(path: string): Sniffed {
  let head: string;
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return { problem: 'is a folder', next: 'Give one dump, or triage the whole folder.' };
    if (!stats.isFile()) return { problem: 'is not a regular file' };
    using file = openFile(path);
    head = file.read(0, HEAD_SIZE).toString('latin1');
  } catch (error) {
    throw fileError(path, error);
  }
  if (!head) return { problem: 'is empty', next: 'The program that wrote it was probably stopped first; collect a new dump.' };
  if (/^(MDMP|USERDUMP|USERDU64)/.test(head)) return { format: 'user-dump' };
  if (/^(PAGEDUMP|PAGEDU64)/.test(head)) return { format: 'kernel-dump' };
  if (head.startsWith('MZ')) return { format: 'image' };
  if (head.startsWith('PK\x03\x04') || head.startsWith('PK\x05\x06')) return { archive: 'zip' };
  if (head.startsWith('MSCF')) return { archive: 'cab' };
  if (head.startsWith('\x1f\x8b')) return { archive: 'gzip' };
  if (/\.(run|ttd)$/i.test(path)) return { format: 'trace' };
  if (/<(!doctype html|html|head|body)\b/i.test(head))
    return {
      problem: 'is a web page (HTML), not a dump',
      next: 'The download probably returned a sign-in or error page; download the dump again.',
    };
  if (head.startsWith('Microsoft C/C++'))
    return { problem: 'is a PDB (symbols), not a dump', next: "Open the dump, and give this file's folder as a symbol path." };
  if (head.startsWith('\x7fELF')) return { problem: 'is a Linux (ELF) file, not a Windows dump', next: 'Use gdb or lldb for it.' };
  if (head.startsWith('\xcf\xfa\xed\xfe')) return { problem: 'is a macOS (Mach-O) file, not a Windows dump', next: 'Use lldb for it.' };
  if (/^(7z\xbc\xaf|Rar!|\xfd7zXZ|BZh|\x28\xb5\x2f\xfd)/.test(head))
    return { problem: 'is an archive of a kind that FirstChance does not unpack', next: 'Unpack it, and open the dump inside.' };
  if (head.startsWith('version https://git-lfs'))
    return { problem: 'is a Git LFS pointer, not the dump itself', next: 'Run `git lfs pull`.' };
  if (/^\0+$/.test(head))
    return { problem: 'starts with zeroes where a dump has its header', next: 'It was not written to its end; collect a new dump.' };
  return {
    problem: /^[\t\n\r -~\x80-\xff]+$/.test(head)
      ? 'is a text file, not a dump'
      : 'is not a dump: it starts with no signature that the engine knows',
  };
}
