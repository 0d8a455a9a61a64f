import assert from 'node:assert/strict';
import { DOTNET_VERSIONS } from '../../scripts/dotnet.mjs';
import { useAgent } from '../support/agent';
import { onlyWithDotnet, runShop, shopLine } from '../support/dotnet';
import { assertHas } from '../support/match';

const own = (frames) => frames.filter(({ module }) => module === 'Shop.dll').map((frame) => [frame.function, frame.line]);
const blamed = (name, tag) => ({ module: 'Shop.dll', function: name, line: shopLine(tag) });

// The build for .NET 8 has its PDB embedded, and the one for .NET 10 has it beside it.
for (const version of DOTNET_VERSIONS) {
  onlyWithDotnet(`a .NET ${version} program`, () => {
    const agent = useAgent();
    const triageOf = (kind) => runShop(agent, version, kind).then(() => agent.call('triage'));

    it('has managed and native frames in one stack', async () => {
      await runShop(agent, version, 'callback');
      assertHas(await agent.call('modules', { name: 'Shop.exe' }), { modules: [{ name: 'Shop.exe' }] });
      const { frames } = await agent.call('backtrace');
      assert.deepEqual(own(frames), [
        ['Shop.Program.Compare', shopLine('compare')],
        ['Shop.Program.Sort', shopLine('sort')],
        ['Shop.Program.Main', shopLine('main-callback')],
      ]);
      const owners = frames.map(({ runtime, module }) => runtime ?? module.toLowerCase());
      const runs = owners.filter((owner, index) => owner !== owners[index - 1]);
      assert.deepEqual(runs.slice(1, 6), ['clr', 'msvcrt.dll', 'clr', 'coreclr.dll', 'hostpolicy.dll']);
      assert.ok(frames.every(({ trust }) => trust !== 'scan'));
    });

    it('is blamed where it threw, in a lambda of an async method that has left the stack', async () => {
      const stop = await runShop(agent, version, 'async');
      const exception = { type: 'System.InvalidOperationException', message: 'No courier' };
      assertHas(stop, { exception });
      const report = await agent.call('triage');
      assertHas(report, {
        crashed: true,
        category: 'managed-exception',
        exception,
        blame: blamed('Shop.Orders.ShipAsync.lambda', 'lambda'),
      });
      assert.deepEqual(own(report.frames)[1], ['Shop.Orders.ShipAsync', shopLine('for-each')]);
      assertHas(report, { process: { name: 'Shop.exe' }, blame: { source: /No courier/ }, warnings: [{ code: 'stack-recorded' }] });
      assert.ok(!report.warnings.some(({ message }) => message.includes('checksum')));
    });

    it('has its stack overflow recognised', async () =>
      assertHas(await triageOf('overflow'), {
        category: 'stack-overflow',
        exception: { type: 'System.StackOverflowException' },
        blame: { function: 'Shop.Orders.Total' },
      }));

    it('is stopped in FailFast, with its message', async () =>
      assertHas(await triageOf('fail-fast'), {
        crashed: true,
        category: 'fast-fail',
        exception: { message: 'The ledger is corrupt' },
        blame: blamed('Shop.Orders.Audit', 'fail-fast'),
      }));

    it('has its deadlock found, with the locks and their owners', async () => {
      await runShop(agent, version, 'deadlock');
      await agent.call('go', { timeout_ms: 200 });
      await agent.call('interrupt');
      const { category, deadlock, waits, blame } = await agent.call('triage');
      assert.equal(category, 'deadlock');
      const [first, second] = waits;
      assert.deepEqual([first.name, second.name].sort(), ['Shop.Bank.Accounts', 'Shop.Bank.Ledger']);
      assert.deepEqual([second.owner, first.owner], deadlock);
      assert.equal(blame.function, first.name === 'Shop.Bank.Ledger' ? 'Shop.Bank.Deposit' : 'Shop.Bank.Withdraw');
    });

    it('has its heap counted, an object shown, and what keeps that alive', async () => {
      await runShop(agent, version, 'heap', '20000');
      const progress = [];
      const counted = await agent.raw('managed_heap', {}, { onprogress: (step) => progress.push(step) });
      assertHas(counted.structuredContent, { warnings: undefined });
      assert.deepEqual(counted.structuredContent.types[0], { name: 'Shop.Receipt', count: 20_000, bytes: 480_000 });
      assert.ok(progress.some(({ message }) => /Counting managed objects/.test(message)));

      const { types, objects } = await agent.call('managed_heap', { type: 'customer' });
      assertHas(types[0], { name: 'Shop.Customer', count: 2 });
      assert.ok(types.some(({ name }) => name === 'System.Collections.Generic.List<Shop.Customer>'));
      const customers = await Promise.all(objects.map(({ address }) => agent.call('managed_heap', { address })));
      const named = (name) => customers.find(({ object }) => object.fields[0].value === name);
      const fields = Object.fromEntries(named('Ada').object.fields.map((field) => [field.name, field]));
      assertHas(fields, {
        Age: { value: 36 },
        Balance: { value: 12.5 },
        Active: { value: true },
        Credit: { value: '-12.50' },
        Joined: { value: '2020-01-02T03:04:05Z' },
        Delay: { value: '1.02:03:04.0050000' },
        Id: { value: '00112233-4455-6677-8899-aabbccddeeff' },
        Status: { type: 'Shop.Status', value: 'Shipped' },
        Friend: { address: named('Grace').object.address },
      });
      assert.deepEqual(fields.Parcel.fields.map(({ value }) => value).sort(), [40, 'cm']);
      const scores = await agent.call('managed_heap', { address: fields.Scores.address });
      assert.deepEqual([scores.object.type, scores.object.fields.map(({ value }) => value)], ['System.Int32[]', [7, 8, 9]]);

      const [root] = named('Grace').roots;
      assertHas(root, { kind: 'static', name: 'Shop.Program.Customers' });
      assert.deepEqual(
        root.path.map(({ field }) => field),
        ['_items', '[0]', 'Friend', undefined],
      );
      const [oldest] = (await agent.call('managed_heap', { type: 'Shop.Receipt' })).objects;
      const [chain] = (await agent.call('managed_heap', { address: oldest.address })).roots;
      assert.equal(chain.name, 'Shop.Program.Receipts');
      assert.ok(chain.path.length <= 8 && chain.left_out > 0);
      await agent.refused('managed_heap', { address: '0x10' }, /No managed object is at 0x10/);
    });

    it('has not crashed while it is in a catch block', async () => {
      await runShop(agent, version, 'catching');
      await agent.call('go', { timeout_ms: 200 });
      await agent.call('interrupt');
      assertHas(await agent.call('triage'), { crashed: false, category: 'none' });
    });
  });
}

