import { badArgument } from '../../common/errors/session';
import { needsTrace, notLive, unreadable } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { lineAddresses, stepAt } from '../live/locations';
import { repair } from '../live/repair';
import type { Runner } from '../live/runner';
import { placesAt } from '../live/inline-frames';
import type { LiveOperations, Result } from '../../protocol';
import { addressOf } from '../target/operands';
import { placeOf, symbolAt } from '../target/places';
import { functionAt } from '../target/stack-world';
import type { Target } from '../target/target';
import { onTarget, type Handlers } from './handler';

const SMALL_DUMP =
  C.DEBUG_FORMAT_USER_SMALL_UNLOADED_MODULES |
  C.DEBUG_FORMAT_USER_SMALL_PROCESS_THREAD_DATA |
  C.DEBUG_FORMAT_USER_SMALL_THREAD_INFO |
  C.DEBUG_FORMAT_USER_SMALL_INDIRECT_MEMORY |
  C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY_INFO |
  C.DEBUG_FORMAT_USER_SMALL_DATA_SEGMENTS;
const FULL_DUMP =
  C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY |
  C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY_INFO |
  C.DEBUG_FORMAT_USER_SMALL_HANDLE_DATA |
  C.DEBUG_FORMAT_USER_SMALL_UNLOADED_MODULES |
  C.DEBUG_FORMAT_USER_SMALL_THREAD_INFO |
  C.DEBUG_FORMAT_USER_SMALL_IGNORE_INACCESSIBLE_MEM;

function required(runner: Runner | undefined, what: string): Runner {
  if (!runner) throw notLive(what);
  return runner;
}

function stepTargets(target: Target): Result<'step_targets'>['targets'] {
  const context = target.threads.context();
  const depth = placesAt(target, context.ip, context).length - target.hiddenFrames(target.threads.current.id);
  const lineAt = (address: bigint): number | undefined => placesAt(target, address, context)[depth - 1]?.line;
  const targets: Result<'step_targets'>['targets'] = [];
  for (
    let step = stepAt(target, context.ip), count = 0;
    step && count < 400 && step.flow !== 'return';
    step = stepAt(target, step.next), count++
  ) {
    const line = lineAt(step.address);
    // A statement may go on over several lines, and come back to its first.
    if (line !== undefined && line !== lineAt(context.ip)) break;
    if (step.flow !== 'call') continue;
    let callee = step.target ?? (step.slot === undefined ? undefined : target.memory.pointer(step.slot));
    const thunk = callee === undefined ? undefined : stepAt(target, callee);
    if (thunk?.flow === 'jump' && !placeOf(target, callee!).file)
      callee = thunk.target ?? (thunk.slot === undefined ? callee : target.memory.pointer(thunk.slot));
    targets.push({
      address: hex(step.address),
      name: callee === undefined ? 'indirect call' : (placeOf(target, callee).function ?? symbolAt(target, callee) ?? hex(callee)),
    });
  }
  return targets;
}

export const liveHandlers: Handlers<LiveOperations> = {
  repair: (args) => ({ repaired: repair(args) }),
  breakpoints: (_, { runner }) => ({ breakpoints: runner?.breakpoints.list.filter(({ entry }) => !entry) ?? [] }),
  change_breakpoints: onTarget((_, args, runner) => required(runner, 'A breakpoint').breakpoints.change(args)),
  restore_breakpoints: onTarget((_, args, runner) => required(runner, 'A breakpoint').breakpoints.restore(args)),
  step_targets: onTarget((target) => ({ targets: stepTargets(target) })),

  pause(_, { runner }) {
    runner?.pause();
    return {};
  },

  resume: onTarget((_, args, runner) => {
    if (args.reverse && !runner) throw needsTrace('Running backwards');
    required(runner, 'Running').resume(args);
    return {};
  }),

  set_stops: onTarget((_, { exceptions, justMyCode, modules }, runner) => {
    const { settings } = required(runner, 'An exception filter');
    Object.assign(settings, {
      exceptions: exceptions ?? settings.exceptions,
      justMyCode: justMyCode ?? settings.justMyCode,
      modules: modules ?? settings.modules,
    });
    return {};
  }),

  line_address: onTarget((target, { file, line }) => {
    const found = lineAddresses(target, file, line);
    const home = functionAt(target, target.threads.context().ip)?.start;
    const address = found.addresses.find((candidate) => functionAt(target, candidate)?.start === home);
    return address === undefined ? {} : { address: hex(address), line: found.line };
  }),

  jump: onTarget((target, { address }, runner) => {
    const context = target.threads.context();
    if (!target.isLive) throw notLive('Jumping');
    if (functionAt(target, BigInt(address))?.start !== functionAt(target, context.ip)?.start)
      throw badArgument('That line is in another function than the thread is.', 'Jump within the current function.');
    target.threads.setContext(context.with({ ip: BigInt(address) }));
    required(runner, 'Jumping').jumped();
    return {};
  }),

  write_memory: onTarget((target, { address, hex: digits, frame }) => {
    if (!target.isLive) throw notLive('Writing memory');
    const [start, bytes] = [addressOf(target, address, frame), Buffer.from(digits, 'hex')];
    // All or nothing.
    const readable = target.memory.read(start, bytes.length).length;
    if (readable < bytes.length) throw unreadable(hex(start + BigInt(readable)));
    return { address: hex(start), written: target.memory.write(start, bytes) };
  }),

  write_dump: onTarget(({ engine, isKernel }, { path, full }) => {
    const write = (flags: number): number =>
      engine.client.WriteDumpFileWide(
        path,
        0n,
        isKernel && full ? C.DEBUG_DUMP_FULL : C.DEBUG_DUMP_SMALL,
        (flags | C.DEBUG_FORMAT_NO_OVERWRITE) >>> 0,
        null,
      );
    if (isKernel || attempt(() => write(full ? FULL_DUMP : SMALL_DUMP)) === undefined)
      write(full && !isKernel ? C.DEBUG_FORMAT_USER_SMALL_FULL_MEMORY : 0);
    return {};
  }),
};
