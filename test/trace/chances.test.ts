import assert from 'node:assert/strict';
import { mayBeUnhandled } from '../../engine-worker/trace/chances';

const ACCESS_VIOLATION = 0xc0000005;
const CPP_EXCEPTION = 0xe06d7363;

describe('a stop for unhandled exceptions, in a trace', () => {
  it('applies to every fault', () => assert.equal(mayBeUnhandled(ACCESS_VIOLATION, '20:0', '1A0:0'), true));

  it('passes a throw that later exceptions follow', () => assert.equal(mayBeUnhandled(CPP_EXCEPTION, 'FF:3', '1A0:0'), false));

  it('applies to the last throw, within its sequence', () => {
    assert.equal(mayBeUnhandled(CPP_EXCEPTION, '1A0:0', '1A0:0'), true);
    assert.equal(mayBeUnhandled(CPP_EXCEPTION, '1A0:1', '1A0:2'), true);
  });

  it('applies to every throw when the last is not known', () => assert.equal(mayBeUnhandled(CPP_EXCEPTION, '20:0', undefined), true));
});
