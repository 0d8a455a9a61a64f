// Chooses among the values on an x64 stack that may be return addresses. Each is judged with the rest: a leftover looks like a
// frame, but fits less well into a chain of calls.
import { Layer, layerOf } from '../guesses';
import { SMALLEST_X64_FRAME } from '../x64';
import type { Candidate, Clues } from './clues';
import { likelihoods } from './lattice';
import { recursionClues } from './recursion';
import { MOST_LEFTOVERS } from './survey';
import { WEIGHTS, type Clue } from './weights';

/** A choice: a candidate that is less likely than this is not shown. `npm run bench -- stacks` measures its effect. */
const LEAST_LIKELIHOOD = 0.18;

export interface Scan {
  /** The frame that it starts from, then the candidates in the order of their slots. */
  candidates: Candidate[];
  /** The first slot that can hold the first frame's return address. */
  start: bigint;
  /** `stack`: the candidates go to the stack's end. `frame`: the last one is a true frame. `open`: more of the stack follows. */
  endsAt: 'stack' | 'frame' | 'open';
  isInCode(address: bigint): boolean;
}

export interface CluedNode {
  clues: Clue[];
  edges: { to: number; clues: Clue[] }[];
  /** `undefined` where no chain can end. */
  endClues?: Clue[];
}

function endCluesOf({ candidates, endsAt }: Scan, index: number): Clue[] | undefined {
  const isLast = index === candidates.length - 1;
  if (endsAt === 'frame') return isLast ? [] : undefined;
  if (endsAt === 'open') return index >= candidates.length - MOST_LEFTOVERS ? [] : undefined;
  return [isLast && layerOf(candidates[index]!.module) === Layer.ntdll ? 'ends in ntdll' : 'ends elsewhere'];
}

export function cluedNodes(scan: Scan, clues: Clues): CluedNode[] {
  const { candidates, start } = scan;
  const recursions = recursionClues(candidates);
  // It is the one that will be blamed, and the system's frames above it hold few of the program's leftovers.
  const innermost = candidates.find(({ module, address }) => module && !module.system && address % 8n !== 0n);
  const indexOf = new Map(candidates.map((candidate, index) => [candidate, index]));
  const aboveCookies = new Set(candidates.filter(({ slot }) => clues.isJustAboveCookie(slot)));

  /** To save time, a caller that is very far off needs something in its favour. */
  function withinReach(callee: Candidate, callers: Candidate[]): Candidate[] {
    const far = callers.slice(MOST_LEFTOVERS);
    const inSameModule = new Set(far.filter(({ module }) => module === callee.module).slice(0, MOST_LEFTOVERS));
    const isFavoured = (caller: Candidate): boolean => inSameModule.has(caller) || aboveCookies.has(caller) || caller === candidates.at(-1);
    return [...callers.slice(0, MOST_LEFTOVERS), ...far.filter((caller) => isFavoured(caller) || caller.slot === callee.callerSlot)];
  }

  return candidates.map((callee, index) => {
    const lowest = index === 0 ? start : callee.slot + 8n + SMALLEST_X64_FRAME;
    const above = candidates.slice(index + 1).filter(({ slot }) => slot >= lowest);
    const cluesOf = clues.ofCallersOf(callee);
    const edges = clues
      .possibleCallers(callee, withinReach(callee, above))
      .map((caller) => ({ to: indexOf.get(caller)!, clues: cluesOf(caller) }));
    const previous = index > 1 ? candidates[index - 1] : undefined;
    const own = index === 0 ? [] : clues.ofFrame(callee, scan.isInCode(callee.address), previous);
    if (callee === innermost && index > 0) own.push('first of the program');
    if (recursions.has(callee.address)) own.push(recursions.get(callee.address)!);
    return { clues: own, edges, endClues: endCluesOf(scan, index) };
  });
}

const weigh = (clues: Clue[]): number => clues.reduce((sum, clue) => sum + WEIGHTS[clue], 0);

/** The likely frames, innermost first. */
export function chooseFrames(scan: Scan, clues: Clues): Candidate[] {
  const nodes = cluedNodes(scan, clues);
  const likelihood = likelihoods(
    nodes.map((node) => ({
      weight: weigh(node.clues),
      edges: node.edges.map((edge) => ({ to: edge.to, weight: weigh(edge.clues) })),
      endWeight: node.endClues ? weigh(node.endClues) : -Infinity,
    })),
  );
  const chosen: number[] = [];
  for (const index of nodes.keys()) {
    const isKnown = scan.endsAt === 'frame' && index === scan.candidates.length - 1;
    if (index === 0 || (likelihood[index]! < LEAST_LIKELIHOOD && !isKnown)) continue;
    const last = chosen.at(-1);
    // One that lies within the last one's frame cannot be true along with it.
    if (last === undefined || index >= (nodes[last]!.edges[0]?.to ?? Infinity)) chosen.push(index);
    else if (isKnown || likelihood[index]! > likelihood[last]!) chosen[chosen.length - 1] = index;
  }
  return chosen.map((index) => scan.candidates[index]!);
}
