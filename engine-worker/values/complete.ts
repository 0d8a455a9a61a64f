import { FirstChanceError } from '../../common/errors/error';
import { matchingSymbols } from '../target/symbol-search';
import type { Target } from '../target/target';
import { viewOf } from './containers';
import { Unavailable } from './datum';
import { Evaluator } from './evaluate';
import { Arena } from './model';
import { localsOf } from './names';
import { fieldsOf } from './shape';

const MOST_NAMES = 200;

/** The names that could finish the last word of an expression. */
export function complete(target: Target, text: string, frame: number | undefined): string[] {
  const { site } = target.stacks.enter(frame);
  const [, owner, word = ''] = /(?:([\w:!\][.>-]*[\w\]])(?:\.|->))?(\w*)$/.exec(text.slice(-300)) ?? [];
  const starts = (name: string): boolean => name.toLowerCase().startsWith(word.toLowerCase());
  using arena = new Arena();
  if (!owner) {
    const module = target.modules.at(site);
    const globals = module && word.length > 1 ? matchingSymbols(target, module, `${word}*`, MOST_NAMES) : [];
    return [...new Set([...localsOf(target), ...globals].map(({ name }) => name).filter(starts))];
  }
  try {
    const { referent } = new Evaluator(target, arena, 'none').run(owner).datum;
    return fieldsOf(referent.type.kind === 'pointer' ? referent.pointee : (viewOf(referent, arena)?.pointee ?? referent))
      .map(([name]) => name)
      .filter(starts);
  } catch (error) {
    if (error instanceof FirstChanceError || error instanceof Unavailable) return [];
    throw error;
  }
}
