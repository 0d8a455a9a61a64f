// The data model's COM interfaces, with the lifetimes of what they hand out.
import { wrongTarget } from '../../common/errors/target';
import { attempt, iidOf, POINTER_SIZE, query, takeString, wrap } from '../com/call';
import type * as I from '../com/interfaces.generated';
import { VARIANT } from '../com/structures';
import type { ComObject, Location } from '../com/types';
import type { Engine } from '../engine';

/** Stands for the engine's current process, thread and frame. */
export const CURRENT_CONTEXT = 2n ** 64n - 1n;

/** Of an address in the target's memory, in the engine's form. */
export const locationOf = (offset: bigint): Location => ({ hostDefined: 0n, offset });

/** From dbgmodel.h's ModelObjectKind and SymbolKind. */
export const ObjectKind = { target: 2, targetReference: 3, synthetic: 4, noValue: 5, error: 6, intrinsic: 7, method: 8 };
export const SymbolKind = { type: 2, field: 3, baseClass: 6 };

export interface DataModel {
  manager: I.IDataModelManager;
  symbols: I.IDebugHostSymbols;
  memory: I.IDebugHostMemory;
  evaluator: I.IDebugHostEvaluator2;
}

const models = new WeakMap<Engine, DataModel | undefined>();

export function findDataModel(engine: Engine): DataModel | undefined {
  if (!models.has(engine)) {
    const found = attempt(() => {
      using access = query(engine.client, 'IHostDataModelAccess');
      const [manager, host] = access.GetDataModel();
      return {
        manager,
        symbols: query(host, 'IDebugHostSymbols'),
        memory: query(host, 'IDebugHostMemory'),
        evaluator: query(host, 'IDebugHostEvaluator2'),
      };
    });
    models.set(engine, found);
  }
  return models.get(engine);
}

/** The engine makes a new data model for each target. The old one goes on answering, but knows no visualizer. */
export function forgetDataModel(engine: Engine): void {
  const model = models.get(engine);
  models.delete(engine);
  if (model) for (const part of [model.manager, model.symbols, model.memory, model.evaluator]) part.release();
}

export function dataModel(engine: Engine): DataModel {
  const model = findDataModel(engine);
  if (!model)
    throw wrongTarget(
      'Typed evaluation',
      'the data model, which a debug server does not offer',
      'Use dx, or attach through a process server (dbgsrv).',
    );
  return model;
}

/** References that are released together. */
export class Arena implements Disposable {
  private objects: ComObject[] = [];

  keep<T extends ComObject | undefined>(object: T): T {
    if (object) this.objects.push(object);
    return object;
  }

  /** For the calls that return an object and its metadata. */
  first([object, metadata]: [I.IModelObject | undefined, I.IKeyStore | undefined]): I.IModelObject | undefined {
    metadata?.release();
    return this.keep(object);
  }

  [Symbol.dispose](): void {
    for (const object of this.objects.splice(0)) object.release();
  }
}

export function conceptOf<Name extends keyof I.Interfaces>(object: I.IModelObject, name: Name): I.Interfaces[Name] | undefined {
  const out = Buffer.alloc(POINTER_SIZE);
  return attempt(() => {
    const metadata = object.GetConcept(iidOf(name), out);
    metadata?.release();
    return wrap(name, out.readBigUInt64LE());
  });
}

export function displayOf(object: I.IModelObject): string | undefined {
  using concept = conceptOf(object, 'IStringDisplayableConcept');
  return concept && attempt(() => concept.ToDisplayString(object, null));
}

export type Scalar = bigint | number | boolean | string;

/** VARENUM, without the prefix `VT_`. */
export const VariantType = {
  I2: 2,
  I4: 3,
  R4: 4,
  R8: 5,
  BSTR: 8,
  ERROR: 10,
  BOOL: 11,
  I1: 16,
  UI1: 17,
  UI2: 18,
  UI4: 19,
  I8: 20,
  UI8: 21,
  INT: 22,
  UINT: 23,
};

const VARIANT_READERS: Record<number, (value: Buffer) => Scalar> = {
  [VariantType.I1]: (value) => BigInt(value.readInt8()),
  [VariantType.I2]: (value) => BigInt(value.readInt16LE()),
  [VariantType.I4]: (value) => BigInt(value.readInt32LE()),
  [VariantType.INT]: (value) => BigInt(value.readInt32LE()),
  [VariantType.ERROR]: (value) => BigInt(value.readInt32LE()),
  [VariantType.I8]: (value) => value.readBigInt64LE(),
  [VariantType.UI1]: (value) => BigInt(value.readUInt8()),
  [VariantType.UI2]: (value) => BigInt(value.readUInt16LE()),
  [VariantType.UI4]: (value) => BigInt(value.readUInt32LE()),
  [VariantType.UINT]: (value) => BigInt(value.readUInt32LE()),
  [VariantType.UI8]: (value) => value.readBigUInt64LE(),
  [VariantType.R4]: (value) => value.readFloatLE(),
  [VariantType.R8]: (value) => value.readDoubleLE(),
  [VariantType.BOOL]: (value) => value.readInt16LE() !== 0,
  [VariantType.BSTR]: (value) => takeString(value.readBigUInt64LE()) ?? '',
};

/** Fills a VARIANT through `fill` and reads it. Integers of every size are bigints. */
export function readVariant(fill: (variant: Buffer) => unknown): Scalar | undefined {
  const variant = VARIANT.encode();
  if (attempt(() => fill(variant)) === undefined) return undefined;
  const { vt, Value } = VARIANT.decode(variant);
  return VARIANT_READERS[vt]?.(Value);
}

/** The items of an enumerator, which ends by failing. */
export function* each<T>(next: () => T): Generator<T, void> {
  for (let item = attempt(next); item !== undefined; item = attempt(next)) yield item;
}
