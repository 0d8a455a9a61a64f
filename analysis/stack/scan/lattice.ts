// Weighs every chain of candidates from a frame to the end of its stack, to learn how likely each candidate is to be a frame.
// This is the forward-backward algorithm, on the logarithms of the odds.

export interface Edge {
  /** The index of a later node. */
  to: number;
  weight: number;
}

export interface LatticeNode {
  /** For having it in a chain. */
  weight: number;
  edges: Edge[];
  /** For a chain that ends with it. */
  endWeight: number;
}

/** log(e^a + e^b), with no overflow. */
function logSum(a: number, b: number): number {
  const larger = Math.max(a, b);
  return larger === -Infinity ? larger : larger + Math.log1p(Math.exp(Math.min(a, b) - larger));
}

/** The share of all chains' odds that goes through each node. Every chain starts at the first. */
export function likelihoods(nodes: LatticeNode[]): number[] {
  const upTo = nodes.map((_, index) => (index === 0 ? 0 : -Infinity));
  for (const [from, { edges }] of nodes.entries()) {
    for (const { to, weight } of edges) upTo[to] = logSum(upTo[to]!, upTo[from]! + weight + nodes[to]!.weight);
  }
  const onFrom = nodes.map(({ endWeight }) => endWeight);
  for (let from = nodes.length - 1; from >= 0; from--) {
    for (const { to, weight } of nodes[from]!.edges) onFrom[from] = logSum(onFrom[from]!, weight + nodes[to]!.weight + onFrom[to]!);
  }
  return nodes.map((_, index) => Math.exp(upTo[index]! + onFrom[index]! - onFrom[0]!) || 0);
}
