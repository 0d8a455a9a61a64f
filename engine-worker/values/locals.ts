// The arguments and local variables of the frame that was last entered.
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { IDebugSymbolGroup2 } from '../com/interfaces.generated';
import { DEBUG_SYMBOL_PARAMETERS } from '../com/structures';
import { isUnoptimized } from '../target/compiled-code';
import { isLostRegister, registerNames, registerValue, type RegisterName } from '../target/registers';
import type { Target } from '../target/target';
import { refuse } from './arithmetic';
import { opaqueType, type CType } from './ctype';
import { asUnavailable, Datum, lostRegister, notKept } from './datum';
import { longDoubleLocal, markedIfReference } from './declared';
import { bindByEngine } from './engine-names';
import { bindLocal } from './local-homes';
import { innermostFirst } from './shadowing';
import { typesOf } from './types';

export interface Local {
  /** One that another hides has a suffix: `x@1`, then `x@2` further out. */
  name: string;
  argument: boolean;
  datum: Datum;
}

/** A variable as the engine lists it. */
interface Variable {
  index: number;
  name: string;
  argument: boolean;
  /** The same for variables of the same type. */
  typeKey: string;
  address?: bigint;
  register?: RegisterName;
  /** It has no value at this instruction. */
  isDead: boolean;
}

/** The compiler's own, such as those of a range-based `for`. */
const isArtificial = (name: string): boolean => /^(__(range|begin|end)\d|\$|<)/.test(name);

function scopeGroup({ engine }: Target): IDebugSymbolGroup2 | undefined {
  return attempt(() => engine.symbols.GetScopeSymbolGroup2(C.DEBUG_SCOPE_GROUP_ALL, null));
}

function variablesIn(target: Target, group: IDebugSymbolGroup2 | undefined): Variable[] {
  const count = group?.GetNumberSymbols();
  if (!group || !count) return [];
  const table = Buffer.alloc(count * DEBUG_SYMBOL_PARAMETERS.size);
  attempt(() => group.GetSymbolParameters(0, count, table));
  return DEBUG_SYMBOL_PARAMETERS.decodeAll(table).flatMap(({ Module, TypeId, Flags }, index): Variable | [] => {
    // The engine expands `this` by itself, and lists the members among the variables.
    const isMember = (Flags & C.DEBUG_SYMBOL_EXPANSION_LEVEL_MASK) !== 0;
    const name = isMember ? '' : (attempt(() => group.GetSymbolNameWide(index)) ?? '');
    if (!name || isArtificial(name)) return [];
    const offset = attempt(() => group.GetSymbolOffset(index));
    const registerIndex = offset === undefined ? attempt(() => group.GetSymbolRegister(index)) : undefined;
    return {
      index,
      name,
      argument: (Flags & C.DEBUG_SYMBOL_IS_ARGUMENT) !== 0,
      typeKey: `${Module} ${TypeId}`,
      address: offset === undefined ? undefined : target.memory.fromEngine(offset),
      register: registerIndex === undefined ? undefined : registerNames(target)[registerIndex],
      // A constant has no place either, but the engine does not mark it.
      isDead: offset === undefined && registerIndex === undefined && (Flags & C.DEBUG_SYMBOL_READ_ONLY) !== 0,
    };
  });
}

function isFrameUnoptimized(target: Target): boolean {
  const site = target.stacks.scope?.frame.site;
  return site !== undefined && isUnoptimized(target, site);
}

/**
 * clang gives a block no record of its own if its code is in pieces, as it is when a destructor may run for an exception. The engine
 * then lists the block's variables all through the function. Without optimisation, only these are ever dead.
 */
function inScope(target: Target, variables: Variable[]): Variable[] {
  return isFrameUnoptimized(target) ? variables.filter(({ argument, isDead }) => argument || !isDead) : variables;
}

function uniqueName(target: Target, variable: Variable, variables: Variable[]): string {
  const namesakes = variables.filter(({ name }) => name === variable.name);
  const hiddenBy = namesakes.length > 1 ? innermostFirst(target, namesakes).indexOf(variable) : 0;
  return hiddenBy ? `${variable.name}@${hiddenBy}` : variable.name;
}

/** In a vector register, each may have a register of its own, while the engine reads them all from the first. `__m128` is a union. */
const hasSeveralFields = ({ members = [] }: CType): boolean =>
  members.some((member) => member.address === undefined && (member.offset > 0 || hasSeveralFields(member.type)));

/** Reads the values of one listing. */
class VariableReader {
  constructor(
    private readonly target: Target,
    private readonly group: IDebugSymbolGroup2,
    private readonly listed: Variable[],
    /** The same list, made with other values in the registers that the frame does not know. */
    private readonly scrambled: Variable[] | undefined,
  ) {}

  private typeName({ index }: Variable): string {
    return attempt(() => this.group.GetSymbolTypeNameWide(index))?.replace(/^(class|struct|union|enum) /, '') ?? '';
  }

  private typeByName(variable: Variable): CType | undefined {
    const name = this.typeName(variable);
    return name ? typesOf(this.target).find(name) : undefined;
  }

  /** A class that the PDB only declares, or a pointer to one. The variable is there all the same. */
  private undefinedClass(variable: Variable): CType | undefined {
    const { name, star } = /^(?<name>[\w:]+(<.*>)?) ?(?<star>\*?)$/.exec(this.typeName(variable))?.groups ?? {};
    if (!name) return undefined;
    const type: CType = { name, kind: 'struct', size: 0, members: [] };
    return star ? typesOf(this.target).pointerTo(type) : type;
  }

