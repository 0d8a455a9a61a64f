// The names that could finish the last word of an expression.
import { FirstChanceError } from '../../common/errors/error';
import { matchingSymbols } from '../target/symbol-search';
import type { Target } from '../target/target';
import { withCaptures } from './captures';
import { viewOf } from './containers';
import { Unavailable } from './datum';
import { Evaluator } from './evaluate';
import { localsOf } from './locals';
import { Arena } from './model';
import { referentOf } from './rust/shape';
import { rustView } from './rust/standard';
import { inRustFrame } from './rust/types';
import { rustFields } from './rust/view';
import { fieldsOf } from './shape';

/** More than anyone scrolls through before typing another letter. */
const MOST_GLOBALS = 200;
/** The pattern below takes quadratic time, so it sees only the end of a long line. */
const LONGEST_TAIL = 300;
/** `order.items[2]->pri` has the owner `order.items[2]` and the word `pri`. */
const LAST_WORD = /(?:(?<owner>[\w:!\][.>-]*[\w\]])(?:\.|->))?(?<word>\w*)$/;

function variableNames(target: Target, site: bigint, word: string): string[] {
  const module = target.modules.at(site);
  // One letter would match much of the module.
  const globals = module && word.length > 1 ? matchingSymbols(target, module, `${word}*`, MOST_GLOBALS) : [];
  return [...new Set([...withCaptures(localsOf(target)), ...globals].map(({ name }) => name))];
}

function memberNames(target: Target, owner: string): string[] {
  using arena = new Arena();
  try {
    const referent = referentOf(new Evaluator(target, arena, 'none').run(owner).datum);
    if (inRustFrame(target)) return (rustView(referent)?.named ?? rustFields(referent)).map(([name]) => name);
    const object = referent.type.kind === 'pointer' ? referent.pointee : (viewOf(referent, arena)?.pointee ?? referent);
    return fieldsOf(object).map(([name]) => name);
  } catch (error) {
    // The user is still typing.
    if (error instanceof FirstChanceError || error instanceof Unavailable) return [];
    throw error;
  }
}

export function complete(target: Target, text: string, frame: number | undefined): string[] {
  const { site } = target.stacks.enter(frame);
  const { owner, word = '' } = LAST_WORD.exec(text.slice(-LONGEST_TAIL))?.groups ?? {};
  const names = owner ? memberNames(target, owner) : variableNames(target, site, word);
  return names.filter((name) => name.toLowerCase().startsWith(word.toLowerCase()));
}
