// An editor window without the editor: one registry, which people reach over DAP and agents over MCP.
import { PassThrough } from 'node:stream';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { DebugAdapter } from '../../adapter/debug-adapter';
import { Cursors } from '../../mcp/cursors';
import { GROUPS } from '../../mcp/tool';
import { LineTransport, serveStream } from '../../mcp/transports/stream';
import { Registry } from '../../sessions/registry';
import { WorkerPool } from '../../sessions/worker/pool';
import { toolsOf } from './agent';
import { editorOn } from './editor';
import { dist } from './product';

const withUpperDrive = (path) => path?.replace(/^[a-z]:/, (drive) => drive.toUpperCase());

/**
 * VS Code's list of breakpoints for one file, as far as an adapter can tell. It adopts one that is announced with a line, keeping
 * only that; it deletes one that is announced as removed; and it sends the whole list after every click.
 */
function gutterOf(editor, path) {
  const gutter = {
    marks: [],
    get lines() {
      return gutter.marks.map(({ line }) => line).sort((a, b) => a - b);
    },
    async send() {
      const sent = [...gutter.marks];
      const { breakpoints } = await editor.request('setBreakpoints', {
        source: { path },
        breakpoints: sent.map(({ id: _id, ...rest }) => rest),
      });
      sent.forEach((mark, index) => (mark.id = breakpoints[index].id));
      return breakpoints;
    },
    click(line, conditions = {}) {
      if (gutter.lines.includes(line)) gutter.marks = gutter.marks.filter((mark) => mark.line !== line);
      else gutter.marks.push({ line, ...conditions });
      return gutter.send();
    },
  };
  editor.client.on('breakpoint', ({ body: { reason, breakpoint } }) => {
    const { id, source, line } = breakpoint;
    const isThisFile = source && withUpperDrive(source.path) === withUpperDrive(path);
    if (reason === 'new' && isThisFile && line && !gutter.lines.includes(line)) gutter.marks.push({ id, line });
    if (reason === 'removed') gutter.marks = gutter.marks.filter((mark) => mark.id !== id);
  });
  return gutter;
}

/** A fresh window for each test. */
export function useWindow() {
  const window = {
    /** `source` is the file whose gutter the person sees. */
    person(source?) {
      const toAdapter = new PassThrough();
      const toEditor = new PassThrough();
      new DebugAdapter(window.registry, [], {}, async () => {}).start(toAdapter, toEditor);
      const editor = editorOn(toEditor, toAdapter);
      return Object.assign(editor, { gutter: gutterOf(editor, source) });
    },
    async agent(id = 'first') {
      const toServer = new PassThrough();
      const toClient = new PassThrough();
      const service = { registry: window.registry, groups: [...GROUPS], cursors: new Cursors(), screens: [] };
      serveStream(service, () => ({ kind: 'agent', id, access: 'debug' }), toServer, toClient);
      const client = new Client({ name: 'test', version: '1' });
      await client.connect(new LineTransport(toClient, toServer));
      // From now on the client checks each result against its tool's output schema.
      await client.listTools();
      return toolsOf(client);
    },
  };
  beforeEach(() => {
    const pool = new WorkerPool({ dist });
    window.workers = { take: () => pool.take(), launcher: () => pool.launcher() };
    window.registry = new Registry({ workers: window.workers });
  });
  afterEach(() => window.registry.close());
  return window;
}
