// Opening, configuring, restarting and leaving a session.
import { dirname, resolve } from 'node:path';
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { messageOf } from '../../common/errors/error';
import { wordAdvice } from '../../common/errors/remedy';
import { interrupted } from '../../common/errors/session';
import type { TaskOptions } from '../../common/progress';
import { stripEscapes } from '../../common/text';
import type { Handle } from '../../sessions/handle';
import { linkAdvice } from '../../sessions/open/kernel-link';
import { execute } from '../../sessions/actions/raw';
import { recordLaunch } from '../../sessions/open/recording';
import { restart, resume, untilStopped } from '../../sessions/actions/run-control';
import { describeProblem, loadVisualizers } from '../../sessions/actions/visualizers';
import type { Client, Feature } from '../client';
import { attachRequest, commandLineOf, environmentOf, launchRequest, parseConfiguration } from '../configuration';
import { forward, showBreakpoint, showStop } from '../events';
import { consoleFor } from '../terminal';

const ENTRY_FUNCTIONS = ['wWinMain', 'wmain', 'main', 'WinMain'];
const KERNEL_LIMIT = 30 * 60_000;

function watch(client: Client, handle: Handle): void {
  const { session } = (client.attached = handle);
  const listening = session.journal.listen((event, actor) => forward(client, event, actor));
  session.viewers.add(client.actor);
  session.sources.map.push(...Object.entries(client.configuration.sourceFileMap ?? {}));
  client.cleanups.push(() => (listening[Symbol.dispose](), session.viewers.delete(client.actor)));
}

async function untilConnected({ handle: { session }, wording }: Client, { signal, onProgress }: TaskOptions): Promise<void> {
  for (const end = Date.now() + KERNEL_LIMIT; session.state === 'opening'; await untilStopped(session, 1000, signal)) {
    if (signal?.aborted || Date.now() > end) throw interrupted();
    onProgress?.({ message: `Waiting for the guest. ${wordAdvice(linkAdvice(session).advice, wording)}` });
  }
  if (session.failure) throw session.failure;
}

/** What every start of the target needs, a restart too. */
async function setUp(client: Client, task: TaskOptions): Promise<void> {
  const { handle, configuration, registry } = client;
  const { session } = handle;
  if (session.state !== 'stopped') return;
  const problems = await loadVisualizers(handle, [
    ...(configuration.visualizerFile ?? []),
    ...((await registry.options.visualizers?.()) ?? []),
  ]);
  for (const text of [
    ...[...session.opening.warnings, ...(session.opened?.warnings ?? [])].map(({ message }) => message),
    ...problems.map(describeProblem),
  ])
    client.say(text, 'stderr');
  if (session.isLive || session.kind === 'trace')
    await handle.call('set_stops', { ...client.stops, justMyCode: configuration.justMyCode, modules: configuration.breakOnLoad });
  const map = Object.entries(configuration.driverFiles ?? {}).map(([guest, host]): [string, string] => [
    guest,
    session.paths.toEngine(resolve(host)),
  ]);
  if (map.length) await handle.call('replace_drivers', { map });
  for (const command of configuration.initCommands ?? [])
    client.say(stripEscapes(await execute(handle, command, {}, task).then(({ output }) => output.trimEnd(), messageOf)));
}

async function start(client: Client, open: () => Promise<unknown>, task: TaskOptions): Promise<void> {
  try {
    await open();
    await untilConnected(client, task);
    if (!client.joined) await setUp(client, task);
  } catch (error) {
    await leave(client, {});
    throw error;
  }
  const { kind } = client.handle.session;
  if (kind === 'trace') client.channel.event('capabilities', { capabilities: { supportsStepBack: true } });
  if (!client.handle.session.isLive)
    client.channel.event('capabilities', {
      capabilities: {
        supportsSetVariable: false,
        supportsSetExpression: false,
        supportsWriteMemoryRequest: false,
        supportsGotoTargetsRequest: false,
      },
    });
  if (kind !== 'launch') client.channel.event('capabilities', { capabilities: { supportsRestartRequest: false } });
  client.channel.event('initialized');
}

