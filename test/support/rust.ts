import { hasRust } from '../../scripts/rust.mjs';
import { fixture } from './fixtures';

export const onlyWithRust = (title, suite) => (hasRust() ? describe : describe.skip)(title, suite);

/** Builds a program from test/fixtures/rust. With `abort`, a panic ends it without unwinding. */
export function rustFixture(name, { optimize = 0, abort = false } = {}) {
  const flags = abort ? ['-C', 'panic=abort'] : [];
  // The image names its PDB without a folder, so a copy of the image alone has no symbols.
  flags.push('-C', 'link-arg=/PDBALTPATH:%_PDB%');
  return fixture(`rust/${name}.rs`, { optimize, flags, as: `rust_${name}${abort ? '_abort' : ''}` });
}
