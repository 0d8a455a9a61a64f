import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { within } from '../common/time';
import type { LaunchSpec } from '../protocol';
import { newPipeName } from '../sessions/access/editor-windows';
import type { Client } from './client';

const START_LIMIT = 20_000;

/**
 * Has the editor open a terminal that runs `firstchance terminal`. On Windows the program then shares that console;
 * elsewhere its streams are carried over a pipe.
 */
export async function consoleFor(client: Client): Promise<Pick<LaunchSpec, 'console' | 'input'>> {
  const {
    console: kind = client.configuration.externalConsole ? 'externalTerminal' : 'internalConsole',
    program,
    cwd,
  } = client.configuration;
  const onWindows = process.platform === 'win32';
  if (kind === 'internalConsole') return {};
  if (onWindows && (kind === 'newExternalWindow' || !client.abilities.supportsRunInTerminalRequest)) return { console: 'window' };
  const [server, pipe] = [createServer(), newPipeName()];
  const connected = once(server.listen(pipe), 'connection') as Promise<[Socket]>;
  // The editor's executable is a windowed program, for which PowerShell does not wait: its prompt would take the input.
  const waiter = onWindows && process.versions.electron ? ['cmd.exe', '/d', '/c', 'call'] : [];
  const request = {
    kind: kind === 'integratedTerminal' ? 'integrated' : 'external',
    title: program,
    cwd: cwd ?? '',
    args: [...waiter, ...client.cli, 'terminal', pipe],
    env: { ELECTRON_RUN_AS_NODE: '1' },
  };
  const started = client.abilities.supportsRunInTerminalRequest && (await client.channel.request('runInTerminal', request));
  const [socket] = (started && (await within(START_LIMIT, connected))) || [];
  server.close();
  const [greeting] =
    (socket &&
      ((await within(START_LIMIT, once(socket.on('error', () => undefined).setEncoding('utf8'), 'data'))) as [string] | undefined)) ??
    [];
  if (!socket || !greeting) return (client.say("No terminal could be opened, so the program's output appears here."), {});
  client.cleanups.push(() => socket.end());
  if (onWindows) return { console: Number(greeting) };
  // What is typed ahead waits in the socket until the program runs.
  socket
    .pause()
    .on('data', (text: string) => client.attached?.session.worker?.input(text))
    .write('\0');
  client.terminal = socket;
  return { input: true };
}
