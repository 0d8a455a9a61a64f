// JSON files that people edit. Comments and trailing commas are allowed, as in the editor's own settings.
import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser/lib/esm/main.js';
import { badTextFile } from '../../common/errors/files';
import type { Advice } from '../../common/errors/remedy';
import { lineAt } from './text';

const BACKSLASH = 'a backslash must be written twice, as in "C:\\\\symbols"';

const REASONS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidEscapeCharacter: BACKSLASH,
  InvalidUnicode: BACKSLASH,
  UnexpectedEndOfString: 'a quotation mark is not closed',
  InvalidSymbol: 'it has a word or a sign outside straight double quotation marks',
  CommaExpected: 'a comma is missing',
  ColonExpected: 'a colon is missing',
  ValueExpected: 'a value is missing',
  CloseBraceExpected: 'a } is missing',
  CloseBracketExpected: 'a ] is missing',
  EndOfFileExpected: 'more follows its end',
};

/** `text` is that of the file at `path`. The error quotes none of it, since it may hold keys. */
export function parseJsonFile(path: string, text: string, advice: Advice): unknown {
  if (!text.trim()) throw badTextFile(path, undefined, 'it is empty', advice);
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return value;
  const reason = REASONS[printParseErrorCode(first.error)];
  throw badTextFile(path, lineAt(text, first.offset), `it is not valid JSON${reason ? `: ${reason}` : ''}`, advice);
}
