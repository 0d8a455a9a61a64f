import { createHash, timingSafeEqual } from 'node:crypto';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Takes the same time whatever the texts are. */
export const sameSecret = (given: string, expected: string): boolean => timingSafeEqual(digest(given), digest(expected));

/** FirstChance's own secrets, and the variable with which an Electron application would run as Node and show no window. */
const WITHHELD = /^(FIRSTCHANCE_(TOKEN|SYMBOL_TOKEN|PROFILE_)|ELECTRON_RUN_AS_NODE$)/i;

/** This process's environment, as every child may have it. */
export function childEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) => !WITHHELD.test(name));
  return Object.fromEntries(kept.filter((entry): entry is [string, string] => entry[1] !== undefined));
}
