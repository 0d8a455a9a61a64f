// A function with a buffer keeps its module's security cookie, XORed with rsp, just above its variables (MSVC's /GS). Once the
// cookie is known, each such value tells where a frame starts and ends. Those frames are the large ones, which hold most leftovers.
import type { CodeModule } from '../../target-reader';

/** A cookie has 48 random bits. Heaps and stacks lie below this range. */
const COOKIES = { lowest: 1n << 42n, end: 1n << 48n };
/** Where the system maps images and its own data. */
const SYSTEM_AREA = { lowest: 0x7d00_0000_0000n, end: 1n << 47n };
/** A process's stacks lie close together, so XOR with rsp changes only the bits below this one. */
const STACK_BITS = 32n;
/** One frame would agree with any cookie. */
const FEWEST_FRAMES = 2;

export const mayBeCookie = (value: bigint): boolean =>
  value >= COOKIES.lowest && value < COOKIES.end && (value < SYSTEM_AREA.lowest || value >= SYSTEM_AREA.end);

interface Guess {
  module: CodeModule;
  cookie: bigint;
  /** The stack pointers that agree with it. */
  frames: Set<bigint>;
}

export class Cookies {
  private readonly guesses = new Map<string, Guess>();
  private byModule?: Map<bigint, bigint>;

  /** `value` may be the cookie of a frame of `module` whose stack pointer is `sp`. */
  consider(value: bigint, module: CodeModule, sp: bigint): void {
    const cookie = value ^ sp;
    const key = `${module.base} ${cookie}`;
    const guess = this.guesses.get(key) ?? { module, cookie, frames: new Set() };
    this.guesses.set(key, guess);
    guess.frames.add(sp);
  }

  /** Each module has one cookie, and each cookie one module. The guesses that most frames agree with are taken first. */
  private settle(): Map<bigint, bigint> {
    const byModule = new Map<bigint, bigint>();
    const taken = new Set<bigint>();
    const likely = [...this.guesses.values()].filter(({ frames }) => frames.size >= FEWEST_FRAMES);
    for (const { module, cookie } of likely.sort((a, b) => b.frames.size - a.frames.size)) {
      if (byModule.has(module.base) || taken.has(cookie >> STACK_BITS)) continue;
      byModule.set(module.base, cookie);
      taken.add(cookie >> STACK_BITS);
    }
    return byModule;
  }

  of(module: CodeModule): bigint | undefined {
    this.byModule ??= this.settle();
    return this.byModule.get(module.base);
  }
}
