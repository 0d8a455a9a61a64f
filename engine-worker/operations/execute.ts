// Raw commands.
import { noTarget } from '../../common/errors/session';
import { commandFailed } from '../../common/errors/target';
import { attempt, ComError } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { Args, Result } from '../../protocol';
import type { Runner } from '../live/runner';
import { fetchAfterCommand, fetchBeforeCommand } from '../target/symbol-needs';
import type { Target } from '../target/target';
import { loadStandardVisualizers } from '../values/natvis-files';

/** Where one console's commands have left the engine, so that `.frame 3` lasts for it and for nobody else. */
interface ConsoleScope {
  /** The thread and frame that it last named. */
  named: string;
  thread: number;
  scope?: { ip: bigint; frame: Buffer; context: Buffer };
}

/** Changes when a command replaces, adds or releases a target. */
function identity({ engine: { client, control, system } }: Target): string {
  const facts: (() => unknown)[] = [
    () => control.GetDebuggeeType(),
    () => system.GetNumberSystems(),
    () => system.GetCurrentSystemId(),
    () => system.GetNumberProcesses(),
    () => client.GetNumberDumpFiles(),
    () => client.GetDumpFileWide(0)[0],
  ];
  return facts.map((fact) => String(attempt(fact))).join();
}

function enterConsole(target: Target, saved: ConsoleScope | undefined, named: string, { thread, frame }: Args<'execute'>): void {
  const { symbols } = target.engine;
  const resumesSaved = saved && (saved.named === named || (thread === undefined && frame === undefined));
  target.threads.select(resumesSaved ? saved.thread : thread);
  symbols.ResetScope();
  if (resumesSaved) {
    const { scope } = saved;
    if (scope) attempt(() => symbols.SetScopeEx(scope.ip, scope.frame, scope.context, scope.context.length));
  } else if (
    frame ||
    target.hiddenFrames(target.threads.current.id) ||
    (target.crash?.context && target.crash.thread === target.threads.current.id)
  ) {
    // `k` then starts at the crash, as after `.ecxr`, and not in the code that wrote the dump.
    target.stacks.enter(frame);
  }
}

function currentScope({ engine: { symbols, registers } }: Target): ConsoleScope['scope'] {
  const [frame, context] = [Buffer.alloc(136), Buffer.alloc(0x1000)];
  const ip = attempt(() => symbols.GetScopeEx(frame, context, context.length));
  const atTop = ip === attempt(() => registers.GetInstructionOffset()) && frame.readUInt32LE(124) === 0;
  return ip === undefined || atTop ? undefined : { ip, frame, context };
}

export function execute(target: Target, args: Args<'execute'>, runner: Runner | undefined): Result<'execute'> {
  const { engine } = target;
  const consoles = target.untilResumed('consoles', () => new Map<string, ConsoleScope>());
  const named = `${args.thread} ${args.frame}`;
  // Most commands crash an engine that has no target.
  if (!target.present && !/^\s*\.(opendump|attach|create)\s[^;]*$/i.test(args.command)) throw noTarget();
  target.threads.select(args.thread);
  if (target.present) fetchBeforeCommand(target, args.command);
  if (/\bdx\b/.test(args.command)) loadStandardVisualizers(target);
  if (target.present) enterConsole(target, consoles.get(args.console), named, args);
  const [before, processes] = target.present ? [identity(target), target.threads.processes.map(({ id }) => id).join()] : [];
  let failure: ComError | undefined;
  engine.takeOutput();
  link.setStreaming(true);
  const raw = runner?.beginRawCommand(args.console);
  try {
    engine.control.ExecuteWide(C.DEBUG_OUTCTL_THIS_CLIENT, args.command, C.DEBUG_EXECUTE_NO_REPEAT);
  } catch (error) {
    if (!(error instanceof ComError)) throw error;
    failure = error;
  } finally {
    attempt(() => engine.client.FlushCallbacks());
    link.setStreaming(false);
  }
  target.symbolsChanged();
  const outcome = raw?.finish() ?? { running: false, moved: false };
  target.stacks.scopeMoved = true;
  // `g` in a dump only makes a target that `.opendump` added the current one.
  if (!runner && ![C.DEBUG_STATUS_BREAK, C.DEBUG_STATUS_NO_DEBUGGEE].includes(engine.status))
    attempt(() => engine.control.WaitForEvent(0, 30_000));
  target.present = engine.status !== C.DEBUG_STATUS_NO_DEBUGGEE;
  const replaced =
    !outcome.running &&
    !outcome.moved &&
    (!target.present || identity(target) !== before || target.threads.processes.map(({ id }) => id).join() !== processes);
  if (replaced) target.forget();
  else if (!outcome.running && !outcome.moved)
    consoles.set(args.console, { named, thread: attempt(() => target.threads.current.id) ?? 0, scope: currentScope(target) });
  const late = replaced || outcome.running || outcome.moved || link.isCancelled() ? [] : fetchAfterCommand(target, args.command);
  if (late.length) link.print(`The symbols of ${late.join(', ')} have been fetched since. If the command needed them, run it again.\n`);
  if (failure && !replaced && !link.isCancelled() && !outcome.moved) throw commandFailed('');
  return { replaced, running: outcome.running, changed: target.isLive, has_target: target.present, interrupted: link.isCancelled() };
}
