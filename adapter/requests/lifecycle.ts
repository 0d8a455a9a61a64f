// Opening, configuring, restarting and leaving a session.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { asFirstChanceError, messageOf } from '../../common/errors/error';
import { wordAdvice } from '../../common/errors/remedy';
import { badArgument, interrupted } from '../../common/errors/session';
import type { TaskOptions } from '../../common/progress';
import { execute } from '../../sessions/actions/raw';
import { recordLaunch } from '../../sessions/actions/record';
import { restart } from '../../sessions/actions/restart';
import { resume, untilStopped } from '../../sessions/actions/run-control';
import { changeBreakpoints, withdrawStops } from '../../sessions/actions/stops';
import { replaceDrivers } from '../../sessions/actions/tasks';
import { indexTrace } from '../../sessions/actions/time-travel';
import type { Handle } from '../../sessions/handle';
import { linkAdvice } from '../../sessions/open/kernel-link';
import { takeRedirections } from '../../sessions/open/redirections';
import type { OpenRequest } from '../../sessions/open/request';
import { blamedFrame } from '../blame';
import type { Client, Feature } from '../client';
import { attachRequest, commandLineOf, environmentOf, launchRequest, parseConfiguration, type Configuration } from '../configuration';
import { forward, showStop } from '../events';
import { consoleFor } from '../terminal';

const ENTRY_FUNCTIONS = ['wWinMain', 'wmain', 'main', 'WinMain'];
/** The person may still have to set up and boot the guest, and can cancel, so the limit is long. */
const LINK_LIMIT = 30 * 60_000;
const LINK_NOTICE_INTERVAL = 1000;

function mapSources({ handle, configuration }: Client): void {
  handle.mapSources(Object.entries(configuration.sourceFileMap ?? {}));
}

function view(client: Client, handle: Handle): void {
  client.attached = handle;
  const viewing = handle.view(
    (event, actor) => forward(client, event, actor),
    () => client.untilShown(),
  );
  client.cleanups.push(() => viewing[Symbol.dispose]());
  mapSources(client);
}

async function untilConnected({ handle: { session }, wording }: Client, { signal, onProgress }: TaskOptions): Promise<void> {
  const deadline = Date.now() + LINK_LIMIT;
  while (session.state === 'opening') {
    if (signal?.aborted || Date.now() > deadline) throw interrupted();
    if (session.can.connectLate) onProgress?.({ message: `Waiting for the guest. ${wordAdvice(linkAdvice(session).advice, wording)}` });
    await untilStopped(session, LINK_NOTICE_INTERVAL, signal);
  }
  if (session.failure) throw session.failure;
}

/** As in WinDbg. A trace that has no index still replays, so a failure is only told. */
async function index(client: Client, task: TaskOptions): Promise<void> {
  try {
    const output = await indexTrace(client.handle, task);
    client.say(output.trimEnd().split('\n').at(-1)!);
  } catch (error) {
    if (task.signal?.aborted || client.handle.session.failure) throw error;
    client.say(asFirstChanceError(error).messageIn(client.wording), 'stderr');
  }
}

/** Applies the rest of the configuration. Every start of the target needs this, a restart too. */
async function setUp(client: Client, task: TaskOptions): Promise<void> {
  const { handle, configuration } = client;
  const { justMyCode, breakOnLoad: modules, driverFiles = {}, initCommands = [] } = configuration;
  if (handle.session.state !== 'stopped') return;
  if (handle.session.can.stop) await handle.call('set_stops', { justMyCode, modules });
  if (handle.session.can.reverse && !handle.session.can.history) await index(client, task);
  await replaceDrivers(handle, driverFiles);
  for (const { message } of handle.session.warnings) client.say(message, 'stderr');
  for (const command of initCommands)
    client.say(await execute(handle, command, {}, task).then(({ output }) => output.trimEnd(), messageOf));
}

