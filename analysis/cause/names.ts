// Names a value as the source would: `item`, `order->customer`, `table[index]`, `find()`.
import { briefName } from '../../reports/names';
import { UNKNOWN_TYPE, type Global, type Scope, type Type, type Variable } from '../debug-info/model';
import { readPointer } from '../target-reader';
import { accessorResult } from './accessors';
import type { Activation } from './activation';
import { useKey } from './data-flow';
import { termsOf, useOf, type Term, type Use } from './definitions';
import type { Instruction, MemoryOperand } from './instruction';
import { pathIn, subscriptOf, tight, VIRTUAL_TABLE, type Access, type Path } from './member-path';
import type { Name, Naming, Sum } from './naming';
import { moved } from './stack-layout';
import { threadLocalAt } from './thread-locals';
import { holdersOf, isLoopVariable, rangeOf, variableBehind, variableOver } from './variables';

/** A name of more links than this helps nobody, and a loop in the code would never end one. */
const LONGEST_PATH = 8;
const DEEPEST_SUM = 8;
/** An optimiser stores a result and goes on with the register, within the same few statements. */
const STORE_DISTANCE = 24;

/** For a null pointer: an optimiser that has tested a number for zero uses its register as null, and the number is not at fault. */
export const isReusedZero = ({ code }: Activation, name: Name | undefined): boolean => code.optimized && name?.type.kind === 'scalar';

export class Namer implements Naming {
  private depth = 0;
  private readonly known = new Map<string, Name | undefined>();

  /** Only the variables of `scopes` are used, and the earlier scope is preferred. */
  constructor(
    private readonly activation: Activation,
    private readonly scopes: Scope[],
  ) {}

  /** The source has no name for the iterator of a range-based `for`, so it is named by what it points at. */
  private inSource(variable: Variable, path: Path, at: Instruction): Name | undefined {
    const { scope } = variable;
    if (!isLoopVariable(variable))
      return { text: variable.name + path.text, type: path.type, kind: path.text ? 'member' : 'variable', scope };
    const range = path.text ? undefined : rangeOf(this.activation, variable, at);
    const container = range && this.name(range)?.text.replace(/^&/, '');
    return container ? { text: `&${tight(container)}[...]`, type: path.type, kind: 'computed', scope } : undefined;
  }

  variable(use: Use): Name | undefined {
    for (const scope of this.scopes) {
      const holders = holdersOf(this.activation, use, scope);
      const holder = holders.find(({ variable }) => !isLoopVariable(variable)) ?? holders[0];
      if (holder) return this.inSource(holder.variable, { text: holder.path, type: holder.type }, use.at);
    }
    return undefined;
  }

  private toAddress(value: bigint): bigint {
    return BigInt.asUintN(this.activation.pointerSize * 8, value);
  }

  private globalAt(value: bigint): Global | undefined {
    const { code, reader } = this.activation;
    const address = this.toAddress(value);
    if (!reader.moduleAt(address)) return undefined;
    const holds = (each: Global): boolean => address >= each.address && address < each.address + BigInt(each.type.size);
    return code.routine.statics.find(holds) ?? reader.globalAt(address);
  }

  /** Code reaches a global of another file or module through a pointer that the linker made, which has no name in the source. */
  private linkedAddress({ location }: Use): bigint | undefined {
    if (location.kind !== 'memory' || location.operand.base || location.operand.index) return undefined;
    const { displacement } = location.operand;
    const target = this.globalAt(displacement) ? undefined : readPointer(this.activation.reader, this.toAddress(displacement));
    return target !== undefined && this.globalAt(target)?.address === target ? target : undefined;
  }

  expand(terms: Term[], offset = 0n): Sum {
    const { flow } = this.activation;
    const sum: Sum = { terms: [], offset };
    const add = ({ use, scale }: Term, depth: number): void => {
      const made = depth < DEEPEST_SUM && !this.variable(use) ? flow.madeBy(use) : undefined;
      const linked = made?.kind === 'load' ? this.linkedAddress(flow.source(use)) : undefined;
      if (linked !== undefined) sum.offset += linked * scale;
      else if (made?.kind === 'constant') sum.offset += BigInt.asIntN(8 * flow.width(use), made.value) * scale;
      else if (made?.kind === 'stack-address' && scale === 1n && !sum.slot) sum.slot = made.slot;
      else if (made?.kind === 'sum') {
        sum.offset += made.offset * scale;
        for (const term of made.terms) add({ use: term.use, scale: term.scale * scale }, depth + 1);
      } else {
        // Compilers multiply by 3 as `x + 2 * x`.
        const same = sum.terms.find((term) => flow.identity(term.use) === flow.identity(use));
        if (same) same.scale += scale;
        else sum.terms.push({ use, scale });
      }
    };
    for (const term of terms) add(term, 0);
    return sum;
  }

  addressOf(at: Instruction, operand: MemoryOperand): Sum {
    return this.expand(termsOf(at, operand, this.activation.pointerSize), operand.displacement);
  }

