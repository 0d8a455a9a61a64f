// The Debug Console, watches and hovers.
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { COMMANDS } from '../../analysis/commands/catalogue';
import type { TaskOptions } from '../../common/progress';
import { stripEscapes } from '../../common/text';
import { effectsFor } from '../../sessions/access/policy';
import type { Where } from '../../protocol';
import { writeInput } from '../../sessions/actions/input';
import { execute } from '../../sessions/actions/raw';
import type { Client, Feature } from '../client';
import { toDapVariable, wantsHex } from './variables';

/** The person can cancel, so the limit is long. */
const COMMAND_LIMIT = 10 * 60_000;
/** The Debug Console lays out a result as one item, and a longer one stalls it. */
const LONGEST_SHOWN = 1 << 20;
/** A command that is done sooner gets no progress notice, which would only flicker. */
const SLOW_COMMAND = 1000;
const COMMAND_PREFIX = '-exec ';
/** No C++ expression that is worth typing starts so, but `.5` is a number. */
const LOOKS_LIKE_COMMAND = /^([!~]|\.(?!\d))/;
/** As a console echoes Ctrl+Z, and a Unix terminal Ctrl+D. */
const END_OF_INPUT = /^\^[ZD]$/i;

/** The debugger command in a line of input, if it is one. Plain input is an expression, so a variable named `g` is safe. */
function commandIn({ configuration }: Client, input: string): string | undefined {
  const text = input.trimStart();
  if (text.startsWith(COMMAND_PREFIX)) return text.slice(COMMAND_PREFIX.length);
  return LOOKS_LIKE_COMMAND.test(text) || configuration.consoleMode === 'commands' ? text : undefined;
}

/** A running program has no values to show, so what is typed is its input. */
function isForProgram({ handle: { session }, terminal }: Client, input: string): boolean {
  return session.state === 'running' && session.can.input && !terminal && !input.startsWith(COMMAND_PREFIX);
}

function sendLine({ handle }: Client, line: string): string {
  const isEnd = END_OF_INPUT.test(line);
  writeInput(handle, isEnd ? '' : `${line}\n`, isEnd);
  return isEnd ? "(closed the program's input)" : '(sent to the program)';
}

async function runCommand(client: Client, command: string, where: Where, task: TaskOptions): Promise<string> {
  const { handle } = client;
  const slow = setTimeout(() => task.onProgress?.({ message: `Running ${command}` }), SLOW_COMMAND);
  try {
    const { output, cut, running } = await execute(handle, command, where, { ...task, timeout: COMMAND_LIMIT });
    if (running && handle.session.state === 'running') client.showRunning();
    else if (!running && handle.session.can.live) client.refreshVariables();
    const note = output.length > LONGEST_SHOWN ? 'The rest of the output is not shown.' : undefined;
    const lines = [output.slice(0, LONGEST_SHOWN).trimEnd(), cut ?? note];
    return stripEscapes(lines.filter(Boolean).join('\n'));
  } finally {
    clearTimeout(slow);
  }
}

export const debugConsole: Feature = {
  capabilities: {
    supportsEvaluateForHovers: true,
    supportsClipboardContext: true,
    supportsCompletionsRequest: true,
    completionTriggerCharacters: ['.', '>', '!'],
  },
  requests: {
    /** Its answer reaches the editor after all earlier output, and so tells the extension that the editor has caught up. */
    'firstchance/ping': () => ({}),

    async evaluate(
      { expression, frameId, context = 'repl', format }: Dap.EvaluateArguments,
      client,
      task,
    ): Promise<Dap.EvaluateResponse['body']> {
      if (context === 'repl' && isForProgram(client, expression)) return { result: sendLine(client, expression), variablesReference: 0 };
      const { thread, frame } = client.resolve(frameId);
      const command = context === 'repl' ? commandIn(client, expression) : undefined;
      if (command !== undefined) return { result: await runCommand(client, command, { thread, frame }, task), variablesReference: 0 };
      // A hover or a watch is evaluated without being asked for, so it changes nothing.
      const effects = context === 'repl' ? effectsFor(client.actor) : 'none';
      const { value } = await client.handle.call(
        'evaluate',
        { expression, thread, frame, effects, editor: true, hex: wantsHex(client, format) },
        task,
      );
      const { value: result, ...rest } = toDapVariable(client, { thread, frame }, value);
      return { ...rest, result };
    },

    async completions({ text, column, frameId }: Dap.CompletionsArguments, client, task): Promise<Dap.CompletionsResponse['body']> {
      const typed = text.slice(0, column - (client.abilities.columnsStartAt1 === false ? 0 : 1));
      if (isForProgram(client, typed)) return { targets: [] };
      const command = commandIn(client, typed);
      if (command !== undefined && !command.includes(' ')) {
        return {
          targets: COMMANDS.filter(({ name }) => name.startsWith(command)).map(({ name, summary }) => ({
            label: name,
            detail: summary,
            type: 'keyword',
            length: command.length,
          })),
        };
      }
      const { thread, frame } = client.resolve(frameId);
      const { names } =
        client.handle.session.state === 'stopped'
          ? await client.handle.call('complete', { text: typed, thread, frame }, task)
          : { names: [] };
      return { targets: names.map((label) => ({ label, type: 'variable' })) };
    },
  },
};
