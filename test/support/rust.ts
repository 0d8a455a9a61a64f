import { hasRust } from '../../scripts/rust.mjs';
import { fixture } from './fixtures';

export const onlyWithRust = (title, suite) => (hasRust() ? describe : describe.skip)(title, suite);

/** Builds a program from test/fixtures/rust. With `abort`, a panic ends it without unwinding. */
export function rustFixture(name, { optimize = 0, abort = false } = {}) {
  const flags = abort ? ['-C', 'panic=abort'] : [];
  return fixture(`rust/${name}.rs`, { optimize, flags, as: `rust_${name}${abort ? '_abort' : ''}` });
}
