// Everything around the TTD engine, which is not here: see replay.test.ts for the real thing.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { DebugAdapter } from '../../adapter/debug-adapter';
import { findLauncher } from '../../host/engine';
import { callTool } from '../../mcp/call';
import { Cursors } from '../../mcp/cursors';
import { GROUPS } from '../../mcp/tool';
import { OPERATOR } from '../../sessions/access/actor';
import { Registry } from '../../sessions/registry';
import { WorkerPool } from '../../sessions/worker/pool';
import { useAgent } from '../support/agent';
import { editorOn } from '../support/editor';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { dist, sampleDump, temporary } from '../support/product';
import { traceWorker } from './stand-in';

const tracePath = join(temporary(), 'app.run');
writeFileSync(tracePath, 'a stand-in');

describe('time travel, with a stand-in worker', () => {
  let registry, worker, editor, progress;
  const call = async (name, args = {}) => {
    const result = await callTool(
      { registry, actor: { kind: 'agent', id: 'test', access: 'debug' }, groups: GROUPS, cursors: new Cursors(), classifiers: [] },
      name,
      args,
      { onProgress: (step) => progress.push(step) },
    );
    return result.structuredContent ?? result.content[0].text;
  };
  async function openInEditor(options = {}) {
    const launcher = await findLauncher();
    const toAdapter = new PassThrough();
    const toEditor = new PassThrough();
    const take = async () => {
      worker = traceWorker(launcher, undefined, options);
      return worker;
    };
    registry = new Registry({ workers: { take } });
    progress = [];
    new DebugAdapter(registry, [], {}, async () => {}).start(toAdapter, toEditor);
    editor = editorOn(toEditor, toAdapter);
    await editor.start('launch', { tracePath });
    assertHas(await editor.next('stopped'), { reason: 'entry', description: /10:0/ });
  }
  beforeEach(() => openInEditor());
  afterEach(() => registry.close());

  it('offers the reverse buttons and no writes before it is initialized', () => {
    assertHas(editor.events, [
      { body: { capabilities: { supportsStepBack: true } } },
      { body: { capabilities: { supportsSetVariable: false, supportsWriteMemoryRequest: false } } },
      { event: 'initialized' },
      { event: 'stopped' },
    ]);
  });

  it('indexes the trace before the first stop', () => {
    assert.equal(worker.indexed, true);
    assert.match(editor.output(), /Successfully created the index/);
  });

  it('opens a trace that cannot be indexed, and says what that costs', async () => {
    await registry.close();
    await openInEditor({ readOnly: true });
    assert.match(editor.output(), /could not be indexed.*memory.*writable folder.*Access is denied/s);
  });

  it('steps both ways, and stops at the ends with a reason', async () => {
    assertHas(await editor.move('continue'), { reason: 'exception', name: 'step90' });
    assertHas(await editor.move('continue'), { reason: 'end of trace' });
    for (const [index, command] of ['stepBack', 'firstchance/stepBackInto', 'firstchance/stepBackOut'].entries())
      assertHas(await editor.move(command), { reason: 'step', name: `step${115 - index}` });
    assertHas(await editor.move('reverseContinue'), { reason: 'exception', name: 'step90' });
    assertHas(await editor.move('reverseContinue'), { reason: 'start of trace' });
  });

  it("moves the person's view when an agent seeks, and makes references stale", async () => {
    const locals = await editor.scope('Locals');
    assertHas(await call('goto_position', { position: '50%' }), { state: 'stopped', position: '42:0' });
    assertHas(await editor.next('stopped'), { description: /42:0/ });
    await editor.refused('variables', { variablesReference: locals }, /stale/);
    assertHas(await call('step_back'), { position: '41:0' });
    assert.match(await call('goto_position', { position: '1:0"); evil("' }), /not a position/);
  });

  it('gives full records, and progress while it indexes', async () => {
    assertHas(await call('ttd_calls', { function: 'app!add' }), { calls: [{ parameters: { left: 2 }, return_value: '0xa' }], total: 1 });
    assertHas(await call('ttd_memory', { address: '0x2000', size: 4, mode: 'w' }), { accesses: [{ overwritten_value: '0x7' }] });
    await call('open_trace', { path: tracePath });
    await call('index_trace');
    assertHas(progress, [
      { done: 1, total: 2 },
      { done: 2, total: 2 },
    ]);
  });
});

describe('the collection reader, on the real engine', () => {
  const registry = new Registry({ workers: new WorkerPool({ dist }) });
  after(() => registry.close());

  it('turns any collection into records, and filters and pages them', async () => {
    const handle = await registry.open(OPERATOR, { kind: 'file', path: sampleDump });
    const expression =
      '@$curprocess.Modules.OrderBy(m => m.Size).Select(m => new { ThreadId = m.Size / 4096 == 0x337 ? 2 : 1, TimeStart = new { Sequence = m.Size / 4096, Steps = 1 }, ReturnValue = 255, Parameters = new { firstName = 1 } })';
    const read = (rest) => handle.call('trace_query', { query: { kind: 'collection', expression }, ...rest });
    const filter = { thread: 1, from: '10:0' };
    const first = await read({ limit: 2, filter });
    assertHas(first, {
      records: [{ time_start: '195:1', return_value: '0xff', parameters: { firstName: 1 } }, { time_start: '361:1' }],
      next: 4,
    });
    assert.deepEqual(
      (await read({ start: first.next, filter })).records.map(({ time_start }) => time_start),
      ['5E5:1'],
    );
  });
});

onlyWithClang('without TTD', () => {
  const env = {};
  const agent = useAgent(
    () => {
      env.FIRSTCHANCE_TTD = fixture('recorder.c');
      return [];
    },
    { env },
  );

  it('says first what is missing, and that reverse steps need a trace', async () => {
    await agent.refused('open_trace', { path: tracePath }, /^[^.]*time travel.*winget install Microsoft\.WinDbg/is);
    await agent.call('open_dump', { path: sampleDump });
    for (const tool of ['step_back', 'reverse_go', 'ttd_events', 'index_trace']) await agent.refused(tool, {}, /needs a time travel trace/);
  });

  it('gives a stand-in recorder the program, arguments, environment and folder exactly', async () => {
    const folder = temporary();
    const { state, trace, log } = await agent.call('record_trace', {
      out_dir: join(folder, 'new'),
      target: `${fixture('app')} --flag "x \\"y\\""`,
      env: ['GREETING=a=b'],
      working_dir: folder,
    });
    assertHas(
      [state, readFileSync(trace, 'utf8'), readFileSync(log, 'utf8')],
      ['complete', /^\[-noUI\]\[-out\]\[[^\]]*\]\[-launch\]\[[^\]]*app\.exe\]\[--flag\]\[x "y"\]\[a=b\]\[.*\\t\w+\]$/, /Full trace/],
    );
  });

  it('reports a quick failure of the recorder as an error', async () => {
    const record = (target, env, cause) => agent.refused('record_trace', { out_dir: temporary(), target, env }, cause);
    await record(fixture('app'), ['FAIL_WITH=Error 0x80070005'], /needs an administrator/);
    await record(fixture('app'), ['FAIL_WITH=The EULA was not accepted'], /licence has not been accepted/);
    await record('/no/such.exe', [], /does not exist/);
  });
});
