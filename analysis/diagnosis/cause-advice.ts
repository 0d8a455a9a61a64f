// The next step for a bad value that has been named.
import type { Cause } from '../../reports/cause';
import { withBriefNames } from '../../reports/cause-text';
import type { Category } from '../../reports/schema';

/** Where the value was last kept, if that is not just an argument on its way. */
function holderOf({ origin, expression }: Cause): string | undefined {
  const last = origin.at(-1);
  return last?.kind === 'member' || last?.kind === 'global' ? last.name : expression;
}

function aboutZero(cause: Cause): string | undefined {
  const bad = cause.role === 'divisor' ? 'zero' : 'null';
  const last = cause.origin.at(-1);
  if (last?.kind === 'returned') return `Handle a result of ${bad} from ${last.name} in ${last.function}, or find why it gave one.`;
  if (last?.kind === 'constant') return `Give it a value in ${last.function}, or check for ${bad} before it is used.`;
  const holder = holderOf(cause);
  return holder && `Find where \`${holder}\` should have been set, or check it for ${bad}.`;
}

export function causeAdvice(category: Category, given: Cause): string | undefined {
  const cause = withBriefNames(given);
  const { role, expression, index, origin, passed_to: callee } = cause;
  if (role === 'element' && expression) return `Check ${index ? `\`${index}\`` : 'the index'} against the bounds before \`${expression}\`.`;
  if (role === 'buffer' && expression)
    return callee
      ? `Compare the size of \`${expression}\` with how much of it ${callee} was made to use, and check that it had not been freed.`
      : `Compare the size of \`${expression}\` with how far the code goes in it.`;
  if (category === 'null-dereference' || category === 'divide-by-zero') return aboutZero(cause);

  const holder = holderOf(cause);
  if (!holder) return undefined;
  if (category === 'uninitialized-memory') return `Set \`${holder}\` before it is read.`;
  if (category === 'use-after-free') return `Find what freed the memory that \`${holder}\` was read from; page heap records that stack.`;
  const last = origin.at(-1);
  if (last?.kind === 'returned') return `Check what ${last.name} returns in ${last.function}, and that it is still valid when it is used.`;
  if (last?.kind === 'constant') return `Give it a valid address in ${last.function}.`;
  return `Find what last wrote \`${holder}\`: in a live run, a data breakpoint on it stops there.`;
}
