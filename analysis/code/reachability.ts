// Whether control can get from one function to an address. "Reachable" rests only on edges that are in the code;
// whatever could not be followed makes the answer "unknown", never "not reachable".
import { hex, type Hex } from '../../common/hex';
import { jumpTargets } from './jump-tables';
import { decoderFor, pointerSizeOf, readUnsigned, type Operation, type Program } from './program';

export interface Reachability {
  verdict: 'reachable' | 'not_reachable' | 'unknown';
  /** Each function on the way, with the instruction that led to it; last, the address itself. */
  path: { address: Hex; symbol?: string; via?: 'call' | 'jump'; from?: Hex }[];
  /** What made the verdict `unknown`. */
  unresolved: { address: Hex; symbol?: string; reason: string }[];
  functions_explored: number;
}

export interface Goal {
  from: bigint;
  to: bigint;
  /** Calls into other modules are followed only when the goal is in one. */
  followImports: boolean;
  maxFunctions: number;
  maxDepth: number;
}

interface Body {
  holdsGoal: boolean;
  /** False when it is certain that no path returns. */
  mayReturn: boolean;
  edges: { from: bigint; to: bigint; via: 'call' | 'jump' }[];
  unresolved: { address: bigint; reason: string }[];
}

/** One function while it is being explored. */
interface Exploration {
  start: bigint;
  /** How many callers are waiting to learn whether it returns. */
  depth: number;
  body: Body;
  /** Each instruction that is reached, and the one that first led to it. It is the queue too: it grows while it is read. */
  cameFrom: Map<bigint, Operation | undefined>;
}

/** In instructions. A larger one is data that decodes as code, and the verdict is then `unknown`. */
const LARGEST_FUNCTION = 50_000;
/** A jump table's bounds check is a few instructions before the jump, but the table's address may be loaded in the prologue. */
const LONGEST_PATH_TO_JUMP = 2000;
/** A function that never returns is one of those below, or a thin wrapper of one. Deeper callees are taken to return. */
const DEEPEST_RETURN_CHECK = 3;
const NEVER_RETURNS = /KeBugCheck|ExRaise|RtlRaiseStatus|ExitProcess|ExitThread|[!_]abort$/;
/** Enough to see what stands in the way, in an answer of a readable size. */
const MOST_UNRESOLVED = 30;

const emptyBody = (): Body => ({ holdsGoal: false, mayReturn: false, edges: [], unresolved: [] });

function pathTo(last: Operation, { cameFrom }: Exploration): Operation[] {
  const path = [last];
  while (path.length < LONGEST_PATH_TO_JUMP) {
    const before = cameFrom.get(path.at(-1)!.address);
    if (!before) break;
    path.push(before);
  }
  return path.reverse();
}

function giveUp({ body }: Exploration, address: bigint, reason: string): void {
  body.mayReturn = true;
  body.unresolved.push({ address, reason });
}

function goOn({ cameFrom }: Exploration, from: Operation, to: bigint): void {
  if (!cameFrom.has(to)) cameFrom.set(to, from);
}

class Explorer {
  private readonly bodies = new Map<bigint, Body>();
  private readonly decode: (address: bigint) => Operation | undefined;

  constructor(
    private readonly program: Program,
    private readonly goal: Goal,
  ) {
    this.decode = decoderFor(program);
  }

  private neverReturns(address: bigint | undefined): boolean {
    return address !== undefined && NEVER_RETURNS.test(this.program.name(address) ?? '');
  }

  /** Where a call or jump goes: nowhere that matters for an import, and `undefined` when that is not known. */
  private targetsOf(operation: Operation, exploration: Exploration): bigint[] | undefined {
    const { program } = this;
    const { target, slot } = operation;
    if (target !== undefined) return [target];
    if (slot === undefined) return jumpTargets(program, pathTo(operation, exploration));
    if (!program.isImport(slot)) return undefined;
    if (!this.goal.followImports) return [];
    const imported = readUnsigned(program, slot, pointerSizeOf(program));
    return imported !== undefined && program.isExecutable(imported) ? [imported] : undefined;
  }

  /** After a call that never returns lies the next function, and reaching that would not be sound. */
  private callReturns({ address, next, target, slot }: Operation, depth: number): boolean {
    const caller = this.program.functionStart(address);
    const endsFunction = caller !== undefined && this.program.functionStart(next) !== caller;
    if (endsFunction || this.neverReturns(slot ?? target)) return false;
    if (target === undefined || depth >= DEEPEST_RETURN_CHECK) return true;
    return (this.bodies.get(target) ?? this.explore(target, depth + 1)).mayReturn;
  }

