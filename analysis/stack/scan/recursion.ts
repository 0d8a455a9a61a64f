// A recursion leaves its return addresses at equal distances. One that is under way has a single such run; one that has
// returned is broken into several by the frames that came after it.
import type { Candidate } from './clues';
import type { Clue } from './weights';

const SHORTEST_RUN = 3;
/** A choice: leftovers seldom survive for so many turns in a row. */
export const RUNAWAY_RUN = 24;

/** The lengths of the runs of equally spaced slots. */
function runsIn(slots: bigint[]): number[] {
  const runs: number[] = [];
  let length = 2;
  for (let index = 2; index <= slots.length; index++) {
    const goesOn = index < slots.length && slots[index]! - slots[index - 1]! === slots[index - 1]! - slots[index - 2]!;
    if (!goesOn && length >= SHORTEST_RUN) runs.push(length);
    length = goesOn ? length + 1 : 2;
  }
  return runs;
}

/** By address. */
export function recursionClues(candidates: Candidate[]): Map<bigint, Clue> {
  const slotsByAddress = new Map<bigint, bigint[]>();
  for (const { address, slot } of candidates) slotsByAddress.set(address, [...(slotsByAddress.get(address) ?? []), slot]);
  const clues = new Map<bigint, Clue>();
  for (const [address, slots] of slotsByAddress) {
    const runs = runsIn(slots);
    if (runs.some((length) => length >= RUNAWAY_RUN)) clues.set(address, 'fills the stack');
    else if (runs.length > 1) clues.set(address, 'recurs in pieces');
  }
  return clues;
}
