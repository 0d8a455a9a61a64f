import assert from 'node:assert/strict';
import { mentionsUpTo } from '../../extension/mentions';

/** The lines, from 0, on which each of `names` is mentioned when the function is stopped on the last line. */
function linesOf(names, lines) {
  const mentions = mentionsUpTo(lines.join('\r\n'), lines.length - 1);
  return Object.fromEntries(names.map((name) => [name, mentions.filter((each) => each.name === name).map(({ line }) => line)]));
}

describe('the names that get inline values', () => {
  const cases = {
    'are those of this function alone': [
      { n: [2, 4], total: [4] },
      ['int other(int n) { return n; }', 'int total;', 'int twice(int n)', '{', '  total = n;'],
    ],
    'are not in comments, strings or members': [
      { n: [0, 4] },
      ['void f(int n) { // n {', '  puts("n }"); /* n', "  n */ char c = '}';", '  p->n = q.n + S::n;', '  n++;'],
    ],
    'are not in blocks that have ended': [
      { i: [1, 4, 5], list: [3] },
      ['void f() {', '  int i = 0;', '  for (int i = 0; i < 2; i++) { g(i); }', '  vector<int> list{1, 2};', '  if (i) {', '    g(i);'],
    ],
    "include an open loop's header": [{ i: [1, 1, 1, 2], n: [0, 1] }, ['void f(int n) {', '  for (int i = 0; i < n; i++) {', '    g(i);']],
    'start at a lambda that is stopped in': [{ n: [2, 3] }, ['void f() {', '  int n = 1;', '  auto job = [](int n) {', '    return n;']],
    'work in Rust': [{ s: [0, 1, 2], n: [1] }, ["fn f<'a>(s: &'a str) {", '    for n in 0..s.len() {', '        g(s);']],
  };
  for (const [title, [expected, lines]] of Object.entries(cases))
    it(title, () => assert.deepEqual(linesOf(Object.keys(expected), lines), expected));
});
