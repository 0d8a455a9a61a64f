import MiniSearch from 'minisearch';
import { COMMANDS, type CommandEntry } from './catalogue';

const STOP_WORDS = new Set('a an and are do does how i in is it its me my of on or show that the this to what which with'.split(' '));
let index: MiniSearch<CommandEntry> | undefined;

/** So that `listing` finds `list`. A short word is more likely a command's name. */
const stem = (word: string): string => (word.length > 4 ? word.replace(/(ing|ed|es|s|e)$/, '') : word);

/** Best first; a command's own name always wins. */
export function searchCommands(query: string): CommandEntry[] {
  if (!index) {
    index = new MiniSearch({
      fields: ['name', 'summary', 'tool'],
      processTerm: (term) => (STOP_WORDS.has(term.toLowerCase()) ? null : stem(term.toLowerCase())),
    });
    index.addAll(COMMANDS);
  }
  const found = index.search(query, {
    // A short term must match whole, because most commands are one letter away from another.
    boost: { name: 2, tool: 0.5 },
    prefix: (term) => term.length > 3,
    fuzzy: (term) => (term.length > 5 ? 1 : false),
  });
  const named = COMMANDS.filter(({ name }) => name === query.trim());
  return [...new Set([...named, ...found.map(({ id }) => COMMANDS.find((entry) => entry.id === id)!)])];
}
