import assert from 'node:assert/strict';
import { parseNatvis } from '../../analysis/natvis/document';
import { mendShown } from '../../analysis/natvis/expressions';
import { inView } from '../../analysis/natvis/views';

const parse = (body) =>
  parseNatvis(`<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010">\n${body}</AutoVisualizer>`);

describe('natvis for the engine', () => {
  for (const [written, given = written] of [
    ['n,Xb', 'n,x'],
    ['x,g', 'x'],
    ['p,[size]xna', 'p,[size]nax'],
    ['*p,view(simple)na', '*p,na'],
    ['p, su, na', 'p,nasu'],
    ['char(n),c', '(char)(n),c'],
    ['text,[n]s8b'],
    ['max(a,b)'],
    ['pick(a, h)'],
    ['(Pair<int,int>*)p'],
    ['(Function<int(int)>*)p'],
    ['(unsigned int(*)[3])p'],
    ['sizeof(int(*)[3])'],
    ['"char(a),X"'],
  ]) {
    it(`writes ${written} as ${given}`, () => assert.equal(mendShown(written), given));
  }

  it('ends views that refer to each other', () => {
    const root = parse(`<Type Name="A"><DisplayString IncludeView="a">{*this,view(b)}</DisplayString>
      <DisplayString IncludeView="b">{*this,view(a)}</DisplayString><DisplayString>plain</DisplayString></Type>`);
    assert.deepEqual(new Set(inView(root, 'a').children[0].children.map(({ text }) => text)), new Set(['plain']));
  });

  it('gives the line of a brace that is not closed', () =>
    assert.equal(parse('<Type Name="A"><DisplayString>{n</DisplayString></Type>').line, 2));
});
