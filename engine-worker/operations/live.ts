import { badArgument } from '../../common/errors/session';
import { cannotGoBack, notLive, unreadable } from '../../common/errors/target';
import { hex } from '../../common/hex';
import type { LiveOperations } from '../../protocol';
import { lineAddresses } from '../live/locations';
import { repair } from '../live/repair';
import type { Runner } from '../live/runner';
import { addressOf } from '../target/operands';
import { functionAt } from '../target/reader';
import { onTarget, type Handlers } from './handler';
import { stepTargets } from './step-targets';
import { writeDump } from './write-dump';

function required(runner: Runner | undefined, what: string): Runner {
  if (!runner) throw notLive(what);
  return runner;
}

export const liveHandlers: Handlers<LiveOperations> = {
  repair: (args) => ({ repaired: repair(args) }),
  breakpoints: (_, { runner }) => ({ breakpoints: runner?.breakpoints.list.filter(({ entry }) => !entry) ?? [] }),
  change_breakpoints: onTarget((_, args, runner) => required(runner, 'A breakpoint').breakpoints.change(args)),
  restore_breakpoints: onTarget((_, args, runner) => required(runner, 'A breakpoint').breakpoints.restore(args)),
  step_targets: onTarget(stepTargets),

  pause(_, { runner }) {
    runner?.pause();
    return {};
  },

  resume: onTarget((_, args, runner) => {
    if (args.reverse && !runner) throw cannotGoBack('Running backwards');
    required(runner, 'Running').resume(args);
    return {};
  }),

  set_stops: onTarget((_, { exceptions, justMyCode, modules }, runner) => {
    const { settings } = required(runner, 'An exception filter');
    settings.exceptions = exceptions ?? settings.exceptions;
    settings.justMyCode = justMyCode ?? settings.justMyCode;
    settings.modules = modules ?? settings.modules;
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
    const start = addressOf(target, address, frame);
    const bytes = Buffer.from(digits, 'hex');
    // All or nothing.
    const readable = target.memory.read(start, bytes.length).length;
    if (readable < bytes.length) throw unreadable(hex(start + BigInt(readable)));
    return { address: hex(start), written: target.memory.write(start, bytes) };
  }),

  write_dump: onTarget(writeDump),
};