  /** The term that is the pointer, where the others are indexes. An address in the frame or in a module needs none. */
  pointerIn({ terms, slot, offset }: Sum): Term | undefined {
    const unscaled = terms.filter(({ scale }) => scale === 1n);
    const [typed, otherTyped] = unscaled.filter(({ use }) => this.name(use)?.type.kind === 'pointer');
    if (typed) return otherTyped ? undefined : typed;
    if (slot || this.activation.reader.moduleAt(this.toAddress(offset))) return undefined;
    const candidates = unscaled.length > 1 ? unscaled.filter(({ use }) => this.name(use)?.type.kind !== 'scalar') : unscaled;
    return candidates.length === 1 ? candidates[0] : undefined;
  }

  private accessBy(indexes: Term[], offset: bigint | number, size: number | undefined, scope: Scope | undefined): Access {
    // An index is named in the function that the rest of the name belongs to.
    const namer = scope ? new Namer(this.activation, [scope]) : this;
    namer.depth = this.depth;
    return {
      offset: Number(offset),
      size,
      subscripts: indexes.map(({ use, scale }) => ({ text: namer.name(use)?.text, scale: Number(scale) })),
    };
  }

  private through(pointer: Name, access: Access): Path | undefined {
    if (pointer.type.kind !== 'pointer') return undefined;
    const { target, isReference } = pointer.type;
    const base = tight(pointer.text);
    const isIndexed = !isReference && target.size > 0 && access.subscripts.some(({ scale }) => scale % target.size === 0);
    // Past the end of a structure lies more likely a derived class's member than the next element.
    const isBeyond = !isReference && target.kind !== 'record' && target.size > 0 && (access.offset < 0 || access.offset >= target.size);
    if (isIndexed || isBeyond) {
      const { text, rest } = subscriptOf(access, target.size);
      const inner = pathIn(target, rest);
      return inner && { text: base.replace(/\.data\(\)$/, '') + text + inner.text, type: inner.type };
    }
    const inner = pathIn(target, access);
    if (!inner) return undefined;
    if (pointer.text.endsWith('[...]') && pointer.text.startsWith('&')) return { ...inner, text: pointer.text.slice(1) + inner.text };
    if (isReference) return { ...inner, text: base + inner.text };
    if (!inner.text.startsWith('.')) return { ...inner, text: inner.text ? `(*${base})${inner.text}` : `*${base}` };
    const member = inner.text.slice(1);
    // A lambda's captures are members of its `this`, and a virtual method is one of the object's table.
    if (base === 'this' && target.kind === 'record' && /<lambda[^:]*$/.test(target.name)) return { ...inner, text: member };
    return { ...inner, text: base.endsWith(VIRTUAL_TABLE) ? base.slice(0, -VIRTUAL_TABLE.length) + member : `${base}->${member}` };
  }

  /** What lies at an address. Without `size`, the outermost object that starts there. */
  objectAt(at: Instruction, sum: Sum, size?: number): Name | undefined {
    const pointer = this.pointerIn(sum);
    if (pointer) {
      const base = this.name(pointer.use);
      const indexes = sum.terms.filter((term) => term !== pointer);
      if (!base) return this.behindUnnamed(pointer.use, { ...sum, terms: indexes }, size);
      const path = this.through(base, this.accessBy(indexes, sum.offset, size, base.scope));
      return path && { ...path, kind: 'member', scope: base.scope };
    }
    if (sum.slot) {
      for (const scope of this.scopes) {
        const over = variableOver(this.activation, at, moved(sum.slot, Number(sum.offset)), scope);
        const path = over && pathIn(over.variable.type, this.accessBy(sum.terms, over.offset, size, scope));
        if (path) return this.inSource(over.variable, path, at);
      }
      return undefined;
    }
    return this.inGlobal(this.globalAt(sum.offset), sum, size);
  }

  private inGlobal(global: Global | undefined, { terms, offset }: Sum, size: number | undefined): Name | undefined {
    const path = global && pathIn(global.type, this.accessBy(terms, this.toAddress(offset) - global.address, size, undefined));
    return path && { text: global.name + path.text, type: path.type, kind: 'global' };
  }

  /** For a pointer that only the compiler knows: to an argument that was passed by its address, or to the thread's variables. */
  private behindUnnamed(pointer: Use, rest: Sum, size: number | undefined): Name | undefined {
    for (const scope of this.scopes) {
      const behind = variableBehind(this.activation, pointer, scope);
      const path = behind && pathIn(behind.variable.type, this.accessBy(rest.terms, Number(rest.offset) - behind.offset, size, scope));
      if (path) return this.inSource(behind.variable, path, pointer.at);
    }
    return this.inGlobal(threadLocalAt(this.activation, pointer, rest.offset), rest, size);
  }

