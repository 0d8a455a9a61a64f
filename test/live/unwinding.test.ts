import assert from 'node:assert/strict';
import { useAgent } from '../support/agent';
import { compiler } from '../support/compiler';
import { fixture, lineOf } from '../support/fixtures';
import { assertHas } from '../support/match';

const line = (tag) => lineOf('unwinding', tag);

for (const abi of compiler === 'msvc' ? ['msvc'] : ['mingw', 'msvc']) {
  describe(`steps that an exception or a longjmp cuts short, with ${abi}'s ABI`, () => {
    const agent = useAgent();
    const launch = () => agent.call('launch', { program: fixture('unwinding', { abi, as: `unwinding-${abi}` }), history: false });
    const value = async (expression) => (await agent.call('evaluate', { expression })).value.value;
    const runTo = async (tag) =>
      assertHas(await agent.call('run_to_address', { address: `unwinding.cpp:${line(tag)}` }), {
        reason: 'address',
        frame: { line: line(tag) },
      });
    const stops = async (tool, tag, rest = {}) =>
      assertHas(await agent.call(tool), { state: 'stopped', reason: 'step', frame: { line: line(tag) }, ...rest });

    it('step over: passes what a callee catches, stops in the catch, and goes on from there', async () => {
      await launch();
      await runTo('call-swallow');
      await stops('step_over', 'try');
      await stops('step_over', 'catch', { description: /has been caught/ });
      assert.equal(await value('failure.code'), 7);
      await stops('step_over', 'catch-second');
      await stops('step_over', 'catch-end');
      await stops('step_over', 'after-catch');
      await runTo('rethrow');
      await stops('step_over', 'outer-catch');
      assert.equal(await value('failure.code'), 8);
      assertHas(await agent.call('step_out'), { reason: 'step', frame: { function: 'main' } });

      // The deepest activation catches its own exception, at the same address as this one would.
      await runTo('recurse');
      await stops('step_over', 'after-recurse');
      assert.equal(await value('depth'), 2);

      await runTo('call-jump');
      await stops('step_over', 'setjmp', { description: /longjmp/ });
      await stops('step_over', 'jumped');
      if (abi !== 'msvc') return;
      await runTo('call-fault');
      await stops('step_over', 'except');
    });

    it('step into and step out stop in the catch of a caller, past the destructors', async () => {
      await launch();
      await runTo('throw');
      await stops('step_into', 'swallow-catch');
      await runTo('throw');
      await stops('step_out', 'catch');
      await runTo('longjmp');
      await stops('step_out', 'setjmp');
      if (abi !== 'msvc') return;
      await runTo('fault');
      await stops('step_into', 'except');
    });

    it('step out passes a catch of its own function; a step from the throw or from a destructor ends in the catch', async () => {
      await launch();
      await agent.call('set_exception_stops', { cpp: ['*'] });
      assertHas(await agent.call('go'), { reason: 'exception' });
      await agent.call('set_exception_stops');
      await stops('step_over', 'swallow-catch');
      await runTo('try');
      await runTo('destructor');
      // A step out of a destructor ends in the function that is being unwound.
      let stop;
      do stop = await agent.call('step_out');
      while (['fail', 'pass_on'].includes(stop.frame.function));
      assertHas(stop, { reason: 'step', frame: { line: line('catch') } });
      assertHas(await agent.call('step_out'), { reason: 'step', frame: { function: 'main' } });
      await runTo('recurse');
      await agent.call('run_to_address', { address: `unwinding.cpp:${line('after-recurse')}` });
      assert.equal(await value('depth'), 0);
      assertHas(await agent.call('step_out'), { reason: 'step', frame: { function: 'recurse' } });
      assert.equal(await value('depth'), 1);
    });
  });
}
