import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { DebugAdapter } from '../../adapter/debug-adapter';
import { DEBUGGER_WORDING } from '../../adapter/wording';
import { createRegistry } from '../service';
import { print, stopSignal } from '../terminal';
import { TERMINAL_WORDING } from '../wording';

/** With no extension, the engine is looked after from the terminal, and the rest in the launch configuration. */
const WORDING = { ...TERMINAL_WORDING, ...DEBUGGER_WORDING };

export async function dap(): Promise<number> {
  const registry = createRegistry({}, true);
  await new Promise<void>((resolve) => {
    const adapter = new DebugAdapter(registry, [process.execPath, join(__dirname, 'cli.mjs')], WORDING, () => print(''), resolve);
    adapter.start(process.stdin, process.stdout);
    process.stdin.on('end', () => adapter.shutdown());
    stopSignal().addEventListener('abort', () => adapter.shutdown());
  });
  await registry.close();
  await print('');
  return 0;
}

/** Runs in the editor's terminal. It names a process on that console, and carries the program's streams if a zero byte asks it to. */
export async function terminal(pipe: string): Promise<number> {
  const socket = connect(pipe);
  // Ctrl-C is for the program.
  if (process.platform === 'win32') process.on('SIGINT', () => undefined);
  // Electron is a windowed program, which may have no console. The cmd.exe that waits for it has.
  const isWindowed = process.platform === 'win32' && process.versions.electron;
  socket.write(String(isWindowed ? process.ppid : process.pid));
  socket.once('data', (first) => {
    process.stdout.write(first.subarray(1));
    process.stdin.pipe(socket).pipe(process.stdout);
  });
  await once(socket, 'close');
  await print('');
  return 0;
}