onlyWithDotnet('the end of a .NET program', () => {
  const agent = useAgent();
  const inParse = blamed('Shop.Orders.Parse', 'parse');
  const ENDINGS = {
    null: { exception: { type: 'System.NullReferenceException' }, blame: blamed('Shop.Orders.AgeOf', 'null') },
    task: { exception: { type: 'System.AggregateException', inner: [{ type: 'System.FormatException' }] }, blame: inParse },
    tasks: {
      exception: {
        inner: [{ type: 'Shop.OrderException' }, { type: 'System.FormatException' }, { type: 'System.NullReferenceException' }],
      },
      blame: blamed('Shop.Orders.Load', 'throw'),
      next_steps: [/innermost exception, System.FormatException/],
    },
    rethrow: { exception: { type: 'System.FormatException' }, blame: inParse },
    thread: { exception: { type: 'Shop.OrderException' }, blame: blamed('Shop.Orders.Load', 'throw') },
    native: { category: 'bad-pointer', blame: blamed('Shop.Program.Main', 'native') },
  };
  for (const [kind, expected] of Object.entries(ENDINGS)) {
    it(`is explained: ${kind}`, async () => {
      await runShop(agent, 10, kind);
      assertHas(await agent.call('triage'), { crashed: true, ...expected });
    });
  }
});
