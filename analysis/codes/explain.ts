import { badArgument } from '../../common/errors/session';
import { hex, type Hex } from '../../common/hex';
import { judgeException } from '../diagnosis/exception-rules';
import { bugcheckMeaning } from './bugchecks';
import { FAST_FAIL } from './fast-fail';
import { codeIn, nameIn, type NameTable } from './names';

export interface Meaning {
  kind: NameTable | 'fast-fail';
  name: string;
  description?: string;
  parameters?: string[];
}

const TABLES: NameTable[] = ['exception', 'ntstatus', 'hresult', 'win32', 'bugcheck'];

function parseCode(input: string | number): number {
  const text = String(input)
    .trim()
    .replace(/^0xffffffff`?(?=[\da-f]{8}$)/i, '0x');
  const fastFail = Object.entries(FAST_FAIL).find(([, [name]]) => name === text.toUpperCase())?.[0];
  const named = TABLES.map((table) => codeIn(table, text)).find((code) => code !== undefined) ?? fastFail;
  // Eight digits that start like a failure code are hex, as the event log and the debugger print them.
  const code =
    named !== undefined
      ? Number(named)
      : /^([8c-e][\da-f]{7}|\d*[a-f][\da-f]*)$/i.test(text)
        ? parseInt(text, 16)
        : /^(0x[\da-f]+|-?\d+)$/i.test(text)
          ? Number(text)
          : NaN;
  if (!(code >= -(2 ** 31) && code < 2 ** 32))
    throw badArgument(
      `${JSON.stringify(input)} is neither a 32-bit code nor a name that is known.`,
      'Give it as 0xc0000005, -1073741819 or STATUS_ACCESS_VIOLATION.',
    );
  return code >>> 0;
}

/** Every reading of a code: a small number means different things in different places. */
export function explainCode(input: string | number): { code: Hex; decimal: number; meanings: Meaning[] } {
  const code = parseCode(input);
  const meanings = TABLES.flatMap((kind): Meaning[] => {
    const name = nameIn(kind, code);
    if (!name) return [];
    if (kind === 'bugcheck')
      return [{ kind, name, description: bugcheckMeaning(code).meaning, parameters: bugcheckMeaning(code).parameters }];
    const { category, what } = judgeException({ code, address: '0x0', parameters: [], pointerSize: 8 });
    const description =
      code === 0xc0000409
        ? 'Any fast fail; the first exception parameter says which'
        : code === 0xe06d7363
          ? 'A C++ exception'
          : category === 'exception'
            ? undefined
            : what;
    return [{ kind, name, description }];
  });
  const [win32, status] = [
    code >>> 16 === 0x8007 && nameIn('win32', code & 0xffff),
    code >>> 28 === 0xd && nameIn('ntstatus', code ^ 0x10000000),
  ];
  if (win32) meanings.push({ kind: 'hresult', name: `HRESULT_FROM_WIN32(${win32})`, description: `Win32 error ${code & 0xffff}` });
  if (status) meanings.push({ kind: 'hresult', name: `HRESULT_FROM_NT(${status})` });
  const fastFail = FAST_FAIL[code];
  if (fastFail) meanings.push({ kind: 'fast-fail', name: fastFail[0], description: fastFail[1] });
  return { code: hex(code), decimal: code | 0, meanings };
}
