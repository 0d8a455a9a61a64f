// What a name in an expression means, in the frame that was last entered.
import { loadProgramSymbols, withEngineModuleNames } from '../target/operands';
import { debugInfoAt } from '../target/reader';
import { isLostRegister } from '../target/registers';
import type { Target } from '../target/target';
import { objectAt, sourceThis } from './captures';
import { builtInType } from './ctype';
import { Datum, lostRegister } from './datum';
import { bindByEngine } from './engine-names';
import { localNamed } from './locals';
import { pseudoVariable } from './pseudo-variables';
import { RETURN_VALUE, returnValueNamed } from './returned';
import { dataNamed, enumerator, inEnclosingScope, isFunctionStatic, UNNAMED } from './scoped-names';
import { typesOf } from './types';

export const nullPointer = (target: Target): Datum => Datum.of(target, typesOf(target).pointerTo(builtInType('void')), 0n);

/** `@rax` or `$rax`, or one of the engine's pseudo-registers, such as `@$teb` or `$teb`. */
function register(target: Target, given: string): Datum | undefined {
  const name = given.slice(1);
  if (isLostRegister(target, name.toLowerCase())) return new Datum(target, builtInType('unsigned __int64'), { problem: lostRegister() });
  return bindByEngine(target, `@${name}`) ?? (given.startsWith('$') ? bindByEngine(target, `@${given}`) : undefined);
}

/** In a lambda: a capture, or a member of the captured object. */
function memberOfThis(target: Target, name: string): Datum | undefined {
  const self = localNamed(target, 'this');
  if (self?.type.kind !== 'pointer') return undefined;
  return objectAt(self).member(name) ?? objectAt(sourceThis(self)).member(name);
}

/** What the engine finds from the current function: a global of its module. */
function nearbyGlobal(target: Target, name: string): Datum | undefined {
  const found = bindByEngine(target, name);
  if (!found || found.storage.problem) return undefined;
  // In a caller's frame the engine may bind a local of the code after the call, or a member through a `this` that is lost.
  const isGlobal = found.address !== undefined && target.modules.at(found.address) !== undefined;
  return isGlobal || !target.stacks.scope?.frame.isCaller ? found : undefined;
}

function globalOfAnyModule(target: Target, name: string): Datum | undefined {
  const { modules, symbolFiles } = target;
  loadProgramSymbols(target);
  for (const module of modules.all) {
    if (symbolFiles.isDeferred(module) || symbolFiles.load(module) !== 'pdb') continue;
    const found =
      bindByEngine(target, `${module.alias}!${name}`) ?? dataNamed(target, module, name.includes(UNNAMED) ? name : `${UNNAMED}::${name}`);
    if (found) return found;
  }
  return undefined;
}

/** `::name`. */
export function resolveGlobal(target: Target, name: string): Datum | undefined {
  return globalOfAnyModule(target, name) ?? enumerator(target, name);
}

/** Whether this is the same for every thread and every call: an enumerator, or a variable at the address that the PDB gives it. */
function isFixed(target: Target, name: string, { address, type, storage }: Datum): boolean {
  const ownName = name.replace(/^.*::/, '');
  if (storage.problem) return false;
  if (address === undefined) return type.enumerators?.has(ownName) ?? false;
  const site = target.stacks.scope?.frame.site ?? 0n;
  const statics = debugInfoAt(target, site)?.routineAt(site)?.statics ?? [];
  const variable = statics.find((candidate) => candidate.address === address) ?? debugInfoAt(target, address)?.globalAt(address);
  return variable?.address === address && variable.name.endsWith(ownName);
}

/** What is neither a local nor a member. It is kept for each place in the code, since a condition asks for it at every hit. */
function outsideFrame(target: Target, name: string, isStatic: boolean): Datum | undefined {
  const frame = target.stacks.scope?.frame;
  const kept = target.whileLoaded(`outside ${frame?.site} ${frame?.level} ${name}`, (): { datum?: Datum; isAsked?: true } => ({}));
  if (kept.datum) return kept.datum;
  const found = (isStatic ? undefined : inEnclosingScope(target, name)) ?? nearbyGlobal(target, name) ?? resolveGlobal(target, name);
  // Not at the first time: the check lists the module's variables, which a single question should not pay for.
  if (found && kept.isAsked && isFixed(target, name, found)) kept.datum = found;
  kept.isAsked = true;
  return found;
}

/** A keyword, a register, a local, a member of `this`, a name in a scope around the function, or a global; the first that has the name, as in C++. */
export function resolveName(target: Target, name: string): Datum | undefined {
  if (name === 'true' || name === 'false') return Datum.of(target, 'bool', name === 'true');
  if (name === 'nullptr' || name === 'NULL') return nullPointer(target);
  if (RETURN_VALUE.test(name)) return returnValueNamed(target, name);
  if (/^[@$]/.test(name)) return pseudoVariable(target, name) ?? register(target, name);
  if (name.includes('!')) {
    target.symbolFiles.fetchNamedIn(name);
    const qualified = withEngineModuleNames(target, name);
    return bindByEngine(target, qualified) ?? enumerator(target, qualified);
  }
  if (/@\d+$/.test(name)) return localNamed(target, name);
  const local = localNamed(target, name);
  if (local) return name === 'this' ? sourceThis(local) : local;
  const isStatic = isFunctionStatic(target, name);
  return (isStatic ? undefined : memberOfThis(target, name)) ?? outsideFrame(target, name, isStatic);
}
