// A position in a trace is written `sequence:steps`, in hex. Each part has 64 bits.

const partsOf = (position: string): bigint[] => position.split(':').map((part) => BigInt(`0x${part}`));

export const sequenceOf = (position: string): bigint => partsOf(position)[0]!;

/** A number that puts positions in order. */
export function rank(position: string): bigint {
  const [sequence = 0n, steps = 0n] = partsOf(position);
  return (sequence << 64n) + steps;
}

export const formatPosition = (sequence: bigint, steps: bigint): string => `${sequence.toString(16)}:${steps.toString(16)}`.toUpperCase();
