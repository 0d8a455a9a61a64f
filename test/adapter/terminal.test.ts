import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { commandLine } from '../../common/command-line';
import { useEditor } from '../support/editor';
import { fixture } from '../support/fixtures';
import { temporary, until } from '../support/product';

/** Each terminal runs a command, has the line `typed` typed into it, and returns a function that reads its screen. */
function unixTerminal([program, ...args], env) {
  let screen = '';
  const terminal = spawn(program, args, { env });
  terminal.stdout.on('data', (text) => {
    screen += text;
  });
  terminal.stdin.write('typed\n');
  return () => screen;
}

function windowsTerminal(args, env) {
  const screen = join(temporary(), 'screen');
  spawn(fixture('terminal.c'), [screen, commandLine(args)], { env, stdio: 'ignore', windowsHide: true });
  return () => (existsSync(screen) ? readFileSync(screen, 'latin1') : '');
}

/** Git Bash hands `/c` to a Windows program as `C:/`, unless it starts with one of the prefixes in this variable. */
function gitBash(args, env) {
  const spared = env.MSYS2_ARG_CONV_EXCL?.split(';') ?? [];
  const isDrive = (argument) => /^\/[a-z]$/i.test(argument) && !spared.some((prefix) => argument.startsWith(prefix));
  return windowsTerminal(
    args.map((argument) => (isDrive(argument) ? `${argument[1].toUpperCase()}:/` : argument)),
    env,
  );
}

const TERMINALS = process.platform === 'win32' ? { 'a console': windowsTerminal, 'Git Bash': gitBash } : { 'a Unix shell': unixTerminal };

describe("a launched program's console", () => {
  const editor = useEditor();

  /** The test client has no way to answer a request from the adapter, so this reads and writes the streams. */
  function answerRunInTerminal(run) {
    editor.abilities = { supportsRunInTerminalRequest: true };
    editor.adapter.stdout.on('data', (data) => {
      const messages = String(data).split(/Content-Length: \d+\s+/);
      const text = messages.find((message) => message.includes('"runInTerminal"'));
      if (!text) return;
      const request = JSON.parse(text);
      run(request.arguments);
      const reply = JSON.stringify({
        type: 'response',
        seq: 0,
        request_seq: request.seq,
        command: request.command,
        success: true,
        body: {},
      });
      editor.adapter.stdin.write(`Content-Length: ${reply.length}\r\n\r\n${reply}`);
    });
  }

  for (const [name, openTerminal] of Object.entries(TERMINALS)) {
    it(`is the editor's terminal, for output and input, in ${name}`, async () => {
      let screen = () => '';
      answerRunInTerminal(({ args, env }) => {
        // The editor keeps Electron's variables out of its terminals.
        screen = openTerminal(args, { ...process.env, ELECTRON_RUN_AS_NODE: undefined, ...env });
      });
      await editor.start('launch', { program: fixture('app'), args: ['read'], console: 'integratedTerminal' });
      assert.doesNotMatch(editor.output(), /No terminal/);
      await until(() => screen().includes('read typed'), 'the echo in the terminal', 15_000);
    });
  }
});