function adjustCapabilities({ handle, channel }: Client): void {
  const { reverse, live } = handle.session.can;
  if (reverse) channel.event('capabilities', { capabilities: { supportsStepBack: true } });
  if (live) return;
  const capabilities: Dap.Capabilities = {
    supportsSetVariable: false,
    supportsSetExpression: false,
    supportsWriteMemoryRequest: false,
    supportsGotoTargetsRequest: false,
  };
  channel.event('capabilities', { capabilities });
}

/** Editors show this name, which for an attach is in no configuration. */
function announceProcess({ handle: { session }, channel }: Client): void {
  const { name, id } = session.opened?.process ?? {};
  if (!name || !session.can.live) return;
  const startMethod = session.can.restart ? 'launch' : 'attach';
  channel.event('process', { name, systemProcessId: id, startMethod } satisfies Dap.ProcessEvent['body']);
}

async function start(client: Client, open: () => Promise<void>, task: TaskOptions): Promise<void> {
  try {
    await open();
    await untilConnected(client, task);
    if (!client.joined) await setUp(client, task);
    // This may download symbols, and here the person sees that and can cancel it.
    await blamedFrame(client, task);
  } catch (error) {
    await leave(client, {});
    throw error;
  }
  adjustCapabilities(client);
  announceProcess(client);
  client.channel.event('initialized');
}

/** A launched program gets its console. The one that it had before a restart is used again, unless another kind is wanted. */
async function withConsole(client: Client, request: OpenRequest): Promise<OpenRequest> {
  if (request.kind !== 'launch') return request;
  const { console: wanted, externalConsole } = client.configuration;
  const kind = `${wanted} ${externalConsole}`;
  if (client.console?.kind !== kind) {
    client.terminal = undefined;
    client.console = { kind, spec: await consoleFor(client) };
  }
  return { ...request, ...client.console.spec };
}

/** Returns the trace. */
async function record({ registry, actor, configuration, workspace = '' }: Client, program: string, task: TaskOptions): Promise<string> {
  if (Object.values(takeRedirections(configuration.args ?? []).redirections).some(Boolean))
    throw badArgument('`<` and `>` in `args` cannot redirect a program that is being recorded.', 'Leave out `record`, or the redirection.');
  const cwd = configuration.cwd && resolve(workspace, configuration.cwd);
  const file = resolve(workspace, program);
  const commandLine = commandLineOf({ ...configuration, program: existsSync(file) ? file : program });
  return recordLaunch(registry, actor, { folder: cwd ?? dirname(file), commandLine, env: await environmentOf(configuration), cwd }, task);
}

async function launch(client: Client, configuration: Configuration, task: TaskOptions): Promise<void> {
  const { registry, actor } = client;
  client.configuration = configuration;
  if (configuration.record && configuration.program) configuration.tracePath = await record(client, configuration.program, task);
  const request = await withConsole(client, await launchRequest(configuration, client.workspace));
  await registry.open(actor, request, task, (handle) => view(client, handle));
}

async function attach(client: Client, configuration: Configuration, task: TaskOptions): Promise<void> {
  const { registry, actor } = client;
  client.configuration = configuration;
  if (configuration.sessionId) {
    client.joined = true;
    view(client, registry.follow(actor, configuration.sessionId));
  } else {
    await registry.open(actor, await attachRequest(configuration, registry), task, (handle) => view(client, handle));
  }
}

/** Returns whether the program has a main function to stop at. */
async function breakAtMain(handle: Handle): Promise<boolean> {
  for (const name of ENTRY_FUNCTIONS) {
    const { symbols } = await handle.call('lookup_symbol', { symbol: name });
    // A runtime may bring a `main` of its own, which has no source.
    if (!symbols.some(({ file }) => file)) continue;
    await changeBreakpoints(handle, { add: [{ expression: name, entry: true }] });
    return true;
  }
  return false;
}

