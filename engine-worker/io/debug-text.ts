// Text that a program gives to OutputDebugStringA.
import { isAscii, isUtf8 } from 'node:buffer';
import { kernel32 } from '../win32/library';

const wideCharToMultiByte = kernel32('int WideCharToMultiByte(uint32, uint32, str16, int, void *, int, void *, void *)');
const CP_ACP = 0;
const WC_NO_BEST_FIT_CHARS = 0x400;
/** In any ANSI code page, for one UTF-16 unit. */
const MOST_BYTES_PER_CHARACTER = 2;

/** `undefined` if the system's code page lacks one of its characters, or is itself UTF-8, for which the call refuses these arguments. */
function inAnsiCodePage(text: string): Buffer | undefined {
  const bytes = Buffer.alloc(text.length * MOST_BYTES_PER_CHARACTER);
  const usedDefault = Buffer.alloc(4);
  const count = wideCharToMultiByte(CP_ACP, WC_NO_BEST_FIT_CHARS, text, text.length, bytes, bytes.length, null, usedDefault);
  return count > 0 && usedDefault.readInt32LE() === 0 ? bytes.subarray(0, count) : undefined;
}

/** The engine reads the program's bytes in the system's code page. Where they were valid UTF-8, they were meant as that. */
export function debugText(text: string): string {
  if (isAscii(Buffer.from(text))) return text;
  const bytes = inAnsiCodePage(text);
  return bytes && isUtf8(bytes) ? bytes.toString() : text;
}
