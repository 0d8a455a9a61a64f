// A function's return type and parameters, from its PDB.
import { attempt } from '../com/call';
import type { Target } from '../target/target';
import type { CType } from './ctype';
import { typesOf } from './types';

export interface FunctionType {
  returns: CType;
  parameters: CType[];
}

function readFunctionType(target: Target, address: bigint): FunctionType | undefined {
  const module = target.modules.at(address);
  if (!module) return undefined;
  const types = typesOf(target);
  using host = types.hostModule(module);
  using symbol = attempt(() => host?.FindSymbolByRVA(address - module.base));
  const type = symbol && attempt(() => types.adopt(symbol.GetType()));
  if (type?.kind !== 'function') return undefined;
  const length = Number(attempt(() => type.host?.GetFunctionParameterTypeCount()) ?? 0);
  const parameters = Array.from({ length }, (_, index) => types.adopt(type.host!.GetFunctionParameterTypeAt(BigInt(index))));
  return { returns: type.inner!, parameters };
}

/** `address` is the function's start. */
export function functionTypeAt(target: Target, address: bigint): FunctionType | undefined {
  return target.whileLoaded(`function type ${address}`, () => readFunctionType(target, address));
}
