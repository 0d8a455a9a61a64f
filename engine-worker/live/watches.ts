// Data breakpoints, which the processor's debug registers watch.
import { badBreakpoint } from '../../common/errors/target';
import type { BreakpointSpec } from '../../protocol';
import * as C from '../com/constants.generated';
import { addressOf } from '../target/operands';
import type { Target } from '../target/target';
import { referentOf } from '../values/rust/shape';
import { evaluating } from './breakpoint-conditions';
import type { Site } from './engine-breakpoints';
import { noteVariable } from './watched-values';

type Watch = NonNullable<BreakpointSpec['watch']>;

const DEBUG_REGISTERS = 4;
/** What one debug register can watch, at an address that is a multiple of it. */
const PIECE_SIZES = [8, 4, 2, 1];
/** For an address that comes with no size or type: an int. */
const DEFAULT_SIZE = 4;
const ACCESS = { write: C.DEBUG_BREAK_WRITE, read_write: C.DEBUG_BREAK_READ | C.DEBUG_BREAK_WRITE, execute: C.DEBUG_BREAK_EXECUTE };
/** A number, a register or `poi(...)`: an address in the engine's syntax, not a variable. */
const ADDRESS = /^(\d|@|poi\()/;

export function watchedRange(target: Target, expression: string, { access, size }: Watch, frame?: number): { start: bigint; size: number } {
  target.stacks.enter(frame);
  if (access === 'execute') return { start: addressOf(target, expression, frame), size: 1 };
  if (ADDRESS.test(expression)) return { start: addressOf(target, expression, frame), size: size ?? DEFAULT_SIZE };
  const variable = evaluating(target, (evaluator) =>
    evaluator.guarded(expression, () => {
      const referent = referentOf(evaluator.run(expression).datum);
      // A computed pointer, such as `&x`, is nowhere in memory itself, and means what it points to.
      const isComputedPointer = referent.address === undefined && referent.type.kind === 'pointer' && !referent.storage.variable;
      return isComputedPointer ? referent.pointee : referent;
    }),
  );
  if (variable.address === undefined)
    throw badBreakpoint(`${expression} is in a register, not in memory`, 'Use a conditional breakpoint, or an unoptimised build.');
  noteVariable(variable, expression);
  return { start: variable.address, size: size ?? (variable.type.size || DEFAULT_SIZE) };
}

/** A range takes one debug register for each aligned piece of it. `inUse` counts those that other breakpoints hold. */
export function watchPieces(
  range: { start: bigint; size: number },
  { access }: Watch,
  pointerSize: number,
  inUse: number,
): Omit<Site, 'process'>[] {
  const free = DEBUG_REGISTERS - inUse;
  const end = range.start + BigInt(range.size);
  const pieces: Omit<Site, 'process'>[] = [];
  let address = range.start;
  while (address < end) {
    if (pieces.length >= free)
      throw badBreakpoint(
        `the processor has ${DEBUG_REGISTERS} debug registers of up to ${pointerSize} aligned bytes each, and ${free} are free`,
        'Watch fewer bytes, or clear another data breakpoint.',
      );
    const size = PIECE_SIZES.find((bytes) => bytes <= pointerSize && address % BigInt(bytes) === 0n && address + BigInt(bytes) <= end)!;
    pieces.push({ address, watch: { size, access: ACCESS[access] } });
    address += BigInt(size);
  }
  return pieces;
}
