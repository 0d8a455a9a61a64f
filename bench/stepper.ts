import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { editorOn } from '../test/support/editor';
import { timed } from './measure';

/** A debug adapter, stopped in `work`. `timed` makes one move with the requests that an editor makes after it. */
export async function startStepper([command, ...args], configuration, otherFunctions = []) {
  const adapter = spawn(command, args, { stdio: ['pipe', 'pipe', 'ignore'] });
  const editor = editorOn(adapter.stdout, adapter.stdin);
  await editor.start('launch', { disableASLR: false, ...configuration }, () =>
    editor.request('setFunctionBreakpoints', { breakpoints: ['work', ...otherFunctions].map((name) => ({ name })) }),
  );
  await editor.next('stopped');
  async function move(request) {
    await Promise.all([once(editor.client, 'stopped'), editor.request(request, { threadId: editor.thread })]);
    const { scopes } = await editor.request('scopes', { frameId: (await editor.top()).id });
    await Promise.all(
      scopes.filter(({ name }) => /Locals|Arguments/.test(name)).map(({ variablesReference }) => editor.variables(variablesReference)),
    );
  }
  return { timed: (request) => timed(() => move(request)), end: () => editor.request('disconnect', { terminateDebuggee: true }) };
}
