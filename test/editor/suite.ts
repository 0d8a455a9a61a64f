// Runs in the editor's extension host; run.ts starts it.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import { assertHas } from '../support/match';
import { traceWorker } from '../trace/stand-in';
import { dumpPageTests } from './dump-page';
import { agent, arrowAt, ask, breakAt, browser, consoleText, enterPath, exchange, folderWith, grep, inConsole } from './helpers';
import { inWorkspace, it, lineOf, messages, pick, program, publish, see, set, source, start, tests, until } from './helpers';
import { TEST_LIMIT } from './limits';

const { commands, debug, window, workspace } = vscode;
let product;

it('starts no process when it is activated, and has every command that it declares', async () => {
  assert.deepEqual([product.pool.spare, product.pool.found], [undefined, undefined]);
  const known = await commands.getCommands();
  assert.deepEqual(
    product.context.extension.packageJSON.contributes.commands.filter(({ command }) => !known.includes(command)),
    [],
  );
  assert.equal((await commands.executeCommand('firstchance.doctor')).ready, true);
  await commands.executeCommand('workbench.action.closePanel');
  const hostLog = readFileSync(join(product.context.logUri.fsPath, '..', browser ? 'remoteexthost.log' : 'exthost.log'), 'utf8');
  assert.doesNotMatch(hostLog, /PendingMigrationError.*\n(.*\n){0,8}.*dist.extension\.js/);
});

it(
  'shows a dump as its report, whose frames and buttons work',
  async () => {
    await commands.executeCommand('firstchance.triageDump', vscode.Uri.file(inWorkspace('inventory.dmp')));
    assert.match(await ask({ text: 'h1:has-text("is null")' }), /in take/);
    await ask({ picture: 'report' });
    await ask({ click: '[data-action=frame][data-index="0"]' });
    await arrowAt(26);
    await ask({ click: '[data-action=debug]' });
    await until(() => debug.activeStackItem?.frameId);
  },
  true,
);

dumpPageTests();

it('groups a folder, and does so again in the same page', async () => {
  const triage = () => commands.executeCommand('firstchance.triageFolder', workspace.workspaceFolders[0].uri);
  const pages = () => window.tabGroups.all.flatMap(({ tabs }) => tabs).filter(({ label }) => label.startsWith('Dumps in'));
  assertHas(await triage(), { total: 1, buckets: [{ count: 1 }] });
  await triage();
  await commands.executeCommand('workbench.action.files.newUntitledFile');
  await until(() => window.activeTextEditor?.document.isUntitled);
  assert.equal(pages().length, 1);
  await commands.executeCommand('workbench.action.closeActiveEditor');
});

