// Asks the engine what one name means in its current scope: a variable, or a register.
import { attempt } from '../com/call';
import { DEBUG_VALUE_INT64 } from '../com/constants.generated';
import { DEBUG_VALUE } from '../com/structures';
import type { Target } from '../target/target';
import { Datum } from './datum';
import { longDoubleGlobal } from './declared';
import { mendFloatConstant } from './float-constant';
import { CURRENT_CONTEXT, dataModel, findDataModel, ObjectKind } from './model';
import { loadStandardVisualizers } from './natvis-files';
import { typesOf } from './types';
import { typeById } from './without-model';

/** Windows maps nothing below this. The engine makes up such an address for a variable that is in a register. */
const LOWEST_ADDRESS = 0x10000n;

/**
 * The data model's extended evaluator is the only one that binds locals. It could also run commands, so it is given single names,
 * and a result that is one of its own objects is dropped. `variable` is the name by which the result can be assigned to.
 */
export function evaluateByEngine(target: Target, expression: string, variable?: string): Datum | undefined {
  // The engine crashes on a `std::unordered_map` unless some natvis file has an entry for that template.
  loadStandardVisualizers(target);
  const [result, metadata] = dataModel(target.engine).evaluator.EvaluateExtendedExpression(CURRENT_CONTEXT, expression, null);
  using object = result;
  metadata?.release();
  const isTargets = [ObjectKind.target, ObjectKind.targetReference, ObjectKind.intrinsic].includes(object.GetKind());
  return isTargets ? Datum.from(target, object, variable) : undefined;
}

function addressOfName(target: Target, name: string): Datum | undefined {
  const pointer = attempt(() => evaluateByEngine(target, `&${name}`));
  const isAddress = pointer?.type.kind === 'pointer' && !pointer.storage.problem && pointer.integer >= LOWEST_ADDRESS;
  return isAddress ? pointer : undefined;
}

/** The engine gives a scalar as a copy, so its address is asked for as well. */
function locate(target: Target, name: string): Datum | undefined {
  const value = attempt(() => evaluateByEngine(target, name, name));
  if (value && (value.address !== undefined || value.type.reference || /^[@$]/.test(name))) return value;
  const pointer = addressOfName(target, name);
  if (!pointer) return value && mendFloatConstant(target, name, value);
  // The data model has no way to hand out an integer of 128 bits.
  if (!value || value.storage.problem) return pointer.pointee;
  // The address of a bit field is that of its whole word, so the value must be found there.
  const isThere = target.memory.exact(pointer.integer, value.type.size)?.equals(value.bytes());
  return isThere ? pointer.at(pointer.integer, value.type) : value;
}

/** A global is kept, since it stays where it is. A thread-local variable is not one: it does not lie at its symbol's address. */
function locateQualified(target: Target, name: string): Datum | undefined {
  const { engine, memory, modules } = target;
  const known = target.whileLoaded(`global ${name}`, (): { datum?: Datum } => ({}));
  if (known.datum) return known.datum;
  const found = locate(target, name) ?? longDoubleGlobal(target, name);
  const symbol = found && attempt(() => memory.fromEngine(engine.symbols.GetOffsetByNameWide(name)));
  if (!found || symbol === undefined || !modules.at(symbol)) return found;
  // clang also records a static member's first value as a constant of the same name, and the engine may take that.
  const datum = found.address === undefined && !found.type.reference ? found.at(symbol, found.type) : found;
  if (datum.address === symbol) known.datum = datum;
  return datum;
}

function registerWithoutModel(target: Target, name: string): Datum | undefined {
  const value = DEBUG_VALUE.encode();
  if (attempt(() => target.engine.control.EvaluateWide(name, DEBUG_VALUE_INT64, value)) === undefined) return undefined;
  return Datum.of(target, 'unsigned __int64', DEBUG_VALUE.I64.read(value));
}

function globalWithoutModel(target: Target, name: string): Datum | undefined {
  const { symbols } = target.engine;
  return attempt(() => {
    const [id, module] = symbols.GetSymbolTypeIdWide(name);
    const type = typeById(symbols, typesOf(target), module, id);
    return type && new Datum(target, type, { address: target.memory.fromEngine(symbols.GetOffsetByNameWide(name)) });
  });
}

/** `name`, `module!name` or `@register`. */
export function bindByEngine(target: Target, name: string): Datum | undefined {
  // A local's name comes from the PDB, and so could be anything.
  if (!/^[@$]*[\p{L}\p{N}_$:!<>, *@]+$/u.test(name)) return undefined;
  const isQualified = name.includes('!');
  if (findDataModel(target.engine)) return isQualified ? locateQualified(target, name) : locate(target, name);
  if (name.startsWith('@')) return registerWithoutModel(target, name);
  return isQualified ? globalWithoutModel(target, name) : undefined;
}
