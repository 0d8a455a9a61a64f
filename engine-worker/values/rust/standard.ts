// Which visualizer each type of Rust and its standard library has.
import { splitTemplate } from '../../../analysis/expression/type-names';
import { isRustPointerName } from '../../../analysis/rust/names';
import { builtInType } from '../ctype';
import type { Datum } from '../datum';
import { btreeView, dequeView, hashView, iteratorView, linkedListView, textView, vecView } from './collections';
import { enumView } from './enums';
import { ioErrorView } from './io-error';
import { countedView, fatPointerView, utf8At } from './pointers';
import { typeArgument, unwrapped } from './types';
import { holding, rustFields, type RustView, type RustVisualizer } from './view';

const NANOSECONDS = { s: 1_000_000_000n, ms: 1_000_000n, µs: 1000n, ns: 1n };

const member =
  (...paths: string[]): RustVisualizer =>
  (datum) =>
    holding(datum.find(...paths));

function refCell(datum: Datum): RustView | undefined {
  const borrows = unwrapped(datum.member('borrow'))?.integer ?? 0n;
  if (borrows === 0n) return holding(datum.find('value.value'));
  return holding(datum.find('value.value'), borrows < 0n ? 'mutably borrowed' : 'borrowed');
}

function mutex(datum: Datum): RustView | undefined {
  const isSet = (...paths: string[]): boolean => Boolean(unwrapped(datum.find(...paths))?.integer);
  const states = [isSet('inner.futex', 'inner.state') && 'locked', isSet('poison') && 'poisoned'];
  return holding(datum.find('data.value'), states.filter(Boolean).join(', ') || undefined);
}

/** What a guard or a `Ref` gives access to. */
function guard(datum: Datum): RustView | undefined {
  const pointer = unwrapped(datum.find('lock', 'data', 'value'));
  if (pointer?.type.kind !== 'pointer') return holding(pointer);
  return holding(datum.member('lock') ? pointer.pointee.find('data.value') : pointer.pointee);
}

function atomic(datum: Datum): RustView | undefined {
  if (datum.type.name.endsWith('::AtomicBool')) return holding(datum.part(0, builtInType('bool')));
  return holding(datum.type.name.includes('::Atomic<') ? datum.part(0, typeArgument(datum)) : unwrapped(datum));
}

/** As `{:?}` prints it. */
function duration(datum: Datum): RustView | undefined {
  const seconds = datum.member('secs');
  const nanos = unwrapped(datum.member('nanos'));
  if (!seconds || !nanos) return undefined;
  const total = seconds.integer * NANOSECONDS.s + nanos.integer;
  const [unit, size] = Object.entries(NANOSECONDS).find(([, each]) => total >= each) ?? ['ns', 1n];
  const fraction = String(size + (total % size)).replace(/^1|0+$/g, '');
  return { line: `${total / size}${fraction && `.${fraction}`}${unit}`, named: Object.entries({ secs: seconds, nanos }) };
}

const range =
  (dots: string): RustVisualizer =>
  (datum) => {
    const start = datum.member('start');
    const end = datum.member('end');
    if (!start || !end) return undefined;
    const named = Object.entries({ start, end });
    return start.type.kind === 'int' ? { line: `${start.integer}${dots}${end.integer}`, named } : { named };
  };

function cString(datum: Datum): RustView | undefined {
  const start = datum.find('inner.data_ptr');
  const withTerminator = datum.find('inner.length');
  return start && withTerminator?.integer ? utf8At(start.integer, withTerminator.integer - 1n) : undefined;
}

/** By the crate and the type's own name: the modules between them change from one release to the next. */
const VISUALIZERS: Record<string, RustVisualizer> = {
  enum2$: enumView,
  tuple$: (datum) => ({ named: rustFields(datum) }),
  'alloc Box': fatPointerView,
  'alloc Rc': countedView,
  'alloc Arc': countedView,
  'alloc Weak': countedView,

  'alloc String': (datum) => textView(datum.member('vec')),
  'alloc CString': cString,
  'std OsString': (datum) => textView(datum.find('inner.inner.bytes')),
  'std PathBuf': (datum) => textView(datum.find('inner.inner.inner.bytes')),

  'alloc Vec': vecView,
  'alloc VecDeque': dequeView,
  'alloc LinkedList': linkedListView,
  'alloc IntoIter': iteratorView,
  'core Iter': iteratorView,
  'core IterMut': iteratorView,
  'alloc BinaryHeap': member('data'),
  'alloc BTreeMap': (datum) => btreeView(datum, 'map'),
  'alloc BTreeSet': (datum) => btreeView(datum, 'set'),
  'std HashMap': (datum) => hashView(datum, 'map'),
  'std HashSet': (datum) => hashView(datum, 'set'),
  'hashbrown HashMap': (datum) => hashView(datum, 'map'),
  'hashbrown HashSet': (datum) => hashView(datum, 'set'),

  'core Cell': member('value.value'),
  'core UnsafeCell': member('value'),
  'core RefCell': refCell,
  'core Ref': guard,
  'core RefMut': guard,
  'std Mutex': mutex,
  'std RwLock': mutex,
  'std MutexGuard': guard,
  'std RwLockReadGuard': guard,
  'std RwLockWriteGuard': guard,
  'core Atomic': atomic,

  'core ManuallyDrop': member('value'),
  'core Pin': member('pointer', '__pointer'),
  'core NonNull': member('pointer'),
  'core Unique': member('pointer'),
  'core Wrapping': member('__0'),
  'core NonZero': (datum) => holding(unwrapped(datum)),
  'core Range': range('..'),
  'core RangeInclusive': range('..='),
  'std Error': ioErrorView,
  'core Duration': duration,
};

function visualizerOf(typeName: string): RustVisualizer | undefined {
  const { template } = splitTemplate(typeName);
  if (isRustPointerName(template)) return fatPointerView;
  const key = template.replace(/^(core|alloc|std|hashbrown)::([a-z_\d]+::)+/, '$1 ').replace(/^core Atomic\w+$/, 'core Atomic');
  return Object.hasOwn(VISUALIZERS, key) ? VISUALIZERS[key] : undefined;
}

const visualizerFor = ({ target, type }: Datum): RustVisualizer | undefined =>
  type.kind === 'struct' ? target.whileLoaded(`rust visualizer ${type.name}`, () => visualizerOf(type.name)) : undefined;

export const rustView = (datum: Datum): RustView | undefined => visualizerFor(datum)?.(datum);

/** For a value that is met outside a frame of Rust's. A program's own structure looks the same in both languages. */
export const isKnownAsRust = (datum: Datum): boolean => visualizerFor(datum) !== undefined;
