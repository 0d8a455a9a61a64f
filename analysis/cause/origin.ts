// Follows a value backwards, through copies and into callers, to where it was made. Where paths disagree, it stops.
import { hex } from '../../common/hex';
import type { OriginStep } from '../../reports/cause';
import { covers, type Scope, type Type } from '../debug-info/model';
import { accessorResult } from './accessors';
import type { Activation } from './activation';
import { ARGUMENT_REGISTERS, passedAs, type CallStack } from './call-stack';
import { useKey } from './data-flow';
import { registerAt, type Definition, type Use } from './definitions';
import type { Instruction } from './instruction';
import { isNearNull, textIn } from './looks';
import { isReusedZero, Namer } from './names';
import type { Name } from './naming';
import { callersLocal, returnsInto } from './by-address';
import { distanceFrom, ENTRY } from './stack-layout';
import { agree, CIRCULAR, IMPOSSIBLE, prefixed, settled, stop, type Outcome, type Trail } from './trails';
import { holdersOf, parameterAt } from './variables';

/** The value at one point on its way. */
export interface Sighting {
  activation: Activation;
  use: Use;
  /** Its number, where that is known. It rules out the paths that cannot have made it. */
  value?: bigint;
  isPointer: boolean;
  /** It is null or just past null, even where its exact number is lost. */
  isNull: boolean;
  /** The innermost function that the value was passed into. It and those around it are not callees that returned the value. */
  scope: Scope;
  /** More than one path leads here, so this may be an earlier turn of a loop. */
  isPastJoin?: boolean;
}

/** These bound the work: a deep recursion passes one argument along thousands of times. */
const MOST_CALLERS = 24;
const MOST_SIGHTINGS = 400;
const DEEPEST_INHERITANCE = 16;

function scopesFrom(scope: Scope | undefined): Scope[] {
  return scope ? [scope, ...scopesFrom(scope.parent)] : [];
}

function lineOf(activation: Activation, instruction: Instruction): string {
  const { line, function: name } = activation.placeOf(instruction);
  return line === undefined ? `in ${name}` : `at line ${line} of ${name}`;
}

/** Both point at the same class, or one at a base of the other's, as `this` does in a virtual method. */
function sameClass(passed: Type | undefined, received: Type | undefined, depth = 0): boolean {
  if (passed?.kind !== 'pointer' || received?.kind !== 'pointer' || depth > DEEPEST_INHERITANCE) return false;
  const { target } = received;
  if (passed.target.kind !== 'record' || target.kind !== 'record')
    return passed.target.kind === target.kind && passed.target.size === target.size;
  const bases = target.members.filter(({ name }) => !name);
  return passed.target.name === target.name || bases.some(({ type }) => sameClass(passed, { ...received, target: type }, depth + 1));
}

class OriginSearch {
  private readonly seen = new Map<Activation, Set<string>>();
  private sightings = 0;

  constructor(private readonly stack: CallStack) {}

  /** For the value as it is at an activation's own instruction. */
  fromTop(sighting: Sighting): Outcome {
    return prefixed(this.inlinedArguments(sighting), this.follow(sighting));
  }

  /** An inlined call passes its arguments with no instruction to show for it. */
  private inlinedArguments({ activation, use, scope: innermost }: Sighting): OriginStep[] {
    const { flow, at } = activation;
    const makers = flow.definitionsOf(flow.source(use)).map(({ by }) => by);
    if (flow.madeBy(use)?.kind === 'load') makers.push(flow.source(use).at);
    const own = activation.ownScopesAt(at);
    return scopesFrom(innermost).flatMap((scope): OriginStep[] => {
      const { parent } = scope;
      const parameter = holdersOf(activation, use, scope).find(({ variable, path }) => variable.isParameter && !path);
      if (!parent || !parameter || !own.includes(parent)) return [];
      const wasAssigned = makers.some((maker) => maker && covers(scope.ranges, maker.address));
      if (wasAssigned) return [];
      const name = new Namer(activation, [parent]).name(use)?.text ?? parameter.variable.name;
      return [{ kind: 'argument', name, ...activation.placeIn(parent, at) }];
    });
  }

  private contradicts({ activation, use, value, isPastJoin }: Sighting): boolean {
    if (value === undefined) return false;
    const { flow, code } = activation;
    const isRepeated = (each: Use): boolean => flow.definitionsOf(each).some(({ by }) => by && code.graph.reaches(by, by));
    if (isPastJoin && flow.copies(use).some(isRepeated)) return false;
    const held = activation.valueOf(use);
    return held !== undefined && held !== BigInt.asUintN(8 * flow.width(use), value);
  }