  /** The function that a call calls, or the pointer that it goes through, with the type that it returns. */
  callee(call: Instruction): Pick<Name, 'text' | 'type' | 'scope'> | undefined {
    const { name, routine } = this.activation.code.callees.of(call);
    if (name) return { text: name, type: routine?.body.returns ?? UNKNOWN_TYPE };
    const target = this.activation.callTarget(call);
    if (!target) return undefined;
    // An optimiser loads an import's address once, for all the calls in a loop.
    const { location } = this.activation.flow.source(target);
    const slot = location.kind === 'memory' && !location.operand.base ? this.toAddress(location.operand.displacement) : undefined;
    const imported = this.activation.code.callees.of({ ...call, slot }).name;
    if (imported) return { text: imported, type: UNKNOWN_TYPE };
    const pointer = this.name(target);
    const called = pointer?.type.kind === 'pointer' ? pointer.type.target : undefined;
    return pointer && called?.kind === 'function' ? { ...pointer, type: called.returns } : undefined;
  }

  /** The member or global that the value has just been stored in. */
  private storedIn(use: Use): Name | undefined {
    const { code, flow } = this.activation;
    if (!code.optimized) return undefined;
    let distance = 0;
    for (const earlier of code.graph.straightBefore(use.at)) {
      const [target, source] = earlier.operands;
      const stored = earlier.mnemonic === 'Mov' && target?.kind === 'memory' ? useOf(code.layout, earlier, source) : undefined;
      if (stored && target?.kind === 'memory' && flow.identity(stored) === flow.identity(use))
        return this.objectAt(earlier, this.addressOf(earlier, target), target.size);
      if (++distance === STORE_DISTANCE) break;
    }
    return undefined;
  }

  /** `&order->total`, or `end - start`. */
  private computed(use: Use): Name | undefined {
    const sum = this.expand([{ use, scale: 1n }]);
    const names = sum.terms.map((term) => this.name(term.use));
    const isArithmetic = !sum.slot && names.every((name) => name?.type.kind === 'scalar');
    const object = isArithmetic && !this.globalAt(sum.offset) ? undefined : this.objectAt(use.at, sum);
    if (object) {
      const isArray = object.type.kind === 'array';
      const target = object.type.kind === 'array' ? object.type.element : object.type;
      const type: Type = { kind: 'pointer', size: this.activation.pointerSize, isReference: false, target };
      return { text: isArray ? object.text : `&${object.text}`, type, kind: 'computed', scope: object.scope };
    }
    const [first] = names;
    const isPlain = sum.terms.every(({ scale }, position) => scale === 1n || (scale === -1n && position > 0));
    if (!first || !isArithmetic || !isPlain || names.some((name) => name!.scope !== first.scope)) return undefined;
    const parts = names.slice(1).map((name, position) => `${sum.terms[position + 1]!.scale > 0n ? '+' : '-'} ${name!.text}`);
    if (sum.offset) parts.push(sum.offset > 0n ? `+ ${sum.offset}` : `- ${-sum.offset}`);
    return { ...first, text: [first.text, ...parts].join(' '), kind: 'computed' };
  }

  /** A pointer that an inlined function read, and so returned. The source has the call there, and not what the callee read. */
  private inlinedCall({ at, location }: Use): Name | undefined {
    const { activation, scopes } = this;
    const callee = activation.scopesAt(at).find(({ parent }) => parent && scopes.includes(parent));
    const hasReturned = callee && !scopes.includes(callee) && !activation.scopesAt(activation.at).includes(callee);
    if (!hasReturned || this.depth > 1 || callee.returns.kind !== 'pointer' || location.size !== callee.returns.size) return undefined;
    if (!activation.ownScopesAt(at).includes(callee) || callee.returns.isReference) return undefined;
    return { text: `${briefName(callee.name)}()`, type: callee.returns, kind: 'call', scope: callee.parent };
  }

  /** For a value that no variable holds. */
  private byMaking(use: Use): Name | undefined {
    const { flow } = this.activation;
    const source = flow.source(use);
    if (source.location.kind === 'memory') {
      const object = this.objectAt(source.at, this.addressOf(source.at, source.location.operand), source.location.size);
      return object?.scope ? object : (this.inlinedCall(source) ?? object);
    }
    const stored = this.storedIn(use);
    if (stored) return stored;
    const definitions = flow.definitionsOf(source);
    const made = flow.madeBy(use);
    if (made?.kind === 'returned') {
      const callee = this.callee(made.by);
      return accessorResult(this, this.activation, made.by) ?? (callee && { ...callee, text: `${briefName(callee.text)}()`, kind: 'call' });
    }
    if (made?.kind === 'sum' || made?.kind === 'stack-address') return this.computed(use);
    // An optimiser may load the same member before a loop and again inside it.
    const [first, ...others] = made ? [] : definitions.map((each) => (each.kind === 'copy' ? this.name(each.from) : undefined));
    return others.every((other) => other?.text === first?.text && other?.scope === first?.scope) ? first : undefined;
  }

  name(use: Use): Name | undefined {
    const variable = this.variable(use);
    if (variable || this.depth === LONGEST_PATH) return variable;
    const key = useKey(use);
    if (!this.known.has(key)) {
      // Marked first, so that a value which is made from itself has no name.
      this.known.set(key, undefined);
      this.depth++;
      this.known.set(key, this.byMaking(use));
      this.depth--;
    }
    return this.known.get(key);
  }
}
