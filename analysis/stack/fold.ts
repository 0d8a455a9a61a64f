/** A choice: room for a recursive parser or an event loop that re-enters itself. The time to fold grows with it. */
export const LONGEST_CYCLE = 64;
/** A choice: folding two turns would hide more than it saves. */
const FEWEST_REPEATS = 3;

export interface Folded {
  /** The frame's number in the whole stack. */
  index: number;
  recursion?: { frames: number; times: number };
}

/** Which frames to show when each run of a repeating cycle is shown once. `keys` identifies the frames. */
export function foldRecursion(keys: (string | bigint)[]): Folded[] {
  const shown: Folded[] = [];
  for (let at = 0; at < keys.length;) {
    let best = { frames: 1, times: 1 };
    for (let frames = 1; frames <= LONGEST_CYCLE && at + frames * FEWEST_REPEATS <= keys.length; frames++) {
      let end = at + frames;
      while (end < keys.length && keys[end] === keys[end - frames]) end++;
      const times = Math.floor((end - at) / frames);
      if (times >= FEWEST_REPEATS && frames * times > best.frames * best.times) best = { frames, times };
    }
    for (let offset = 0; offset < best.frames; offset++)
      shown.push({ index: at + offset, ...(offset === 0 && best.times > 1 && { recursion: best }) });
    at += best.frames * best.times;
  }
  return shown;
}
