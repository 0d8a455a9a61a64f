import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ProtocolClient } from '@vscode/debugadapter-testsupport/lib/protocolClient.js';
import { cliPath, until } from './product';

/** What a test does as an editor would, over any pair of streams. */
export function editorOn(input, output) {
  const client = new ProtocolClient();
  client.connect(input, output);
  const events = [];
  const emit = client.emit.bind(client);
  client.emit = (name, event) => {
    if (event?.type === 'event') events.push(event);
    return emit(name, event);
  };
  const request = async (command, args = {}) => (await client.send(command, args)).body;
  const editor = {
    client,
    events,
    request,
    thread: 0,
    output: () =>
      events
        .filter(({ event }) => event === 'output')
        .map(({ body }) => body.output)
        .join(''),
    /** The next event of that name that has not been taken. */
    async next(name) {
      const found = await until(() => events.find(({ event, taken }) => event === name && !taken), `the event ${name}`);
      found.taken = true;
      if (name === 'stopped') editor.thread = found.body.threadId;
      return found.body;
    },
    async start(command, configuration, configure = async () => {}) {
      await request('initialize', {
        adapterID: 'firstchance',
        linesStartAt1: true,
        columnsStartAt1: true,
        supportsInvalidatedEvent: true,
        supportsProgressReporting: true,
        ...editor.abilities,
      });
      await request(command, configuration);
      await editor.next('initialized');
      await configure();
      await request('configurationDone');
    },
    frames: async () => (await request('stackTrace', { threadId: editor.thread, levels: 20 })).stackFrames,
    top: async () => (await editor.frames())[0],
    variables: async (variablesReference, rest = {}) => (await request('variables', { variablesReference, ...rest })).variables,
    scope: async (name, frame = 0) =>
      (await request('scopes', { frameId: (await editor.frames())[frame].id })).scopes.find((scope) => scope.name === name)
        .variablesReference,
    evaluate: async (expression, context = 'repl') => request('evaluate', { expression, context, frameId: (await editor.top()).id }),
    async move(command, rest = {}) {
      await request(command, { threadId: editor.thread, ...rest });
      return { ...(await editor.next('stopped')), ...(await editor.top()) };
    },
    refused: (command, args, pattern) => assert.rejects(request(command, args), pattern),
  };
  return editor;
}

/** A fresh `firstchance dap` for each test. */
export function useEditor() {
  const holder = {};
  beforeEach(async () => {
    const adapter = spawn(process.execPath, [cliPath, 'dap'], { stdio: ['pipe', 'pipe', 'inherit'] });
    holder.editor = Object.assign(editorOn(adapter.stdout, adapter.stdin), { adapter, gone: once(adapter, 'exit') });
  });
  afterEach(async () => {
    holder.editor.adapter.stdin.end();
    await holder.editor.gone;
  });
  // Suites keep this one object, while the editor behind it is new for each test.
  return new Proxy({}, { get: (_, name) => holder.editor[name], set: (_, name, value) => Reflect.set(holder.editor, name, value) });
}
