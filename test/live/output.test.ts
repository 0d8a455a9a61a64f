import assert from 'node:assert/strict';
import { useAgent } from '../support/agent';
import { fixture } from '../support/fixtures';

describe("a program's output in a code page", () => {
  const agent = useAgent();

  async function outputWith(args) {
    await agent.call('launch', { program: fixture('codepage'), ...args });
    return (await agent.call('go')).output;
  }

  it('is right once its encoding is named, though a character arrives in two parts', async () => {
    assert.equal(await outputWith({ output_encoding: 'shiftjis' }), '日本');
  });

  it('otherwise gets one notice that says so', async () => {
    const output = await outputWith({});
    assert.equal(output.match(/not valid in the encoding utf8.* Name its output encoding/g)?.length, 1, output);
  });

  it('cannot be given an encoding that does not exist', async () => {
    await agent.refused('launch', { program: fixture('codepage'), output_encoding: 'klingon' }, /no encoding named klingon/);
  });
});
