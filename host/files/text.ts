// Text files. A byte order mark says what one is in; without it, the user does, or it is UTF-8. Nothing is guessed.
import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import type { FirstChanceError } from '../../common/errors/error';
import { badTextFile, fileError, unknownEncoding } from '../../common/errors/files';
import { remedy } from '../../common/errors/remedy';

export interface DecodedText {
  text: string;
  /** Why the text cannot be trusted. */
  misread?: FirstChanceError;
}

/** Judged: several times the largest source file in common use, and far below a dump that was named by mistake. */
const LARGEST = 32 * 2 ** 20;
const REPLACEMENT_CHARACTER = '\ufffd';

let namedEncoding: (path: string) => string | undefined = () => process.env.FIRSTCHANCE_ENCODING;

/** For the editor, which has a setting for each folder and language. */
export function nameEncodingsWith(encodingOf: (path: string) => string | undefined): void {
  namedEncoding = encodingOf;
}

/** Their tables are large, so they are loaded only when text is read. The names of encodings are VS Code's, which uses iconv-lite too. */
export async function loadCodecs(): Promise<{ iconv: typeof import('iconv-lite'); getBOMEncoding(bytes: Uint8Array): string | null }> {
  const [iconv, { getBOMEncoding }] = await Promise.all([import('iconv-lite'), import('@exodus/bytes/encoding-lite.js')]);
  return { iconv: iconv.default, getBOMEncoding };
}

export async function checkEncoding(name: string | undefined): Promise<void> {
  if (!name) return;
  const { iconv } = await loadCodecs();
  if (!iconv.encodingExists(name)) throw unknownEncoding(name);
}

export const lineAt = (text: string, index: number): number => text.slice(0, index).split(/\r\n|\n|\r/).length;

export async function decodeText(bytes: Buffer, path: string): Promise<DecodedText> {
  const { iconv, getBOMEncoding } = await loadCodecs();
  const marked = getBOMEncoding(bytes);
  // VS Code's `utf8bom` only says how to save.
  const encoding = marked ?? (namedEncoding(path)?.replace(/^utf8bom$/i, 'utf8') || 'utf8');
  await checkEncoding(encoding);
  const text = iconv.decode(bytes, encoding);

  const misread = (index: number, why: string): DecodedText => ({
    text,
    // A mark wins over a named encoding, so naming one would not help.
    misread: badTextFile(path, lineAt(text, index), why, marked ? 'Save it again, as UTF-8.' : remedy('name-encoding')),
  });
  if (text.includes('\0'))
    return misread(text.indexOf('\0'), `read as ${encoding} it has null characters, as UTF-16 (utf16le) without a byte order mark does`);
  // A file may really hold that character; then its text encodes back to its bytes.
  if (text.includes(REPLACEMENT_CHARACTER) && !bytes.includes(iconv.encode(text, encoding)))
    return misread(text.indexOf(REPLACEMENT_CHARACTER), `it is not valid in the encoding ${encoding}`);
  // Any bytes are valid in most code pages, so a UTF-8 file among others would be garbled with no sign.
  if (!marked && !bytes.includes(0) && isUtf8(bytes) && bytes.toString() !== text)
    return misread(text.search(/[^\t-~]/), `it looks like UTF-8, but its encoding is named as ${encoding}`);
  return { text };
}

export function readSmallFile(path: string): Buffer {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > LARGEST)
      throw badTextFile(path, undefined, 'it is not a text file of at most 32 MiB', 'Check the path.');
    return readFileSync(path);
  } catch (error) {
    throw fileError(path, error);
  }
}

/** For files that are acted on: one wrong character refuses the file. */
export async function readText(path: string): Promise<string> {
  const { text, misread } = await decodeText(readSmallFile(path), path);
  if (misread) throw misread;
  return text;
}
