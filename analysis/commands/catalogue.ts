import { ENGINE_COMMANDS } from './engine-commands';
import { EXTENSION_COMMANDS } from './extension-commands';

export interface CommandEntry {
  /** Safe in a URI. */
  id: string;
  name: string;
  syntax: string;
  example: string;
  targets: string[];
  summary: string;
  /** The typed tool that does the same. */
  tool?: string;
  /** It is in an extension DLL, which only WinDbg's and the SDK's engines have. */
  extension: boolean;
}

const TARGETS: Record<string, string> = { d: 'dump', l: 'live', k: 'kernel', t: 'trace' };
const MARK_NAMES: Record<string, string> = {
  '?': 'question',
  '~': 'tilde',
  '|': 'bar',
  '#': 'hash',
  $: 'dollar',
  '<': 'less',
  '>': 'greater',
  '*': 'star',
  '+': 'plus',
  '-': 'minus',
};

/** `.reload` becomes `dot-reload`, and `~*k` becomes `tilde-star-k`. */
function idOf(name: string): string {
  return name
    .replace(/^[.!]/, (mark) => (mark === '.' ? 'dot-' : 'bang-'))
    .replace(/[?~|#$<>*+]|-$/g, (mark) => `-${MARK_NAMES[mark]}-`)
    .replace(/-+/g, '-')
    .replace(/^-|-$/g, '');
}

/** A row is: syntax ¦ example ¦ targets ¦ typed tool ¦ summary. */
function parseRow(row: string): CommandEntry {
  const [syntax = '', example, targets, tool, summary = ''] = row.split('¦').map((cell) => cell.trim());
  const name = syntax.split(' ')[0]!;
  return {
    id: idOf(name),
    name,
    syntax,
    example: example || syntax,
    targets: targets ? [...targets].map((letter) => TARGETS[letter]!) : Object.values(TARGETS),
    summary,
    tool: tool || undefined,
    extension: name.startsWith('!'),
  };
}

export const COMMANDS: CommandEntry[] = [ENGINE_COMMANDS, EXTENSION_COMMANDS].flatMap((table) => table.trim().split('\n').map(parseRow));
