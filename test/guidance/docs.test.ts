import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ATTRIBUTES } from '../../adapter/configuration';
import { contributes } from '../../package.json';
import { references } from '../../scripts/docs/references';
import { buildSamples, rerun, walkthroughs } from '../../scripts/docs/walkthroughs';
import { onlyWithClang } from '../support/fixtures';
import { root } from '../support/product';

const read = (path) => readFileSync(join(root, path), 'utf8');

describe('the docs', () => {
  it('have references that match the source', () => {
    for (const [path, text] of Object.entries(references())) assert.equal(read(path), text, `${path} is out of date: npm run docs`);
  });

  it('describe exactly the attributes that the adapter reads', () => {
    const declared = Object.values(contributes.debuggers[0].configurationAttributes).flatMap(({ properties }) => Object.keys(properties));
    assert.deepEqual(new Set([...declared, 'noDebug']), new Set(ATTRIBUTES));
  });

  it('have links that lead somewhere', () => {
    const pages = [
      'README.md',
      ...readdirSync(join(root, 'docs'), { recursive: true })
        .filter((name) => name.endsWith('.md'))
        .map((name) => join('docs', name)),
    ];
    const anchors = (path) =>
      [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    const broken = pages.flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
        const path = file ? join(dirname(page), file) : page;
        return existsSync(join(root, path)) && (!anchor || anchors(path).includes(anchor)) ? [] : [`${page} ${link}`];
      }),
    );
    assert.deepEqual(broken, []);
  });
});

/** The random part of a session's id. */
const SESSION_SUFFIX = /(?<="s\d+-)\w+(?=")/g;
/** What differs from one run of a program to the next. A dump's ids and addresses are fixed, and so is the program's own code. */
const VARIES_WHEN_LIVE = [
  /(?<="process": \{ "name": "[^"]+", "id": )\d+/g,
  /(?<="thread": )\d+/g,
  // A watched variable lies on the heap.
  /(?<="watch": \{[^}]*\}[^[]*"addresses": \[ ")0x\w+/g,
  // The first stop is in ntdll, which comes with Wine.
  /0x\w+(?=", "module": "ntdll\.dll")|(?<="module": "ntdll\.dll", "offset": ")0x\w+/g,
];

/** The page with each varying value replaced by the order of its first appearance, so that equal values stay equal. */
function steady(page) {
  // The length of an id moves the breaks between the lines of an answer.
  let text = page.replace(/^```js\n[^]*?^```/gm, (block) => block.replace(/\n */g, ' '));
  for (const pattern of [SESSION_SUFFIX, ...(page.includes('> launch') ? VARIES_WHEN_LIVE : [])]) {
    const values = [...new Set(text.match(pattern))];
    text = text.replace(pattern, (value) => `#${values.indexOf(value)}`);
  }
  return text;
}

onlyWithClang('the walkthroughs', () => {
  before(buildSamples);

  for (const path of walkthroughs()) {
    it(`${path} shows what a run gives`, async () => {
      assert.equal(steady(await rerun(path)), steady(read(path)), `${path} is out of date: npm run docs -- walkthroughs`);
    });
  }

  it('are compared in every value, line and address of the program', () => {
    const live = read('docs/walkthroughs/live-bug.md');
    for (const fact of [/(?<="value": )101/, /(?<="line": )21/, /(?<="address": "0x)14/, /(?<="thread": )\d+/, /(?<="offset": )8/]) {
      assert.notEqual(steady(live.replace(fact, '7')), steady(live), String(fact));
    }
  });
});
