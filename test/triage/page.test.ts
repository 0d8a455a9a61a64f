import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeSpans } from '../../reports/cause-text';
import { briefName, nameParts } from '../../reports/names';
import { renderPage } from '../../reports/page/page';
import { parseSymbolPath } from '../../symbols/path';
import { mappingBetween } from '../../symbols/source';
import { useAgent } from '../support/agent';
import { useEditor } from '../support/editor';
import { fixture, lineOf, onlyWithClang, sourceOf } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cli, sampleDump, temporary } from '../support/product';

const textOf = (page) =>
  page
    .replace(/<style>[^]*<\/style>|<span class="arguments">[^<]*<\/span>|<[^>]+>/g, '')
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));

describe('a long name', () => {
  const TEXT = 'std::basic_string<char,std::char_traits<char>,std::allocator<char> >';
  for (const [name, brief] of [
    ['std::vector<int,std::allocator<int> >::at', 'std::vector<int,std::allocator<int> >::at'],
    [`std::map<${TEXT},int>::find<int>`, 'std::map<…>::find<int>'],
    [`std::less<${TEXT} >::operator<`, 'std::less<…>::operator<'],
    [`std::operator<<<${TEXT} >`, 'std::operator<<<…>'],
    [`Box<${TEXT} >::operator->`, 'Box<…>::operator->'],
    [`run<${TEXT} >::<lambda_0123456789abcdef>::operator()`, 'run<…>::<lambda_0123456789abcdef>::operator()'],
    ['<alloc::boxed::Box<F,A> as core::ops::function::FnOnce<Args>>::call_once', undefined],
    ['core::ops::function::FnOnce::call_once<fn(alloc::string::String) -> u32,tuple$<> >', 'core::ops::function::FnOnce::call_once<…>'],
    [`std::map<${TEXT},std::pa`, 'std::map<…'],
  ]) {
    it(`is shown as ${brief ?? name}`, () => {
      assert.equal(briefName(name), brief ?? name);
      assert.equal(
        nameParts(name).reduce((whole, { text }) => whole + text, ''),
        name,
      );
    });
  }

  it("opens no code span with MSVC's quotes", () => {
    const spans = codeSpans("`item` is null in `anonymous namespace'::take; it was passed as `found` in `ship'::`2'::run.");
    assert.deepEqual(
      spans.filter(({ isCode }) => isCode).map(({ text }) => text),
      ['item', 'found'],
    );
  });
});

describe("a dump's page", () => {
  const report = {
    file: 'x.dmp',
    category: 'none',
    summary: '',
    frames: [],
    warnings: [],
    next_steps: [],
    thread_count: 1,
    module_count: 1,
  };

  it("has a bug check's parameters above the stack", () => {
    const bugcheck = { code: '0xd1', parameters: ['0x8'], parameter_meanings: ['the address'] };
    const text = textOf(renderPage({ ...report, bugcheck, frames: [{ address: '0x1' }] }));
    assert.match(text, /Parameter 10x8 {2}the address\s+Stack/);
    assert.equal(text.match(/Parameter 1/g).length, 1);
  });

  it('counts the threads that have no stack, and says how many were not read', () => {
    const groups = [{ count: 2, threads: [7, 9], frames: [] }];
    assert.match(
      textOf(renderPage({ ...report, thread_count: 3, thread_groups: groups })),
      /The first 2 of 3 threads\s*2 threads7, 9The stack could not/,
    );
  });
});

describe('paths that a person gives', () => {
  it('map a file by what lies above the common end', () => {
    assert.deepEqual(mappingBetween('D:\\a\\1\\s\\App\\main.cpp', '/home/me/repo/app/main.cpp'), ['D:\\a\\1\\s', '/home/me/repo']);
    assert.deepEqual(mappingBetween('D:\\app\\main.cpp', 'C:\\app\\main.cpp'), ['D:\\app', 'C:\\app']);
  });

  it('find symbols from the workspace', () => {
    const base = temporary();
    const { folders, sources } = parseSymbolPath(['build;srv*cache*http://127.0.0.1/s'], () => false, base);
    assert.deepEqual([folders, sources.at(-1)], [[join(base, 'build')], { location: 'http://127.0.0.1/s', cache: join(base, 'cache') }]);
  });
});