  private follow(sighting: Sighting): Outcome {
    const { activation, use, value } = sighting;
    const seen = this.seen.get(activation) ?? new Set();
    this.seen.set(activation, seen);
    if (seen.has(useKey(use))) return CIRCULAR;
    seen.add(useKey(use));
    if (++this.sightings > MOST_SIGHTINGS || this.seen.size > MOST_CALLERS) return stop('It was passed on too many times to follow.');
    if (this.contradicts(sighting)) return IMPOSSIBLE;
    if (use.location.kind === 'memory') return this.fromMemory(sighting);
    if (this.mayBeOverrun(sighting)) return stop('It was kept on the stack above a buffer, which has probably overflowed into it.');

    const definitions = activation.flow.definitionsOf(use, value);
    const unseen = definitions.find(({ kind }) => kind === 'unseen');
    if (unseen) return prefixed(this.memberOfLocal(sighting), this.explain(unseen, sighting));
    const isPastJoin = sighting.isPastJoin || definitions.length > 1;
    // A pointer that a loop advances had other values before. Only null stays recognisable.
    const advances = definitions.length > 1 && definitions.some((each) => this.isArithmetic(activation, each));
    const next = { ...sighting, isPastJoin, value: advances && !sighting.isNull ? undefined : value };
    return prefixed(this.memberOfLocal(sighting), agree(definitions.map((definition) => this.through(definition, next))));
  }

  private isArithmetic({ flow }: Activation, definition: Definition): boolean {
    return (definition.kind === 'copy' ? flow.madeBy(definition.from) : definition)?.kind === 'sum';
  }

  /** No instruction shows an overflow. Text in a pointer's slot does. */
  private mayBeOverrun({ activation, use: { location }, value, isPointer }: Sighting): boolean {
    if (location.kind !== 'slot' || !isPointer || value === undefined || !textIn(value, activation.pointerSize)) return false;
    return activation.code.layout.escapes.some(({ slot }) => (distanceFrom(slot, location.slot) ?? 0) > 0);
  }

  private memberOfLocal({ activation, use }: Sighting): OriginStep[] {
    if (use.location.kind !== 'slot' || use.at.flow === 'call') return [];
    const sum = { terms: [], offset: 0n, slot: use.location.slot };
    const name = new Namer(activation, activation.ownScopesAt(use.at)).objectAt(use.at, sum, use.location.size);
    return name?.kind === 'member' ? [{ kind: 'member', name: name.text, ...activation.placeIn(name.scope!, use.at) }] : [];
  }

  private fromMemory(sighting: Sighting): Outcome {
    const { activation, use } = sighting;
    const name = new Namer(activation, activation.ownScopesAt(use.at)).name(use);
    if (sighting.isNull && isReusedZero(activation, name)) return stop('The optimiser took it from a number that it knew to be zero.');
    const place = name?.scope ? activation.placeIn(name.scope, use.at) : activation.placeOf(use.at);
    const steps: OriginStep[] = name ? [{ kind: name.kind === 'global' ? 'global' : 'member', name: name.text, ...place }] : [];
    const store = activation.flow.lastStore(use);
    const earlier = store ? this.through(store, sighting) : this.fromCallersLocal(sighting, name);
    // Another thread may have replaced what was stored, so a contradiction only ends the trail.
    if (typeof earlier === 'object') return prefixed(steps, earlier);
    const inlinedCall = this.inlinedCall(sighting, use.at);
    return name
      ? { steps, inlinedCall }
      : { ...stop(`It was read ${lineOf(activation, use.at)}, from memory that has no name there.`), inlinedCall };
  }

