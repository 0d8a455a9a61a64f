import type { ReportFrame } from '../../reports/schema';
import type { Context } from '../../analysis/stack/context';
import { walkStack } from '../../analysis/stack/walk';
import type { PhysicalFrame } from '../../analysis/stack/world';
import { noSuchFrame } from '../../common/errors/target';
import { attempt } from '../com/call';
import { link } from '../io/link';
import { frameAt, placeOf, type Place } from './places';
import { engineWalk, FrameRecord, isInlineRecord, stackWorld } from './stack-world';
import type { Target } from './target';

export interface Frame {
  physical: PhysicalFrame;
  /** Inside the instruction that the frame is at: a return address already belongs to the next line. */
  site: bigint;
  /** The engine's inline frame context, where functions share the address. */
  level?: number;
  inline: boolean;
}

export const DEEPEST_STACK = 100_000;
const FETCH_ROUNDS = 6;
/** Frames between a bug check and the trap that led to it. */
const DEEPEST_TRAP = 16;

/** Every thread's stack, walked as far as it has been asked for. Triage, `backtrace` and the editor all read these. */
export class Stacks {
  /** The engine's scope may be another than the current thread's innermost frame. */
  scopeMoved = true;

  constructor(private readonly target: Target) {}

  /** The inline frame contexts at an address, innermost first; the last is the containing function's. */
  levelsAt(site: bigint, near: Context): (number | undefined)[] {
    const { target } = this;
    return target.whileLoaded(`levels ${site}`, () => {
      const module = target.modules.at(site);
      if (!module || target.symbolFiles.load(module) !== 'pdb') return [undefined];
      for (let room = 2; ; room *= 8) {
        const walked = engineWalk(target, near.with({ ip: site }), room).map(({ record }) => record);
        const outermost = walked.findIndex((record) => !isInlineRecord(record));
        if (outermost >= 0) return walked.slice(0, outermost + 1).map((record) => record.readUInt32LE(FrameRecord.inlineContext));
        if (walked.length < room || room > 200) return [undefined];
      }
    });
  }

  private *frames(start: Context, hidden: number): Generator<Frame, void> {
    let skip = hidden;
    for (const physical of walkStack(stackWorld(this.target), start, this.target.threads.stackEnd(start.sp))) {
      link.checkCancelled();
      // A software exception's context is at a return address too, but it lies in the system, which has no lines.
      const site = physical.context.ip - (physical.trust === 'context' ? 0n : 1n);
      const levels = this.levelsAt(site, physical.context);
      for (const [index, level] of levels.entries())
        if (index >= skip || index === levels.length - 1) yield { physical, site, level, inline: index < levels.length - 1 };
      skip = 0;
    }
  }

  /** The current thread's registers; for the thread that crashed, those of the crash. */
  start(): Context {
    const { crash, threads } = this.target;
    if (!crash?.context || crash.thread !== threads.current.id) return threads.context();
    return (crash.fromTrapFrame && this.unwoundTo(crash.context)) || crash.context;
  }

  /** A trap frame lacks the registers that functions preserve. Unwinding to it from the bug check restores them. */
  private unwoundTo({ ip, sp }: Context): Context | undefined {
    const { target } = this;
    return target.whileStopped('trap', () => {
      const [world, own] = [stackWorld(target), attempt(() => target.threads.context())];
      const walked = own && target.arch !== 'x86' && world.canUnwind(own.ip) ? world.unwind(own, DEEPEST_TRAP) : [];
      return walked.find(({ context }) => context.ip === ip && context.sp === sp)?.context;
    });
  }

  private get walk(): { found: Frame[]; rest?: Generator<Frame, void> } {
    const { target } = this;
    const { id } = target.threads.current;
    return target.whileStopped(`stack ${id}`, () => {
      const start = attempt(() => this.start());
      return { found: [], rest: start && this.frames(start, target.hiddenFrames(id)) };
    });
  }

  /** The frames that have been walked already. */
  found(): Frame[] {
    return this.walk.found;
  }

  /** The same as `take`, with no symbols fetched. */
  walked(count: number): Frame[] {
    const { target, walk } = this;
    try {
      for (let next; walk.found.length < Math.min(count, DEEPEST_STACK) && (next = walk.rest?.next().value);) walk.found.push(next);
    } catch (error) {
      // A generator that has thrown is finished, which would pass for the end of the stack.
      target.changed();
      throw error;
    }
    return walk.found.slice(0, count);
  }

  /** The current thread's first `count` frames. Symbols that arrive can show further modules, so it may take rounds. */
  take(count: number): Frame[] {
    for (let round = 0; ; round++) {
      const frames = this.walked(count);
      if (round === FETCH_ROUNDS || !this.target.symbolFiles.fetch(frames.map(({ site }) => this.target.modules.at(site)))) return frames;
    }
  }

  at(index = 0): Frame {
    const frames = this.take(index + 1);
    if (index >= frames.length) throw noSuchFrame(index, frames.length);
    return frames[index]!;
  }

  place(frame: Frame): Place {
    return placeOf(this.target, frame.site, frame.level);
  }

  describe(frame: Frame): ReportFrame {
    return { ...frameAt(this.target, frame.physical.context.ip, this.place(frame)), inline: frame.inline, trust: frame.physical.trust };
  }

  /** Points the engine's scope, which locals and expressions use, at a frame. */
  enter(index = 0): Frame {
    const { engine, memory } = this.target;
    const frame = this.at(index);
    const { physical, site, level } = frame;
    if (index === 0 && this.target.isLive && this.levelsAt(site, physical.context).length === 1) {
      // This is the engine's own scope after an event or a change of thread. It works that out only if needed, which spares a walk.
      if (this.scopeMoved) engine.symbols.ResetScope();
      this.scopeMoved = this.target.isRemoteClient;
      return frame;
    }
    this.scopeMoved = true;
    physical.record ??= engineWalk(this.target, physical.context, this.levelsAt(site, physical.context).length).at(-1)?.record;
    const record = Buffer.concat([physical.record ?? Buffer.alloc(0)], FrameRecord.size);
    record.writeBigUInt64LE(memory.toEngine(site), FrameRecord.ip);
    // The engine's walk looked at the return address, where other functions may be inlined than at the call.
    if (level !== undefined) record.writeUInt32LE(level, FrameRecord.inlineContext);
    engine.symbols.SetScopeEx(memory.toEngine(site), record, physical.context.bytes, physical.context.bytes.length);
    return frame;
  }
}