async function stopAtMain({ handle }: Client): Promise<boolean> {
  for (const name of ENTRY_FUNCTIONS) {
    const { symbols } = await handle.call('lookup_symbol', { symbol: name });
    // A runtime may bring a `main` of its own, which has no source.
    if (!symbols.some(({ file }) => file)) continue;
    await handle.call('change_breakpoints', { add: [{ expression: name, entry: true }], by: 'person' });
    return true;
  }
  return false;
}

async function proceed(client: Client): Promise<void> {
  const {
    handle,
    configuration: { stopAtEntry, noninvasive, kernel },
    joined,
  } = client;
  const { session } = handle;
  const runs =
    !joined &&
    session.state === 'stopped' &&
    session.isLive &&
    !noninvasive &&
    kernel !== 'local' &&
    (!stopAtEntry || (session.kind === 'launch' && (await stopAtMain(client))));
  client.configured = true;
  client.terminal?.resume();
  if (runs) await resume(handle, { how: 'go' });
  else if (session.stop) showStop(client, session.stop);
  else if (session.state === 'exited') client.channel.event('terminated');
}

export async function leave(client: Client, { terminateDebuggee }: Dap.DisconnectArguments): Promise<void> {
  const { attached: handle, joined, registry, actor } = client;
  for (const cleanup of client.cleanups.splice(0)) cleanup();
  client.attached = undefined;
  if (!handle) return;
  const own = [...client.breakpoints.values()]
    .flat()
    .filter(({ by }) => by === 'person')
    .map(({ id }) => id);
  if (joined)
    return void (
      own.length && (await handle.call('change_breakpoints', { remove: own, by: 'person', lenient: true }).catch(() => undefined))
    );
  const how = terminateDebuggee === undefined ? undefined : terminateDebuggee ? 'terminate' : 'detach';
  const { confirmed } = await registry.end(handle.session, 'the person ended it', { actor, how });
  if (!confirmed && handle.session.kind === 'kernel') client.say('It could not be confirmed that the guest is running again.', 'important');
}

export const lifecycle: Feature = {
  capabilities: { supportsConfigurationDoneRequest: true, supportTerminateDebuggee: true, supportsRestartRequest: true },
  requests: {
    launch: (args: object, client, task) =>
      start(
        client,
        async () => {
          const configuration = (client.configuration = parseConfiguration(args));
          const { record, program, cwd } = configuration;
          if (record && program) {
            const env = await environmentOf(configuration);
            configuration.tracePath = await recordLaunch(
              client.registry,
              client.actor,
              { folder: cwd ?? dirname(resolve(program)), commandLine: commandLineOf(configuration), env, cwd },
              task,
            );
          }
          const request = await launchRequest(configuration);
          await client.registry.open(
            client.actor,
            request.kind === 'launch' ? { ...request, ...(await consoleFor(client)) } : request,
            task,
            (handle) => watch(client, handle),
          );
        },
        task,
      ),

    attach: (args: object, client, task) =>
      start(
        client,
        async () => {
          const { registry, actor } = client;
          const { sessionId } = (client.configuration = parseConfiguration(args));
          if (!sessionId)
            return void (await registry.open(actor, await attachRequest(client.configuration, registry), task, (handle) =>
              watch(client, handle),
            ));
          client.joined = true;
          watch(client, registry.follow(actor, sessionId));
        },
        task,
      ),

    async configurationDone(_: object, client) {
      if (!client.attached) return;
      const known = new Set([...client.breakpoints.values()].flat().map(({ id }) => id));
      const { breakpoints } = client.joined ? await client.handle.call('breakpoints', {}) : { breakpoints: [] };
      for (const breakpoint of breakpoints) if (!known.has(breakpoint.id)) showBreakpoint(client, 'added', breakpoint);
      await proceed(client);
    },

    async restart(_: object, client, task) {
      client.configured = false;
      await restart(client.handle, task).finally(() => (client.configured = client.handle.session.state !== 'stopped'));
      await setUp(client, task);
      client.channel.event('continued', { threadId: 0, allThreadsContinued: true });
      await proceed(client);
    },

    disconnect: (args: Dap.DisconnectArguments, client) => leave(client, args),
  },
};