  /** A reference, a lambda's capture or a large argument may be a local of the caller. What a pointer leads to is an origin in itself. */
  private fromCallersLocal(sighting: Sighting, name: Name | undefined): Outcome | undefined {
    const { activation, use } = sighting;
    if (name?.kind === 'global' || /->|\[/.test(name?.text ?? '')) return undefined;
    const call = this.stack.callOf(activation);
    if (call.kind !== 'decoded' || !call.isCertain) return undefined;
    const { caller } = call;
    const local = callersLocal(activation, use, caller);
    if (!local) return undefined;
    const outcome = this.follow({ ...sighting, activation: caller, use: local, scope: caller.scopesAt(caller.at)[0]!, isPastJoin: false });
    return typeof outcome === 'object' ? { ...settled(outcome), inlinedCall: undefined } : outcome;
  }

  /** The step for a value that an instruction made inside an inlined function, which must then have returned it. */
  private inlinedCall({ activation, scope, isPointer }: Sighting, maker: Instruction): OriginStep | undefined {
    const around = scopesFrom(scope);
    const callee = activation.scopesAt(maker).findLast((candidate) => !around.includes(candidate));
    const returnsIt = callee?.returns.kind === (isPointer ? 'pointer' : 'scalar') && (isPointer || callee.returns.size > 1);
    if (!callee?.parent || !returnsIt || !activation.ownScopesAt(maker).includes(callee)) return undefined;
    return { kind: 'returned', name: activation.placeIn(callee, maker).function!, ...activation.placeIn(callee.parent, maker) };
  }

  private through(definition: Definition, sighting: Sighting): Outcome {
    const outcome = this.explain(definition, sighting);
    if (typeof outcome !== 'object' || !definition.by || definition.kind === 'copy') return outcome;
    const inlinedCall = this.inlinedCall(sighting, definition.by);
    return definition.kind === 'constant' && inlinedCall ? { steps: [inlinedCall], inlinedCall } : { ...outcome, inlinedCall };
  }

  private explain(definition: Definition, sighting: Sighting): Outcome {
    const { activation, use, value, isPointer } = sighting;
    switch (definition.kind) {
      case 'copy':
        if (isPointer && !sighting.isNull && definition.from.location.size < activation.pointerSize)
          return stop(`It was widened from ${8 * definition.from.location.size} bits ${lineOf(activation, definition.by)}.`);
        return this.follow({ ...sighting, use: definition.from });
      case 'constant': {
        const bits = 8 * use.location.size;
        if (value !== undefined && BigInt.asUintN(bits, value) !== BigInt.asUintN(bits, definition.value)) return IMPOSSIBLE;
        if (sighting.isNull && !isNearNull(definition.value)) return IMPOSSIBLE;
        const number = isPointer ? hex(definition.value) : String(BigInt.asIntN(bits, definition.value));
        return {
          steps: [{ kind: 'constant', name: isPointer && definition.value === 0n ? 'null' : number, ...activation.placeOf(definition.by) }],
        };
      }
      case 'stack-address':
        return sighting.isNull ? IMPOSSIBLE : stop('It is the address of a local variable.');
      case 'sum':
        return this.fromSum(definition, sighting);
      case 'returned':
        return this.fromCall(definition.by, sighting);
      case 'entry':
        return this.fromCaller(sighting);
      case 'may-write':
        return this.fromHiddenWrite(definition.by, sighting);
      case 'computed':
        return stop(`It was computed ${lineOf(activation, definition.by)}.`);
      default:
        return stop(
          activation.code.graph.isPartial
            ? `The rest of ${activation.code.routine.body.name} is not in the dump; the program's image file has it.`
            : `An exception handler of ${activation.code.routine.body.name} may have set it.`,
        );
    }
  }

  private fromCall(call: Instruction, sighting: Sighting): Outcome {
    const { activation } = sighting;
    const namer = new Namer(activation, activation.ownScopesAt(call));
    const place = activation.placeOf(call);
    const wrapped = accessorResult(namer, activation, call);
    if (wrapped?.kind === 'member' || wrapped?.kind === 'global') return { steps: [{ kind: wrapped.kind, name: wrapped.text, ...place }] };
    const { slot } = namer.expand([{ use: registerAt(call, 'rcx', activation.pointerSize), scale: 1n }]);
    const kept: Use | undefined = wrapped && slot && { location: { kind: 'slot', slot, size: activation.pointerSize }, at: call };
    const [writer, otherWriter] = kept ? activation.flow.definitionsOf(kept) : [];
    if (writer?.kind === 'may-write' && !otherWriter && returnsInto(activation, writer.by, kept!))
      return this.fromCall(writer.by, sighting);
    if (wrapped) return stop(`It was kept in \`${wrapped.text}\`, which any of that object's methods may have set.`);
    const callee = namer.callee(call);
    // With whole-program optimisation, a register may outlive a call that returns nothing in it.
    if (!callee || callee.type.kind === 'void') return stop(`It comes from a call ${lineOf(activation, call)}, whose target is not known.`);
    return { steps: [{ kind: 'returned', name: callee.text, ...place }] };
  }

  private fromHiddenWrite(writer: Instruction, sighting: Sighting): Outcome {
    const { activation, use } = sighting;
    if (returnsInto(activation, writer, use)) return this.fromCall(writer, sighting);
    const callee = writer.flow === 'call' ? new Namer(activation, activation.ownScopesAt(writer)).callee(writer) : undefined;
    const what = writer.flow === 'call' ? `the call${callee ? ` of ${callee.text}` : ''}` : 'the store';
    return stop(`Its address was taken, so ${what} ${lineOf(activation, writer)} may have set it.`);
  }

  /** The address of a member or an element is bad because its object's is. */
  private fromSum({ terms, offset, by }: Extract<Definition, { kind: 'sum' }>, sighting: Sighting): Outcome {
    const { activation, value, isPointer, isNull } = sighting;
    const computed = stop(`It was computed ${lineOf(activation, by)}.`);
    if (!isPointer) return computed;
    const namer = new Namer(activation, activation.ownScopesAt(by));
    const sum = namer.expand(terms, offset);
    const pointer = namer.pointerIn(sum);
    if (!pointer) return isNull && (sum.slot || activation.reader.moduleAt(sum.offset)) ? IMPOSSIBLE : computed;
    const isIndexed = sum.terms.length > 1;
    if (isIndexed && !isNull) return computed;
    const before = isIndexed || value === undefined ? undefined : value - sum.offset;
    if (before !== undefined && before < 0n) return IMPOSSIBLE;
    const outcome = this.follow({ ...sighting, use: pointer.use, value: before });
    if (typeof outcome !== 'object' || (sum.offset === 0n && value === 0n)) return outcome;
    return { ...outcome, steps: outcome.steps.map((step) => ({ ...step, derived: true })) };
  }

  private fromCaller(sighting: Sighting): Outcome {
    const { activation, use, value } = sighting;
    const { location } = use;
    const { code, pointerSize } = activation;
    const parameter = parameterAt(activation, location);
    const firstOnStack = pointerSize * (code.arch === 'x64' ? ARGUMENT_REGISTERS.x64.length + 1 : 1);
    const isPassed =
      location.kind === 'register'
        ? ARGUMENT_REGISTERS[code.arch].includes(location.name)
        : location.kind === 'slot' && location.slot.base === ENTRY && location.slot.offset >= firstOnStack;
    if (!parameter && !isPassed) return stop(`Nothing in ${code.routine.body.name} had set it.`);

    const parameterName = parameter && parameter.variable.name + parameter.path;
    const unplaced: OriginStep[] = parameterName ? [{ kind: 'argument', name: parameterName }] : [];
    const unknownCaller = prefixed(unplaced, stop(`It is not known which call passed it to ${code.routine.body.name}.`));
    const call = this.stack.callOf(activation);
    if (call.kind === 'unknown') return unknownCaller;
    if (call.kind === 'unread') {
      // In optimised code, a function between the two may have left by a tail call.
      const steps = unplaced.map((step) => (code.optimized ? step : { ...step, ...call.place }));
      return prefixed(steps, stop(`The code or the symbols of the caller of ${code.routine.body.name} are missing.`));
    }

    const { caller } = call;
    const passed = passedAs(caller, location);
    if (!passed) return unknownCaller;
    const [scope] = caller.ownScopesAt(caller.at);
    const name = scope && new Namer(caller, [scope]).name(passed);
    const isSameValue = value !== undefined && caller.valueOf(passed) === value;
    const isSameType = sameClass(name?.type, parameter?.type);
    if (!call.isCertain && code.optimized && !isSameValue && !isSameType) return unknownCaller;

    const outcome = this.fromTop({
      ...sighting,
      activation: caller,
      use: passed,
      scope: caller.scopesAt(caller.at)[0]!,
      isPastJoin: false,
    });
    if (outcome === IMPOSSIBLE && !call.isCertain) return unknownCaller;
    const text = name?.text ?? parameterName;
    const steps: OriginStep[] = scope && text ? [{ kind: 'argument', name: text, ...caller.placeIn(scope, caller.at) }] : [];
    const trail = prefixed(steps, outcome);
    // An inlined call in the caller did not make the value here.
    return typeof trail === 'object' ? { ...settled(trail), inlinedCall: undefined } : trail;
  }
}

export function findOrigin(stack: CallStack, sighting: Sighting): Pick<Trail, 'steps' | 'stopped'> {
  const outcome = new OriginSearch(stack).fromTop(sighting);
  if (outcome === IMPOSSIBLE) return stop('The code that sets it cannot have given it this value, so something may have overwritten it.');
  if (outcome === CIRCULAR) return { steps: [] };
  const { steps, stopped } = settled(outcome);
  return { steps, stopped };
}