it(
  "keeps the folder page's place while one of its dumps is open, and records both in a case",
  async () => {
    const folder = mkdtempSync(join(exchange, 'dumps'));
    copyFileSync(inWorkspace('inventory.pdb'), join(folder, 'inventory.pdb'));
    // Enough for the list to scroll.
    for (let index = 0; index < 30; index++) copyFileSync(inWorkspace('inventory.dmp'), join(folder, `${index}.dmp`));
    await commands.executeCommand('workbench.action.closeAllEditors');
    await commands.executeCommand('firstchance.recordCase', join(exchange, 'ticket'));
    assert.match(await ask({ text: '.statusbar-item:has-text("Recording case")' }), /ticket/);
    await commands.executeCommand('firstchance.triageFolder', vscode.Uri.file(folder));
    await ask({ click: '.bucket summary:has-text("30 dumps")' });
    await ask({ click: '.bucket li:last-child a' });
    await ask({ text: 'h1:has-text("is null")' });
    await commands.executeCommand('workbench.action.closeActiveEditor');
    assert.ok((await ask({ text: '#buckets', evaluate: 'return scrollY' })) > 0);
    await commands.executeCommand('firstchance.stopRecordingCase');
    assert.match(window.activeTextEditor.document.getText(), /## Verdicts\n\n.*: 30 dumps in 1 bucket.\n.*9.dmp`: `item` is null/);
    await commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
  },
  true,
);

it(
  'compares a folder with a baseline, and exports the page',
  async () => {
    const folder = folderWith('inventory.dmp', 'inventory.pdb');
    const exported = join(folderWith(), 'crashes.html');
    await commands.executeCommand('firstchance.triageFolder', vscode.Uri.file(folder));
    await ask({ click: '[data-action=compare]' });
    await pick('A folder of dumps');
    await enterPath('Baseline', folderWith('inventory.dmp', 'inventory.pdb'));
    await ask({ text: '.bucket[data-status=known]' });
    await ask({ click: '[data-action=export]' });
    await enterPath('Export as HTML', exported);
    await see('.statusbar-item', 'Wrote crashes.html');
    assert.match(readFileSync(exported, 'utf8'), /data-status="known"/);
    assert.doesNotMatch(readFileSync(exported, 'utf8'), /data-action=/);
    await ask({ click: '[data-action=uncompare]' });
    await ask({ text: '.bucket[data-status=""]' });
  },
  true,
);

it("shares the person's dump with the agent and the terminal, until the console retires its handle", async () => {
  await start({ dumpPath: inWorkspace('inventory.dmp') });
  await arrowAt(26);
  assert.match((await inConsole('-exec k 2')).result, /inventory!ship/);
  const [{ session_id, opened_by }] = (await agent('session_status')).sessions;
  assertHas([opened_by, await agent('triage', { session_id })], ['person', { blame: { function: 'take' } }]);
  const [node, cli] = product.cli;
  const { stdout } = await promisify(execFile)(node, [cli, 'sessions', '--json'], {
    env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
    cwd: inWorkspace('.'),
  });
  assertHas(JSON.parse(stdout), { sessions: [{ session_id }] });
  assert.match(await agent('execute', { command: '.logopen x' }), /refused/);
  await inConsole('.detach');
  assert.match(await agent('threads', { session_id }), /retired/);
});

it(
  'shows values at the ends of the lines that mention them, and follows a step',
  async () => {
    const shown = async (code, value) => {
      const text = await ask({ text: `.view-line:has-text("${code}"):has-text("${value}")` });
      return text.replaceAll('\u00a0', ' ');
    };
    // The editor shows no inline values at a stop that itself opens the first text editor.
    await window.showTextDocument(vscode.Uri.file(source));
    debug.addBreakpoints([breakAt('after-recurse', 'n == 3')]);
    await start({ program });
    assert.match(await shown('int below', 'n = 3'), /recurse\W*below = 2, n = 3/);
    await ask({ picture: 'inline-values' });
    await commands.executeCommand('workbench.action.debug.stepOver');
    assert.match(await shown('return n * below', 'n = 3'), /n = 3, below = 2/);
  },
  true,
);

it('lets a person and an agent drive one program', async () => {
  debug.addBreakpoints([breakAt('steps-first')]);
  await start({ program });
  await arrowAt(lineOf('steps-first'));
  assertHas(await agent('breakpoints'), { breakpoints: [{ by: 'person', line: lineOf('steps-first') }] });
  await agent('step_over');
  await arrowAt(lineOf('steps-second'));
  await agent('set_breakpoint', { expression: `app.cpp:${lineOf('write-order')}` });
  // Extensions are not told of a breakpoint that an adapter adds, so the view itself is read.
  if (browser) assert.match(await ask({ text: `.debug-breakpoints .monaco-list-row:has-text("${lineOf('write-order')}")` }), /app\.cpp/);
  await commands.executeCommand('workbench.action.debug.continue');
  await arrowAt(lineOf('write-order'));
  assertHas(await agent('wait_for_stop'), { reason: 'breakpoint', frame: { line: lineOf('write-order') } });
  assert.match(consoleText(), /The agent stepped over/);
  await ask({ picture: 'together' });
});

it(
  "shows all that the agent has set, for the person to remove, and keeps it through the editor's Restart",
  async () => {
    const row = (text) => `.monaco-list-row:has-text("${text}")`;
    const listed = async () => (await agent('breakpoints')).breakpoints.map(({ by, line, expression }) => `${by} ${line ?? expression}`);
    debug.addBreakpoints([breakAt('steps-first')]);
    await start({ program });
    await arrowAt(lineOf('steps-first'));
    await agent('set_breakpoint', { expression: `app.cpp:${lineOf('loop-body')}`, condition: 'index == 7' });
    await agent('set_breakpoint', { expression: `app.cpp:${lineOf('after-loop')}` });
    await agent('set_breakpoint', { expression: 'factorial', log: 'n is {n}' });
    await agent('set_breakpoint', { expression: 'first_order.id', watch: true });
    await agent('set_exception_stops', { cpp: ['std::out_of_range'] });
    debug.addBreakpoints([breakAt('write-order')]);
    await until(async () => (await listed()).includes(`person ${lineOf('write-order')}`));

    await commands.executeCommand('firstchance.sessions.focus');
    assert.match(await ask({ text: row('stops if index == 7') }), new RegExp(`app.cpp:${lineOf('loop-body')}`));
    assert.match(await ask({ text: row('factorial') }), /logs "n is \{n\}"/);
    await ask({ picture: 'owners' });
    for (const text of ['Writes to first_order.id', 'stops when thrown']) {
      await ask({ click: row(text) });
      await ask({ click: `${row(text)} [aria-label="Remove"]` });
    }
    await until(async () => !JSON.stringify(await agent('breakpoints')).match(/first_order|out_of_range/), 'their removal');

    const [{ session_id: before }] = (await agent('session_status')).sessions;
    await commands.executeCommand('workbench.action.debug.restart');
    await until(() => product.registry.sessions.some(({ id, stop }) => id !== before && stop?.reason === 'breakpoint'), 'the new run');
    assert.deepEqual(await listed(), [
      `agent ${lineOf('loop-body')}`,
      `agent ${lineOf('after-loop')}`,
      'agent factorial',
      `person ${lineOf('steps-first')}`,
      `person ${lineOf('write-order')}`,
    ]);
    assertHas(await agent('go'), { frame: { line: lineOf('loop-body') } });
    assertHas(await agent('evaluate', { expression: 'index' }), { value: { value: 7 } });
  },
  true,
);

it(
  'steps back, shows that it is in the past, and shares the position with the agent',
  async () => {
    debug.addBreakpoints([breakAt('steps-first')]);
    await start({ program });
    await agent('step_over');
    await arrowAt(lineOf('steps-second'));
    await ask({ click: '.codicon-debug-step-back' });
    await arrowAt(lineOf('steps-first'));
    assert.match(await ask({ text: '.statusbar-item:has-text("In the past")' }), /at 1:0/);
    await ask({ text: '.call-stack-state-message:has-text("In the past"), .monaco-list-row .state:has-text("In the past")' });
    assertHas(await agent('wait_for_stop'), { past: true, position: '1:0' });

    await commands.executeCommand('firstchance.timeline.focus');
    assert.match(await ask({ text: 'p:has-text("In the past")' }), /moment 1 of 2/);
    await ask({ picture: 'history' });
    await ask({ click: 'a[data-action=moment][data-index="1"]' });
    await ask({ text: 'p:has-text("At the present")' });
    await ask({ text: '.call-stack-state-message:has-text("Paused"), .monaco-list-row .state:has-text("Paused")' });
    await arrowAt(lineOf('steps-second'));
    await commands.executeCommand('workbench.action.closePanel');
  },
  true,
);

it("brings an agent's session into the debugger, and leaves it open afterwards", async () => {
  const { session_id } = await agent('launch', { program });
  await agent('set_breakpoint', { expression: 'add' });
  await agent('go');
  await commands.executeCommand('firstchance.sessions.focus');
  await (browser
    ? ask({ click: `.monaco-list-row:has-text("${session_id} · launch · stopped")` })
    : commands.executeCommand('firstchance.joinSession', { id: session_id }));
  await arrowAt(lineOf('add-body'));
  await debug.stopDebugging();
  await until(() => product.clients.size === 0);
  assertHas(await agent('evaluate', { session_id, expression: 'left' }), { value: { value: 2 } });
});

it("reloads the workspace's natvis when it is saved, and shows its mistakes", async () => {
  const natvis = (body) =>
    `<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010">\n<Type Name="Order">${body}</Type></AutoVisualizer>`;
  writeFileSync(inWorkspace('order.natvis'), natvis('<DisplayString>number {id}</DisplayString>'));
  await start({ program, stopAtEntry: true });
  assert.equal((await inConsole('first_order')).result, 'number 7');
  const editor = await window.showTextDocument(vscode.Uri.file(inWorkspace('order.natvis')));
  const save = (body) => editor.edit((edit) => edit.replace(new vscode.Range(0, 0, 9, 0), natvis(body))).then(() => editor.document.save());
  await save('<DisplayString>costs {price}</DisplayString>');
  await until(async () => /^costs 2\.5/.test((await inConsole('first_order')).result));
  await save('<Oops/>');
  assertHas(
    [editor.document.languageId, await until(() => vscode.languages.getDiagnostics(editor.document.uri)[0])],
    ['xml', { message: /Oops/, range: { start: { line: 1 } } }],
  );
});

it(
  'shows the timeline of a stand-in trace, in which a click seeks',
  async () => {
    writeFileSync(inWorkspace('app.run'), 'a stand-in');
    product.pool.take = async () => traceWorker(await product.pool.launcher(), inWorkspace('inventory.cpp'));
    await start({ tracePath: inWorkspace('app.run') }).finally(() => delete product.pool.take);
    const at = (position) => until(() => product.registry.sessions[0].stop?.position === position, `position ${position}`);
    await commands.executeCommand('firstchance.timeline.focus');
    await ask({ click: '[data-action=mark][data-index="1"]' });
    await at('5A:0');
    assert.match(await ask({ text: 'p:has-text("At 5A:0")' }), /10:0 to 74:0/);
    await ask({ click: '[data-action=bookmark]' });
    assert.match(await ask({ text: '[data-action=mark][data-index="2"]' }), /step90 at 5A:0/);
    await ask({ picture: 'timeline' });
    await commands.executeCommand('firstchance.stepBackInto');
    await at('59:0');
    await arrowAt(30);
    await commands.executeCommand('firstchance.goToLastWrite', { variable: { name: 'total' } });
    await at('18:0');
  },
  true,
);

it("downloads through the editor's proxy, and reads source in its encoding", async () => {
  const folder = mkdtempSync(join(exchange, 'dump'));
  copyFileSync(inWorkspace('inventory.dmp'), join(folder, 'crash.dmp'));
  const original = readFileSync(inWorkspace('inventory.cpp'), 'latin1');
  const tunnels = [];
  const proxy = createServer(({ url }, response) => {
    if (url.endsWith('/inventory.pdb')) response.end(readFileSync(inWorkspace('inventory.pdb')));
    else response.writeHead(404).end();
  });
  proxy.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    proxy.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  try {
    await set('http.proxy', `http://127.0.0.1:${proxy.address().port}`);
    await set('firstchance.offline', false);
    process.env.FIRSTCHANCE_OFFLINE = '';
    const server = `srv*${join(folder, 'cache')}*http://symbols.invalid/${Date.now()}`;
    await start({ dumpPath: join(folder, 'crash.dmp'), symbolSearchPath: server });
    assertHas(await agent('triage'), { blame: { function: 'take' } });
    assert.ok(tunnels.includes('symbols.invalid:80'));
    // "Да" in windows1251, at the end of every line.
    writeFileSync(inWorkspace('inventory.cpp'), original.replace(/\r?\n/g, ' // \xc4\xe0\n'), 'latin1');
    assertHas(await agent('source', { context: 0 }), { warning: /not valid in the encoding utf8.*files\.encoding/ });
    await set('files.encoding', 'windows1251');
    await until(async () => (await agent('source', { context: 0 })).lines[0].text.endsWith('Да'), 'the source to be read in windows1251');
  } finally {
    writeFileSync(inWorkspace('inventory.cpp'), original, 'latin1');
    process.env.FIRSTCHANCE_OFFLINE = '1';
    await set('firstchance.offline', true);
    await set('http.proxy', undefined);
    await set('files.encoding', undefined);
    proxy.close().closeAllConnections();
  }
});

async function reset() {
  messages.length = 0;
  await commands.executeCommand('workbench.action.closeQuickOpen');
  await debug.stopDebugging();
  debug.removeBreakpoints(debug.breakpoints);
  for (const session of product.registry.sessions) await product.registry.end(session, 'the test is over');
  await until(() => !debug.activeDebugSession);
  await commands.executeCommand('workbench.action.closeAllEditors');
}

export async function run() {
  const results = [];
  const record = (test, error) => {
    const title = test.currentRetry() > 0 ? `${test.title} (second try)` : test.title;
    results.push({ title, duration: test.duration, error: error?.message });
    publish('progress', { results });
  };
  try {
    product = await vscode.extensions.getExtension('firstchance.firstchance').activate();
    // The editor's own switch for tests, in which nobody can confirm a tool call.
    await commands.executeCommand('setContext', 'vscode.chat.tools.global.autoApprove.testMode', true);
    debug.registerDebugAdapterTrackerFactory('firstchance', {
      createDebugAdapterTracker: () => ({ onDidSendMessage: (message) => messages.push(message) }),
    });
    const { Mocha, Test } = await import('mocha');
    // On a busy computer a click is sometimes lost, as when its row moves under the pointer. A second try is shown as one.
    const mocha = new Mocha({ timeout: TEST_LIMIT, grep, retries: browser ? 1 : 0 });
    for (const [title, test] of tests) mocha.suite.addTest(new Test(title, test));
    mocha.suite.beforeEach(reset);
    mocha.suite.afterEach(function () {
      if (this.currentTest.isFailed()) return ask({ picture: `failure-${results.length}` });
    });
    mocha.suite.afterAll(reset);
    await new Promise((done) => mocha.run(done).on('pass', record).on('fail', record));
  } catch (error) {
    results.push({ title: 'starting', error: error.stack });
  }
  publish('progress', { results, hasEnded: true });
}
