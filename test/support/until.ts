import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `condition` gives something truthy, and returns that. */
export async function until(condition, what = String(condition), limit = 30_000) {
  const deadline = Date.now() + limit;
  while (Date.now() < deadline) {
    const result = await condition();
    if (result) return result;
    await sleep(20);
  }
  throw new Error(`Timed out waiting for ${what}`);
}
