import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { DEBUGGER_WORDING } from '../../adapter/wording';
import { TERMINAL_WORDING } from '../../cli/wording';
import { remedy, wordAdvice } from '../../common/errors/remedy';
import { EDITOR_WORDING } from '../../extension/wording';
import { TOOLS } from '../../mcp/catalog';
import { AGENT_WORDING } from '../../mcp/wording';
import { useAgent } from '../support/agent';
import { isolated } from '../support/dumps';
import { useEditor } from '../support/editor';
import { cli, root, sampleDump } from '../support/product';

/** Names without an underscore, such as `threads`, are plain words too. */
const toolNames = TOOLS.map(({ name }) => name).filter((name) => name.includes('_'));
const TOOL = new RegExp(`\\b(${toolNames.join('|')})\\b`);
const flags = readFileSync(join(root, 'docs', 'reference', 'command-line.md'), 'utf8').match(/--[a-z-]{3,}/g);
const FLAG = new RegExp(`(^|[\\s\`])(${[...new Set(flags)].join('|')})\\b|\`firstchance `);
const SETTING = /\bfirstchance\.[a-z]|"FirstChance: |sourceFileMap|symbolSearchPath/;

/** Every literal that reads as a sentence, in the source files under a folder. */
function sentencesIn(folder) {
  const sentences = [];
  for (const name of readdirSync(join(root, folder), { recursive: true })) {
    if (!name.endsWith('.ts') || name.endsWith('.generated.ts')) continue;
    const visit = (node) => {
      const isText = ts.isStringLiteral(node) || ts.isTemplateLiteralToken(node);
      if (isText && /\w \w+ \S/.test(node.text)) sentences.push(`${folder}/${name}: ${node.text}`);
      ts.forEachChild(node, visit);
    };
    visit(ts.createSourceFile(name, readFileSync(join(root, folder, name), 'utf8'), ts.ScriptTarget.Latest));
  }
  return sentences;
}

const wordsOf = (wording) => Object.keys(wording).map((code) => wordAdvice(remedy(code, 'x'), wording));
const naming = (patterns, sentences) => sentences.filter((sentence) => patterns.some((pattern) => pattern.test(sentence)));

describe('remedies', () => {
  it('name no tool, flag or setting below the front ends', () => {
    const folders = ['common', 'host', 'reports', 'analysis', 'protocol', 'symbols', 'sessions', 'crashes', 'engine-worker'];
    const sentences = folders.flatMap(sentencesIn);
    assert.ok(sentences.length > 500);
    // The catalogue of commands is written for agents, and says which tool does the same.
    const forEveryone = sentences.filter((sentence) => !/^analysis.commands/.test(sentence));
    assert.deepEqual(naming([TOOL, FLAG, SETTING], forEveryone), []);
  });

  it('name only what their reader has', () => {
    assert.deepEqual(naming([TOOL, FLAG], [...wordsOf(EDITOR_WORDING), ...wordsOf(DEBUGGER_WORDING), ...sentencesIn('adapter')]), []);
    assert.deepEqual(naming([TOOL, SETTING], wordsOf(TERMINAL_WORDING)), []);
    const named = wordsOf(AGENT_WORDING).flatMap((words) => words.match(/\b[a-z]+(_[a-z]+)+\b/g) ?? []);
    assert.deepEqual(
      named.filter((name) => !toolNames.includes(name)),
      [],
    );
  });

  describe('for one problem', () => {
    const agent = useAgent();
    const editor = useEditor();

    it('differ by front end', async () => {
      await agent.call('open_dump', { path: sampleDump });
      await agent.refused('evaluate', { expression: 'count = 1' }, /Use (write_memory|set_value)/);
      await editor.start('launch', { dumpPath: sampleDump });
      await editor.next('stopped');
      await assert.rejects(
        editor.evaluate('count = 1', 'watch'),
        /is refused\. Enter it in the Debug Console, which may assign and call\.$/,
      );
    });

    it('differ in a report too', async () => {
      const path = isolated(sampleDump);
      assert.match((await cli(['triage', path])).stdout, /PDB of inventory.exe with --symbols\.$/m);
      await agent.call('open_dump', { path });
      assert.match((await agent.call('triage')).next_steps.join('\n'), /PDB of inventory.exe with set_symbol_path\.$/m);
    });

    it('speak of spelling only where a name is not known', async () => {
      await editor.start('launch', { dumpPath: sampleDump });
      await editor.next('stopped');
      await assert.rejects(editor.evaluate('1 / 0'), /divides by zero\. Change the expression\.$/);
      await assert.rejects(editor.evaluate('cuont'), /Check the spelling and the frame\.$/);
    });
  });
});