  /** As `__debugbreak()` is, and unlike the padding after a function. */
  private isBreakpointInFunction({ mnemonic, address, next }: Operation): boolean {
    if (mnemonic !== 'Int3') return false;
    const home = this.program.functionStart(next);
    return home !== undefined && home === this.program.functionStart(address) && this.decode(next)?.flow !== 'trap';
  }

  private fallsThrough(operation: Operation, depth: number): boolean {
    const { flow } = operation;
    if (flow === 'call') return this.callReturns(operation, depth);
    if (flow === 'trap') return this.isBreakpointInFunction(operation);
    return flow === 'next' || flow === 'branch';
  }

  /** For a call, a jump or a branch. */
  private followTargets(operation: Operation, exploration: Exploration): void {
    const { flow, address, slot } = operation;
    const { body, start } = exploration;
    const targets = this.targetsOf(operation, exploration);
    if (!targets) {
      giveUp(exploration, address, `an indirect ${flow} is not resolved`);
      return;
    }
    const isTailCallOfImport = flow === 'jump' && targets.length === 0;
    if (isTailCallOfImport && !this.neverReturns(slot)) body.mayReturn = true;
    for (const to of targets) {
      if (flow === 'call') {
        body.edges.push({ from: address, to, via: 'call' });
      } else if (to !== start && this.program.functionStart(to) === to) {
        body.edges.push({ from: address, to, via: 'jump' });
        body.mayReturn = true;
      } else {
        goOn(exploration, operation, to);
      }
    }
  }

  private visit(address: bigint, exploration: Exploration): void {
    const { body, cameFrom, depth } = exploration;
    const isTooLarge = cameFrom.size >= LARGEST_FUNCTION;
    const operation = isTooLarge ? undefined : this.decode(address);
    // The goal may point into the middle of an instruction.
    const end = operation?.next ?? address + 1n;
    if (this.goal.to >= address && this.goal.to < end) body.holdsGoal = true;
    if (!operation) {
      giveUp(exploration, address, isTooLarge ? 'the function is too large' : 'the code cannot be read or decoded');
      return;
    }
    const { flow, next } = operation;
    if (flow === 'return') body.mayReturn = true;
    if (this.fallsThrough(operation, depth)) goOn(exploration, operation, next);
    if (flow === 'call' || flow === 'jump' || flow === 'branch') this.followTargets(operation, exploration);
  }

  explore(start: bigint, depth = 0): Body {
    this.program.checkCancelled();
    // While it is being explored, a recursive call sees it as returning.
    this.bodies.set(start, { ...emptyBody(), mayReturn: true });
    const exploration: Exploration = { start, depth, body: emptyBody(), cameFrom: new Map([[start, undefined]]) };
    for (const address of exploration.cameFrom.keys()) this.visit(address, exploration);
    this.bodies.set(start, exploration.body);
    return exploration.body;
  }
}

function limitReached({ maxFunctions, maxDepth }: Goal, explored: number, depth: number): string | undefined {
  if (explored >= maxFunctions) return `max_functions (${maxFunctions}) was reached`;
  return depth > maxDepth ? `max_depth (${maxDepth}) was reached` : undefined;
}

export function reach(program: Program, goal: Goal): Reachability {
  const explorer = new Explorer(program, goal);
  const place = (address: bigint): { address: Hex; symbol?: string } => ({ address: hex(address), symbol: program.name(address) });
  const unresolved: Body['unresolved'] = [];
  let explored = 0;
  // The map grows while it is read, so the search is breadth first and the path is a shortest one.
  const paths = new Map<bigint, Reachability['path']>([[goal.from, [place(goal.from)]]]);
  for (const [start, path] of paths) {
    const limit = limitReached(goal, explored, path.length - 1);
    if (limit) {
      unresolved.push({ address: start, reason: limit });
      continue;
    }
    explored++;
    const body = explorer.explore(start);
    if (body.holdsGoal) {
      const whole = start === goal.to ? path : [...path, place(goal.to)];
      return { verdict: 'reachable', path: whole, unresolved: [], functions_explored: explored };
    }
    unresolved.push(...body.unresolved);
    for (const { from, to, via } of body.edges) {
      if (!paths.has(to)) paths.set(to, [...path, { ...place(to), via, from: hex(from) }]);
    }
  }
  return {
    verdict: unresolved.length ? 'unknown' : 'not_reachable',
    path: [],
    unresolved: unresolved.slice(0, MOST_UNRESOLVED).map(({ address, reason }) => ({ ...place(address), reason })),
    functions_explored: explored,
  };
}
