// Where a switch statement's indirect jump can go.
import { Machine, number, type Hooks } from './machine';
import type { Operation, Program } from './program';

/** Each entry costs a run of the path. A switch with more cases than this is all but unheard of. */
const WIDEST_TABLE = 4096n;

/** An unknown value, and how many numbers from 0 on it can be. */
interface Bound {
  origin: number;
  count: bigint;
}

/** Runs one instruction of a path that is already chosen. */
function run(machine: Machine, operation: Operation): void {
  if (operation.flow === 'next') machine.execute(operation);
  else if (operation.flow === 'call') machine.skipCall();
}

/** For the unsigned conditions that a bounds check uses: what holds when the branch is not taken. */
const OPPOSITES: Record<string, string> = { a: 'be', ae: 'b' };

/** The last check on the path that an unknown value is below a constant. */
function findBound(program: Program, path: Operation[]): Bound | undefined {
  let compared: { origin: number; limit: bigint } | undefined;
  let bound: Bound | undefined;
  const machine = new Machine(program, {
    compared(left, right) {
      compared = left.kind === 'unknown' && right.kind === 'number' ? { origin: left.origin, limit: right.value } : undefined;
    },
  });
  for (const [index, operation] of path.entries()) {
    if (operation.flow === 'branch' && compared) {
      const { condition = '', target } = operation;
      const holds = path[index + 1]?.address === target ? condition : OPPOSITES[condition];
      if (holds === 'b') bound = { origin: compared.origin, count: compared.limit };
      if (holds === 'be') bound = { origin: compared.origin, count: compared.limit + 1n };
    }
    run(machine, operation);
  }
  return bound;
}

/**
 * The targets of the indirect jump that ends `path`, if a bounds check on the way limits it to a table.
 * The value that was checked is given each number in turn, so tables of offsets and of two levels need no special case.
 */
export function jumpTargets(program: Program, path: Operation[]): bigint[] | undefined {
  const bound = findBound(program, path);
  if (!bound || bound.count > WIDEST_TABLE) return undefined;
  const jump = path.at(-1)!;
  const targets = new Set<bigint>();
  for (let value = 0n; value < bound.count; value++) {
    const assume: Hooks['assume'] = (origin) => (origin === bound.origin ? number(value) : undefined);
    const machine = new Machine(program, { assume });
    for (const operation of path.slice(0, -1)) run(machine, operation);
    const target = machine.read(jump.operands[0]!);
    if (target.kind !== 'number' || !program.isExecutable(target.value)) return undefined;
    targets.add(target.value);
  }
  return [...targets];
}
