// Reaches the elements of a natvis view by their index, and finds how many there are.
import { attempt, ComError, E_BOUNDS, pointerArray } from '../com/call';
import type { IModelObject } from '../com/interfaces.generated';
import { VARIANT } from '../com/structures';
import type { Target } from '../target/target';
import type { View } from './containers/view';
import { opaqueType } from './ctype';
import { asUnavailable, Datum } from './datum';
import { conceptOf, dataModel, ObjectKind, VariantType, type Arena } from './model';

/** No array is this long: a visualizer that gives such an element checks no bounds. */
const IMPOSSIBLE_INDEX = 2 ** 31;
/** A list this short is always counted, however that is done. */
const ALWAYS_COUNTED = 32;
/** Measured: any element of an array takes about as long as its first, and a list's hundredth at least twenty times that. */
const SLOWDOWN_OF_A_WALK = 10;
/** So that a pause of the process is not taken for a walk, it must be slow this many times in a row. */
const SLOW_TRIES = 3;

/** `undefined` past the last element. Any other failure is the element's own. */
export function elementOrEnd(get: () => IModelObject | undefined): IModelObject | ComError | undefined {
  try {
    return get();
  } catch (error) {
    if (!(error instanceof ComError)) throw error;
    return error.hresult === E_BOUNDS ? undefined : error;
  }
}

function timeOf(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

/** The engine offers an index for CustomListItems too, and runs their loop from the start for each one. Only the time shows that. */
function isReachedByWalking(has: (index: number) => boolean, index: number): boolean {
  for (let tries = 0; tries < SLOW_TRIES; tries++) if (timeOf(() => has(index)) < SLOWDOWN_OF_A_WALK * timeOf(() => has(0))) return false;
  return true;
}

/** The data model does not tell an array's size, but refuses an index past it. So the size is searched for, where that is cheap. */
function countElements(has: (index: number) => boolean): number | undefined {
  let atLeast = 0;
  let tooMany = 1;
  while (has(tooMany - 1)) {
    if (tooMany > IMPOSSIBLE_INDEX || (tooMany > ALWAYS_COUNTED && isReachedByWalking(has, tooMany - 1))) return undefined;
    atLeast = tooMany;
    tooMany *= 2;
  }
  while (atLeast + 1 < tooMany) {
    const middle = Math.floor((atLeast + tooMany) / 2);
    if (has(middle - 1)) atLeast = middle;
    else tooMany = middle;
  }
  return atLeast;
}

/** For a visualizer whose elements can be reached by their index. */
export function randomAccess(target: Target, object: IModelObject, arena: Arena): Pick<View, 'count' | 'at'> | undefined {
  const indexable = arena.keep(conceptOf(object, 'IIndexableConcept'));
  if (!indexable || attempt(() => indexable.GetDimensionality(object)) !== 1n) return undefined;
  const elementAt = (index: number): IModelObject | ComError | undefined => {
    const variant = VARIANT.encode({ vt: VariantType.UI8, ullVal: BigInt(index) });
    using key = dataModel(target.engine).manager.CreateIntrinsicObject(ObjectKind.intrinsic, variant);
    return elementOrEnd(() => arena.first(indexable.GetAt(object, 1n, pointerArray([key]))));
  };
  const count = countElements((index) => elementAt(index) !== undefined);
  if (!count) return undefined;
  return {
    count,
    at(index) {
      const element = elementAt(index);
      if (element instanceof ComError) return new Datum(target, opaqueType(), { problem: asUnavailable(element) });
      return element ? Datum.from(target, element) : Datum.text(target, '');
    },
  };
}
