// The views of the standard library's types, by their names.
import { gccExceptionMessage } from '../../../analysis/facts/gcc-thrown';
import { splitTemplate } from '../../../analysis/expression/type-names';
import { readerOf } from '../../target/reader';
import type { Datum } from '../datum';
import { errorCode } from './error-code';
import { GNU } from './gnu';
import { GNU_ITERATORS } from './gnu-iterators';
import { inArray, iteratorView, reversed, type Cursor } from './iterators';
import { MICROSOFT } from './microsoft';
import { MICROSOFT_ITERATORS } from './microsoft-iterators';
import { calendarDate, duration, timePoint } from './times';
import { anyView, functionView } from './type-erasure';
import { argumentOf, bitsAt, numberArgument, type View, type Visualizer } from './view';

/** More would not fit in a line of a Variables view. */
const MOST_BITS_IN_LINE = 128;

const adaptor: Visualizer = (datum) => {
  const container = datum.member('c');
  return container && standardView(container);
};

function pair(datum: Datum): View | undefined {
  const first = datum.member('first');
  const second = datum.member('second');
  return first && second && { named: Object.entries({ first, second }) };
}

function atomic(datum: Datum): View | undefined {
  const type = argumentOf(datum, 0);
  // An atomic smart pointer has a layout of its own.
  if (!type || type.size > datum.type.size || /^std::(shared|weak)_ptr/.test(type.name)) return undefined;
  return { same: (datum.member('_Storage') ?? datum).part(0, type) };
}

/** The highest bit comes first in its line, as `to_string` has it. */
function bitset(datum: Datum): View | undefined {
  const words = datum.find('_Array', '_M_w');
  if (words?.address === undefined) return undefined;
  const view = bitsAt(datum, words.address, numberArgument(datum, 0));
  const { count = 0 } = view;
  if (count > MOST_BITS_IN_LINE) return view;
  const bytes = words.bytes();
  const digits = Array.from({ length: count }, (_, index) => (bytes[Math.floor(index / 8)]! >> (index % 8)) & 1);
  return { ...view, display: digits.reverse().join('') };
}

const path: Visualizer = (datum) => {
  const text = datum.find('_Text', '_M_pathname');
  return text && standardView(text);
};

const referenceWrapper: Visualizer = (datum) => {
  const referent = datum.find('_Ptr', '_M_data')?.pointee;
  return referent && { same: referent, pointee: referent };
};

/** clang's PDBs only declare libstdc++'s exception classes, so there would be nothing else to show. */
function undefinedException({ target, type, address }: Datum): View | undefined {
  if (type.size > 0 || !address || target.arch !== 'x64') return undefined;
  const value = gccExceptionMessage(readerOf(target), address);
  return value === undefined ? undefined : { shown: { value, display: JSON.stringify(value) } };
}

/** The same in both libraries. */
const COMMON: Record<string, Visualizer> = {
  pair,
  atomic,
  stack: adaptor,
  queue: adaptor,
  priority_queue: adaptor,
  bitset,
  reference_wrapper: referenceWrapper,
  function: functionView,
  any: anyView,
  error_code: errorCode,
  error_condition: errorCode,
  'chrono::duration': duration,
  'chrono::time_point': timePoint,
  'chrono::year_month_day': calendarDate,
  'filesystem::path': path,
};

export const isStandard = ({ type }: Datum): boolean => /^(std|__gnu_cxx)::/.test(type.name);

const templateOf = ({ type }: Datum): string => splitTemplate(type.name).template.replace(/^std::|__cxx11::/g, '');

/** What the first table that has the name, and knows the layout, makes of it. */
function fromTables<T>(tables: Record<string, (datum: Datum) => T | undefined>[], name: string, datum: Datum): T | undefined {
  for (const table of tables) {
    const found = Object.hasOwn(table, name) ? table[name]!(datum) : undefined;
    if (found) return found;
  }
  return undefined;
}

function cursorOf(iterator: Datum): Cursor | undefined {
  if (iterator.type.kind === 'pointer') return inArray(iterator);
  const name = templateOf(iterator).replace(/(const|unchecked)_/g, '');
  if (name !== 'reverse_iterator') return fromTables([MICROSOFT_ITERATORS, GNU_ITERATORS], name, iterator);
  const base = iterator.member('current');
  const cursor = base && templateOf(base) !== name ? cursorOf(base) : undefined;
  return cursor && reversed(cursor);
}

export function standardView(datum: Datum): View | undefined {
  if (!isStandard(datum)) return undefined;
  const cursor = cursorOf(datum);
  if (cursor) return iteratorView(datum, cursor);
  return fromTables([COMMON, MICROSOFT, GNU], templateOf(datum), datum) ?? undefinedException(datum);
}
