import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { within } from '../common/time';
import { newPipeName } from '../host/pipe';
import type { LaunchSpec } from '../protocol';
import { writeInput } from '../sessions/actions/input';
import type { Client } from './client';

/** A shell with a heavy profile takes several seconds to start. */
const START_LIMIT = 20_000;

const onWindows = process.platform === 'win32';

/** The command that the editor types into the terminal's shell, whichever that is. */
function terminalCommand(client: Client, pipe: string): { args: string[]; env: Record<string, string> } {
  const args = [...client.cli, 'terminal', pipe];
  const env = { ELECTRON_RUN_AS_NODE: '1' };
  if (!onWindows || !process.versions.electron) return { args, env };
  // The editor's executable is a windowed program, for which PowerShell does not wait: its prompt would take the input.
  // cmd.exe does wait. Git Bash would hand it `/C` as `C:/` unless told not to; and since PowerShell keeps the variable
  // that tells it, the switches are in upper case, which spares later paths such as `/c/src`.
  return { args: ['cmd.exe', '/D', '/C', 'call', ...args], env: { ...env, MSYS2_ARG_CONV_EXCL: '/D;/C' } };
}

/** Has the editor open a terminal that runs `firstchance terminal`, which connects and names a process on its console. */
async function openTerminal(client: Client, kind: 'integrated' | 'external'): Promise<{ socket: Socket; pid: number } | undefined> {
  if (!client.abilities.supportsRunInTerminalRequest) return undefined;
  const { program, cwd = '' } = client.configuration;
  const server = createServer();
  const pipe = newPipeName();
  const connected = once(server.listen(pipe), 'connection') as Promise<[Socket]>;
  try {
    if (!(await client.channel.request('runInTerminal', { kind, title: program, cwd, ...terminalCommand(client, pipe) }))) return undefined;
    const [socket] = (await within(START_LIMIT, connected)) ?? [];
    if (!socket) return undefined;
    socket.on('error', () => undefined).setEncoding('utf8');
    client.cleanups.push(() => socket.end());
    const greeting = await within(START_LIMIT, once(socket, 'data'));
    return greeting && { socket, pid: Number(greeting[0]) };
  } finally {
    server.close();
  }
}

function passOn({ attached }: Client, typed: string): void {
  try {
    if (attached) writeInput(attached, typed);
  } catch {
    // As in any terminal, what no program reads is lost.
  }
}

/** On Windows the program shares the terminal's console; elsewhere its streams are carried over a pipe. */
export async function consoleFor(client: Client): Promise<Pick<LaunchSpec, 'console'>> {
  const { externalConsole, console: kind = externalConsole ? 'externalTerminal' : 'internalConsole' } = client.configuration;
  if (kind === 'internalConsole') return {};
  if (onWindows && (kind === 'newExternalWindow' || !client.abilities.supportsRunInTerminalRequest)) return { console: 'window' };
  const terminal = await openTerminal(client, kind === 'integratedTerminal' ? 'integrated' : 'external');
  if (!terminal) {
    client.say("No terminal could be opened, so the program's output appears here.");
    return {};
  }
  if (onWindows) return { console: terminal.pid };
  // What is typed ahead waits in the socket until the program runs.
  terminal.socket
    .pause()
    .on('data', (text: string) => passOn(client, text))
    .write('\0');
  client.terminal = terminal.socket;
  return {};
}
