import assert from 'node:assert/strict';

function hasInOrder(actual, expected) {
  let found = 0;
  for (const item of actual) if (found < expected.length && fits(item, expected[found])) found++;
  return found === expected.length;
}

function fits(actual, expected) {
  if (expected instanceof RegExp) return typeof actual === 'string' && expected.test(actual);
  if (typeof expected === 'string' && expected.startsWith('~')) return typeof actual === 'string' && actual.includes(expected.slice(1));
  if (Array.isArray(expected)) return Array.isArray(actual) && hasInOrder(actual, expected);
  if (expected && typeof expected === 'object')
    return Boolean(actual) && Object.entries(expected).every(([key, value]) => fits(actual[key], value));
  return actual === expected;
}

/** `expected` is a part of `actual`: lists keep their order but may have gaps, and `~text` must be contained. */
export function assertHas(actual, expected) {
  assert.ok(
    fits(actual, expected),
    `Expected ${JSON.stringify(expected, (_, value) => (value instanceof RegExp ? String(value) : value))}\nin ${JSON.stringify(actual)?.slice(0, 2500)}`,
  );
}
