// Natvis: the engine reads the files and evaluates them; this turns its objects into views.
import { attempt, ComError, E_BOUNDS } from '../com/call';
import type { IModelObject } from '../com/interfaces.generated';
import { link } from '../io/link';
import type { Target } from '../target/target';
import type { Child, View } from './containers/view';
import type { CType } from './ctype';
import { asUnavailable, Datum } from './datum';
import { conceptOf, CURRENT_CONTEXT, dataModel, displayOf, locationOf, ObjectKind, type Arena } from './model';
import { loadEmbeddedVisualizers } from './natvis-embedded';
import { loadStandardVisualizers } from './natvis-files';
import { elementOrEnd, randomAccess } from './natvis-index';
import { natvisSetOf } from './natvis-set';

// A visualizer runs on whatever is in memory, so it may never end. Each element takes the engine microseconds or more.
const MOST_ITEMS = 500;
const MOST_ELEMENTS = 2_000_000;
const DOES_NOT_FIT = 'Its visualizer cannot be evaluated: it names members that this type lacks, or memory that cannot be read.';

function itemsOf(target: Target, object: IModelObject, arena: Arena, view: View): Child[] {
  const items: Child[] = [];
  using keys = attempt(() => object.EnumerateKeyValues());
  for (let tries = 0; keys && tries < MOST_ITEMS; tries++) {
    try {
      const [name = '', value, metadata] = keys.GetNext();
      const item = arena.first([value, metadata]);
      // An item whose condition is false is listed all the same, with no value.
      if (item && ![ObjectKind.method, ObjectKind.noValue].includes(item.GetKind())) items.push([name, Datum.from(target, item)]);
    } catch (error) {
      if (!(error instanceof ComError)) throw error;
      if (error.hresult === E_BOUNDS) break;
      view.warning = `An item of its visualizer cannot be evaluated: ${error.detail ?? 'no reason given'}`;
    }
  }
  return items;
}

/** Whether its elements can be listed. An empty list ends in another way than one whose expressions fail. */
function canBeWalked(object: IModelObject, arena: Arena): boolean {
  try {
    arena.first(arena.keep(arena.keep(conceptOf(object, 'IIterableConcept'))!.GetIterator(object)).GetNext(0n, null));
    return true;
  } catch (error) {
    if (!(error instanceof ComError)) throw error;
    return error.hresult === E_BOUNDS;
  }
}

function* walkElements(target: Target, object: IModelObject, arena: Arena, view: View): Generator<Datum, void> {
  const iterable = arena.keep(conceptOf(object, 'IIterableConcept'));
  const iterator = arena.keep(attempt(() => iterable?.GetIterator(object)));
  if (!iterator) return;
  for (let count = 0; ; count++) {
    link.checkCancelled();
    const element = elementOrEnd(() => arena.first(iterator.GetNext(0n, null)));
    if (element instanceof ComError) view.warning = `Its visualizer fails after ${count} elements: ${asUnavailable(element).why}.`;
    if (!element || element instanceof ComError) return;
    if (count === MOST_ELEMENTS) {
      view.warning = `Its visualizer gives more than ${MOST_ELEMENTS} elements; the rest are left out.`;
      return;
    }
    yield Datum.from(target, element);
  }
}

/** The engine drops all natvis between two moments of history. Parsing it again takes as long as opening one, so it waits for a need. */
function needsOurFiles(target: Target, type: CType): boolean {
  const set = natvisSetOf(target);
  if (!target.pastStop || set.textsFrom('standard').length === 0) return true;
  return set.mayMatch(type.name);
}

/** The data model's object for a structure, if its type has a visualizer. */
function visualizedObject({ target, type, address }: Datum, arena: Arena, viewName?: string): IModelObject | undefined {
  const { host } = type;
  if (type.kind !== 'struct' || !host || address === undefined) return undefined;
  const { manager } = dataModel(target.engine);
  const location = locationOf(target.memory.toEngine(address));
  const create = (): IModelObject | undefined => arena.keep(attempt(() => manager.CreateTypedObject(CURRENT_CONTEXT, location, host)));
  const needsFiles = target.whileLoaded(`needs natvis ${type.name}`, () => needsOurFiles(target, type));
  if (needsFiles) loadStandardVisualizers(target);
  // Making an object is what has the engine look for a visualizer.
  const hasVisualizer = target.whileLoaded(`visualized ${type.name} ${viewName}`, () => {
    if (viewName === undefined) {
      if (needsFiles) natvisSetOf(target).restore();
      loadEmbeddedVisualizers(target);
    }
    return Boolean(create()?.GetNumberOfParentModels());
  });
  if (!hasVisualizer) return undefined;
  // One from a PDB may show members that ours are for.
  loadStandardVisualizers(target);
  return create();
}

export const hasNatvis = (datum: Datum, arena: Arena): boolean => visualizedObject(datum, arena) !== undefined;

function readView(datum: Datum, arena: Arena, viewName?: string): View | undefined {
  const { target } = datum;
  const object = datum.storage.object ?? visualizedObject(datum, arena, viewName);
  if (!object) return undefined;
  const view: View = { display: displayOf(object) };
  const named = itemsOf(target, object, arena, view);
  using iterable = conceptOf(object, 'IIterableConcept');
  const isWalkable = iterable !== undefined && canBeWalked(object, arena);
  const hasChildren = isWalkable || named.some(([, item]) => item.storage.problem?.kind !== 'error');
  // As when it is written for another version of a library. Visual Studio then shows the members too.
  if (!hasChildren && (iterable || named.length)) return { display: view.display, warning: DOES_NOT_FIT };
  if (iterable && !isWalkable) view.warning = DOES_NOT_FIT;
  if (isWalkable) {
    view.walk = () => walkElements(target, object, arena, view);
    view.endsWithRequest = true;
    Object.assign(view, randomAccess(target, object, arena));
  }
  if (named.length || iterable) view.named = named;
  return view.display !== undefined || view.named || view.warning ? view : undefined;
}

/** `viewName` is that of `,view(NAME)`. */
export function natvisView(datum: Datum, arena: Arena, viewName?: string): View | undefined {
  if (viewName === undefined) return readView(datum, arena);
  loadStandardVisualizers(datum.target);
  loadEmbeddedVisualizers(datum.target);
  return natvisSetOf(datum.target).inView(viewName, () => readView(datum, arena, viewName));
}