  /** The data model knows a type better than its name tells. It binds no name that two variables share. */
  private bound({ name }: Variable): Datum | undefined {
    const isShared = this.listed.filter((other) => other.name === name).length > 1;
    return isShared ? undefined : bindByEngine(this.target, name);
  }

  private needsLostRegister({ index, address, register }: Variable): boolean {
    if (register) return isLostRegister(this.target, register.name);
    return this.scrambled !== undefined && this.scrambled.find((other) => other.index === index)?.address !== address;
  }

  private inMemory(variable: Variable, address: bigint): Datum | undefined {
    const { target } = this;
    // The data model is slow, so once it has shown that a variable simply lies at its address, its type is kept.
    const known = target.whileLoaded(`local ${variable.name} ${variable.typeKey}`, (): { type?: CType } => ({}));
    const mayKeep = isFrameUnoptimized(target);
    if (mayKeep && known.type) return new Datum(target, known.type, { address });
    const bound = this.bound(variable);
    if (mayKeep && bound?.address === address) known.type = bound.type;
    // For a reference the data model gives what it refers to. Any other address is that of a namesake, in the code after a call.
    const isThisOne = bound && [undefined, address, target.memory.pointer(address)].includes(bound.address);
    if (isThisOne && !bound.storage.problem) return bound;
    const type = this.typeByName(variable) ?? this.undefinedClass(variable);
    return type && new Datum(target, type, { address });
  }

  private inRegister(variable: Variable, register: RegisterName): Datum | undefined {
    const { target } = this;
    const bound = this.bound(variable);
    const type = bound?.type.size ? bound.type : this.typeByName(variable);
    if (type && register.name.includes('mm') && hasSeveralFields(type)) return undefined;
    // It is spread over several registers. The data model finds them all, but the engine names only one, so the others may be lost.
    if (type && type.size > register.size) return target.stacks.scope?.registers.areAll ? bound : undefined;
    const bytes = registerValue(target, register.index)?.bytes;
    if (!type || !bytes) return undefined;
    const isInteger = type.kind !== 'float' && type.kind !== 'struct';
    const assignTo = bound?.storage.variable ?? (isInteger ? `@${register.name}` : undefined);
    return new Datum(target, type, { bytes: bytes.subarray(0, type.size), variable: assignTo });
  }

  private valueOf(variable: Variable): Datum | undefined {
    const { address, register, isDead } = variable;
    if (address !== undefined) return this.inMemory(variable, address);
    if (register) return this.inRegister(variable, register);
    return isDead ? undefined : this.bound(variable);
  }

  read(variable: Variable): Datum {
    try {
      return this.valueOrReason(variable);
    } catch (problem) {
      return new Datum(this.target, opaqueType(this.typeName(variable)), { problem: asUnavailable(problem) });
    }
  }

  private valueOrReason(variable: Variable): Datum {
    const isLost = this.needsLostRegister(variable);
    const value = isLost ? undefined : this.valueOf(variable);
    if (value) return markedIfReference(value, variable.name);
    if (!this.typeName(variable)) return longDoubleLocal(this.target, variable.name) ?? refuse('the engine cannot read its type');
    // The members of `this` are in scope even when its value is gone.
    const type = (variable.name === 'this' && this.typeByName(variable)) || opaqueType(this.typeName(variable));
    return new Datum(this.target, type, { problem: isLost ? lostRegister() : notKept() });
  }
}

/** Those of the frame's arguments and locals that are wanted. */
export function localsOf(target: Target, wanted: (local: Omit<Local, 'datum'>) => boolean = () => true): Local[] {
  const scrambled = target.stacks.withLostRegistersScrambled(() => {
    using group = scopeGroup(target);
    return variablesIn(target, group);
  });
  using group = scopeGroup(target);
  if (!group) return [];
  const listed = variablesIn(target, group);
  const reader = new VariableReader(target, group, listed, scrambled);
  const variables = inScope(target, listed);
  return variables.flatMap((variable) => {
    const local = { name: uniqueName(target, variable, variables), argument: variable.argument };
    return wanted(local) ? [{ ...local, datum: reader.read(variable) }] : [];
  });
}

interface LocalNames {
  inScope: Set<string>;
  /** Those that only one variable has, in scope or not, and that have a value. */
  unambiguous: Set<string>;
}

/** Kept for each place in the code, so that a breakpoint's condition does not list the variables at every hit. */
function localNames(target: Target): LocalNames {
  const frame = target.stacks.scope?.frame;
  if (!frame) return { inScope: new Set(), unambiguous: new Set() };
  return target.whileLoaded(`local names ${frame.site} ${frame.level}`, () => {
    using group = scopeGroup(target);
    const listed = variablesIn(target, group);
    const isAlone = (variable: Variable): boolean => listed.every((other) => other === variable || other.name !== variable.name);
    return {
      inScope: new Set(inScope(target, listed).map(({ name }) => name)),
      unambiguous: new Set(listed.filter((variable) => !variable.isDead && isAlone(variable)).map(({ name }) => name)),
    };
  });
}

/** By the name that `localsOf` gives it. */
export function localNamed(target: Target, name: string): Datum | undefined {
  const names = localNames(target);
  if (!names.inScope.has(name.replace(/@\d+$/, ''))) return undefined;
  const isSimple = names.unambiguous.has(name) && target.stacks.scope?.registers.areAll;
  const bound = isSimple ? bindLocal(target, name) : undefined;
  const isInRegisters = bound?.address === undefined && bound?.type.kind === 'struct';
  if (bound && !bound.storage.problem && !isInRegisters) return markedIfReference(bound, name);
  return localsOf(target, (local) => local.name === name)[0]?.datum;
}
