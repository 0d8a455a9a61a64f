import assert from 'node:assert/strict';

function hasInOrder(actual, expected, rules) {
  let found = 0;
  for (const item of actual) if (found < expected.length && fits(item, expected[found], rules)) found++;
  return found === expected.length;
}

function listFits(actual, expected, rules) {
  const isStack = actual[0]?.trust !== undefined;
  if (!isStack || rules.gapsInStacks) return hasInOrder(actual, expected, rules);
  return expected.every((frame, index) => fits(actual[index], frame, rules));
}

function fits(actual, expected, rules) {
  if (expected instanceof RegExp) return typeof actual === 'string' && expected.test(actual);
  if (typeof expected === 'string' && expected.startsWith('~')) return typeof actual === 'string' && actual.includes(expected.slice(1));
  if (Array.isArray(expected)) return Array.isArray(actual) && listFits(actual, expected, rules);
  if (expected && typeof expected === 'object')
    return Boolean(actual) && Object.entries(expected).every(([key, value]) => fits(actual[key], value, rules));
  return actual === expected;
}

/**
 * `expected` is a part of `actual`: lists keep their order but may have gaps, and `~text` must be contained.
 * A stack has no gaps, which would let false frames through: it is compared from its top. stacks.ts compares whole ones.
 */
export function assertHas(actual, expected, rules = { gapsInStacks: false }) {
  assert.ok(
    fits(actual, expected, rules),
    `Expected ${JSON.stringify(expected, (_, value) => (value instanceof RegExp ? String(value) : value))}\nin ${JSON.stringify(actual)?.slice(0, 2500)}`,
  );
}