/** Whether the target goes on from its initial break. With `stopAtEntry`, a launched program does, as far as its main function. */
async function leavesInitialBreak({ handle, configuration, joined }: Client): Promise<boolean> {
  const { state, can } = handle.session;
  if (joined || state !== 'stopped' || !can.live || !can.run) return false;
  if (!configuration.stopAtEntry) return true;
  return can.restart && (await breakAtMain(handle));
}

async function proceed(client: Client): Promise<void> {
  const { handle } = client;
  const runs = await leavesInitialBreak(client);
  const blamed = await blamedFrame(client);
  const { stop } = handle.session;
  client.configured = true;
  client.terminal?.resume();
  if (runs) await resume(handle, { how: 'go' });
  else if (stop) showStop(client, { ...stop, thread: blamed?.thread ?? stop.thread });
  else if (handle.session.state === 'exited') client.channel.event('terminated');
}

/** `given` is the configuration as it is now. A view of another's session has none of its own to go by. */
async function restartInPlace(client: Client, given: object | undefined, task: TaskOptions): Promise<void> {
  const { handle, configuration: former } = client;
  const { session } = handle;
  const { runId } = session;
  client.configured = false;
  try {
    let changed: OpenRequest | undefined;
    if (!client.joined && session.can.restart) {
      // Read again even if it is the same, since its envFile may not be.
      client.configuration = given ? parseConfiguration(given, client.workspace) : former;
      changed = await withConsole(client, await launchRequest(client.configuration, client.workspace));
    }
    await restart(client.registry, handle, changed, task);
    mapSources(client);
    await setUp(client, task);
  } catch (error) {
    // Either the old run goes on, or the session has ended, or the new run waits at its initial break.
    if (session.runId === runId) client.configuration = former;
    client.configured = true;
    if (session.state === 'stopped' && session.stop) showStop(client, session.stop);
    throw error;
  }
  await proceed(client);
}

export async function leave(client: Client, { terminateDebuggee, restart: forRestart }: Dap.DisconnectArguments): Promise<void> {
  const { attached: handle, joined, registry, actor } = client;
  client.breakpoints.takeBackAdopted();
  for (const cleanup of client.cleanups.splice(0)) cleanup();
  client.attached = undefined;
  if (!handle) return;
  const { session } = handle;
  if (joined) {
    // The session may end meanwhile, and then nothing is left to withdraw.
    await withdrawStops(handle).catch(() => undefined);
    return;
  }
  if (forRestart && session.can.restart) {
    await registry.endForRelaunch(session, actor);
    return;
  }
  // On Restart, VS Code asks to terminate even a process that it attached to, and is about to attach to again.
  const isChosen = terminateDebuggee !== undefined && !forRestart;
  const chosen = terminateDebuggee ? 'terminate' : 'detach';
  const { confirmed } = await registry.end(session, 'the person ended it', { actor, how: isChosen ? chosen : undefined });
  if (!confirmed && session.can.live) client.say('It could not be confirmed that the target was let go.', 'important');
}

export const lifecycle: Feature = {
  // `restart` is answered but not advertised. With it, VS Code would run the build while the program still holds its files, and on
  // Windows the link would fail. Without it, VS Code disconnects, builds, and launches again.
  capabilities: { supportsConfigurationDoneRequest: true, supportTerminateDebuggee: true },
  requests: {
    launch: (args: object, client, task) => start(client, () => launch(client, parseConfiguration(args, client.workspace), task), task),
    attach: (args: object, client, task) => start(client, () => attach(client, parseConfiguration(args, client.workspace), task), task),

    async configurationDone(_: object, client) {
      if (!client.attached) return;
      client.listsSent = true;
      for (const breakpoint of client.handle.session.breakpoints)
        if (breakpoint.owner !== client.owner) client.breakpoints.show(breakpoint);
      await proceed(client);
    },

    restart: (args: Dap.RestartArguments, client, task) => restartInPlace(client, args.arguments, task),
    disconnect: (args: Dap.DisconnectArguments, client) => leave(client, args),
  },
};
