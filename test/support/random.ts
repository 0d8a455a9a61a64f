/** Whole numbers below a limit, the same for the same seed. */
export function seeded(seed) {
  let state = seed;
  return (limit) => {
    // The linear congruential generator of Numerical Recipes.
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}
