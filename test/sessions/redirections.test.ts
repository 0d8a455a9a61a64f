import assert from 'node:assert/strict';
import { takeRedirections } from '../../sessions/open/redirections';

const to = (path, append = false) => ({ path, append });

describe("redirections among a program's arguments", () => {
  for (const [args, tail, redirections] of [
    [['a b', '<', 'in put', '>', 'out', 'c'], '"a b" c', { stdin: 'in put', stdout: to('out') }],
    [['>>', 'log', '2>', 'errors'], '', { stdout: to('log', true), stderr: to('errors') }],
    [['1>', 'log', '2>&1'], '', { stdout: to('log'), stderr: to('log') }],
    [['2>&1', '>', 'log'], '', { stdout: to('log'), stderr: undefined }],
    [['&>>', 'log'], '', { stdout: to('log', true), stderr: to('log', true) }],
    [['<in.txt', '> my out.txt', '2>NUL'], '', { stdin: 'in.txt', stdout: to('my out.txt'), stderr: to('NUL') }],
    [['<html>', '>=5', '>1.5', 'a>b.txt', '<<', '</a>'], '<html> >=5 >1.5 a>b.txt << </a>', {}],
    ['-x "a  b" < "C:\\my data\\in" >"o p.txt" dir\\ z', '-x "a  b" dir\\ z', { stdin: 'C:\\my data\\in', stdout: to('o p.txt') }],
    ['"<"  "a \\" > b"  "c\\\\"', '"<"  "a \\" > b"  "c\\\\"', {}],
    ['"c\\\\" > out', '"c\\\\"', { stdout: to('out') }],
  ]) {
    it(JSON.stringify(args), () => assert.deepEqual(takeRedirections(args), { tail, redirections }));
  }

  it('refuses a sign with no file', () => assert.throws(() => takeRedirections(['a', '>']), /No file follows `>`/));
});