describe("a report's source", () => {
  const agent = useAgent(() => ['--source-map', `c:\\samples=${dirname(unrelated)}`]);
  const original = readFileSync(sampleDump.replace(/dmp$/, 'cpp'));
  const folder = temporary();
  const dump = join(folder, basename(sampleDump));
  const unrelated = join(folder, 'samples', 'inventory.cpp');
  before(() => {
    for (const name of ['inventory.dmp', 'inventory.pdb']) copyFileSync(join(dirname(sampleDump), name), join(folder, name));
    mkdirSync(dirname(unrelated));
    writeFileSync(unrelated, 'unrelated();\n'.repeat(40));
    writeFileSync(join(folder, 'inventory.cpp'), original);
  });

  it('is the file that was compiled, though another of its name comes first', async () => {
    const { stdout } = await cli(['triage', dump, '--markdown'], {}, '', folder);
    assert.match(stdout, /^ {6}25 .*\n {4}> 26 +item->in_stock -= quantity;$/m);
    assert.doesNotMatch(stdout, /unrelated|source-/);
  });

  it('is left out of the page if only another is here', async () => {
    const page = join(folder, 'page.html');
    await cli(['triage', dump, '--html', page, '--source-map', `C:/samples=${dirname(unrelated)}`]);
    const text = textOf(readFileSync(page, 'utf8'));
    assert.match(text, /is not the inventory\.cpp that was compiled.*--source-map/);
    assert.doesNotMatch(text, /unrelated\(\)/);
  });

  it("is left out of the tool's result too", async () => {
    await agent.call('open_dump', { path: dump });
    assertHas(await agent.call('triage'), { blame: { source: undefined }, warnings: [{ code: 'source-mismatched' }] });
  });

  it('refuses a map with one side', async () => {
    assertHas(await cli(['triage', dump, '--source-map', 'c:/samples']), { stderr: /does not name two folders/ });
  });
});

onlyWithClang('a crash with long names, many threads and a deep library', () => {
  const changed = temporary();
  const agent = useAgent(['--source-map', `${dirname(sourceOf('pages'))}=${changed}`]);
  const editor = useEditor();
  const dump = join(temporary(), 'pages.dmp');
  let stop;
  before(async () => {
    writeFileSync(join(changed, 'pages.cpp'), 'unrelated();\n'.repeat(80));
    await agent.call('launch', { program: fixture('pages', { abi: 'msvc' }), history: false });
    stop = await agent.call('go', { timeout_ms: 60_000 });
    await agent.call('write_dump', { path: dump });
  });

  it('stops with a warning in place of a line from another file', () => {
    assertHas(stop, { source: undefined, source_warning: /is not the pages\.cpp that was compiled/ });
  });

  it('has a page with short names, and the id of every thread in each box that it passes through', async () => {
    await cli(['triage', dump, '--html', `${dump}.html`]);
    const text = textOf(readFileSync(`${dump}.html`, 'utf8'));
    assert.match(text, /pages\.exe!`anonymous namespace'::Registry<>::store/);
    assert.doesNotMatch(text, /A0x/);
    assert.equal(new Set(text.match(/work<\d+>/g)).size, 45);
    assert.match(text, /65 threads/);
    assert.match(text, /20 threads(\d+, ){11}\d+ and 8 more(\d+, ){7}\d+/);
    assert.match(text, /64 threads(\d+, ){11}\d+ and 52 more/);
  });

  it('opens in the debugger at the blamed frame, which lies below those that VS Code asks for', async () => {
    editor.abilities = { clientID: 'vscode' };
    await editor.start('launch', { dumpPath: dump });
    const { threadId } = await editor.next('stopped');
    const { stackFrames } = await editor.request('stackTrace', { threadId, startFrame: 1, levels: 19 });
    assertHas(
      stackFrames.find(({ presentationHint }) => !presentationHint),
      { name: /::store$/, line: lineOf('pages', 'blamed') },
    );
  });
});
