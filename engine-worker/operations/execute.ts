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
import { DEBUG_STACK_FRAME_EX } from '../target/unwinder';
import { forgetDataModel } from '../values/model';
import { loadEmbeddedVisualizers } from '../values/natvis-embedded';
import { loadStandardVisualizers } from '../values/natvis-files';
import { missingExtension } from './missing-extension';
import { prepareForSos } from './sos';

const OPENS_A_TARGET = /^\s*\.(opendump|attach|create)\s[^;]*$/i;
/** Room for any architecture's CONTEXT, with the extended state that the engine may append. */
const LARGEST_CONTEXT = 0x1000;
/** Judged: a dump of several gigabytes opens in about a second, so this is for one on a slow share. */
const OPEN_LIMIT_MS = 30_000;

/** Where one console's commands have left the engine, so that `.frame 3` lasts for it and for nobody else. */
interface ConsoleScope {
  /** The thread and frame that its caller last named. While they stay the same, the console's own moves last. */
  named: string;
  thread: number;
  scope?: { ip: bigint; frame: Buffer; context: Buffer };
}

/** Changes when a command replaces, adds or releases a target. */
function identity({ engine: { client, control, system }, threads }: Target): string {
  const facts: (() => unknown)[] = [
    () => control.GetDebuggeeType(),
    () => system.GetNumberSystems(),
    () => system.GetCurrentSystemId(),
    () => system.GetNumberProcesses(),
    () => threads.processes.map(({ id }) => id),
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

/** `undefined` for the thread's innermost frame, where a console starts anyway. */
function currentScope({ engine: { symbols, registers } }: Target): ConsoleScope['scope'] {
  const frame = DEBUG_STACK_FRAME_EX.encode();
  const context = Buffer.alloc(LARGEST_CONTEXT);
  const ip = attempt(() => symbols.GetScopeEx(frame, context, context.length));
  const atTop = ip === attempt(() => registers.GetInstructionOffset()) && DEBUG_STACK_FRAME_EX.FrameNumber.read(frame) === 0;
  return ip === undefined || atTop ? undefined : { ip, frame, context };
}

/** Runs a command line while its output goes to the supervisor. `warnings` is what the engine said about extensions. */
export function runStreamed({ engine }: Target, command: string): { failed: boolean; warnings: string } {
  let failed = false;
  engine.takeOutput();
  link.setStreaming(true);
  try {
    engine.control.ExecuteWide(C.DEBUG_OUTCTL_THIS_CLIENT, command, C.DEBUG_EXECUTE_NO_REPEAT);
  } catch (error) {
    if (!(error instanceof ComError)) throw error;
    failed = true;
  } finally {
    attempt(() => engine.client.FlushCallbacks());
    link.setStreaming(false);
  }
  return { failed, warnings: link.takeOutput() };
}

export function execute(target: Target, args: Args<'execute'>, runner: Runner | undefined): Result<'execute'> {
  const { engine } = target;
  const { command } = args;
  const consoles = target.untilResumed('consoles', () => new Map<string, ConsoleScope>());
  const named = `${args.thread} ${args.frame}`;
  // Most commands crash an engine that has no target.
  if (!target.present && !OPENS_A_TARGET.test(command)) throw noTarget();
  target.threads.select(args.thread);
  if (target.present) fetchBeforeCommand(target, command);
  if (target.present) prepareForSos(target, command);
  // `dx` and `dv` bind visualizers to types, which keeps their PDBs open as our own references do.
  target.untilUnloaded('types in raw commands', () => true);
  // Any command may show a variable, and without them the engine crashes on a `std::unordered_map`.
  if (/\bdx\b/.test(command) || (target.present && !target.isKernel)) loadStandardVisualizers(target);
  if (target.present) enterConsole(target, consoles.get(args.console), named, args);
  if (target.present && /\bdx\b/.test(command)) loadEmbeddedVisualizers(target);
  const before = target.present ? identity(target) : undefined;

  const raw = runner?.beginRawCommand(command, args.console);
  const { failed, warnings } = runStreamed(target, command);
  target.symbolsChanged();
  const { running, moved } = raw?.finish() ?? { running: false, moved: false };

  target.stacks.scopeMoved = true;
  // `g` in a dump only makes a target that `.opendump` added the current one.
  if (!runner && ![C.DEBUG_STATUS_BREAK, C.DEBUG_STATUS_NO_DEBUGGEE].includes(engine.status))
    attempt(() => engine.control.WaitForEvent(0, OPEN_LIMIT_MS));
  target.present = engine.status !== C.DEBUG_STATUS_NO_DEBUGGEE;
  const stayed = !running && !moved;
  const replaced = stayed && (!target.present || identity(target) !== before);
  const missing = missingExtension(target, command, warnings);
  if (replaced) {
    target.forget();
    forgetDataModel(engine);
  } else if (stayed) {
    consoles.set(args.console, { named, thread: attempt(() => target.threads.current.id) ?? 0, scope: currentScope(target) });
    const late = missing || link.isCancelled() ? [] : fetchAfterCommand(target, command);
    if (late.length) link.print(`The symbols of ${late.join(', ')} have been fetched since. If the command needed them, run it again.\n`);
  }
  const interrupted = link.isCancelled();
  if (failed && !missing && !replaced && !interrupted && !moved) throw commandFailed('');
  return { replaced, running, changed: target.isLive, has_target: target.present, interrupted, missing };
}
