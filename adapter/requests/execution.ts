import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { staleHandle } from '../../common/errors/session';
import type { Resume } from '../../protocol';
import { interrupt, resume } from '../../sessions/actions/run-control';
import type { Client, Feature, RequestHandler } from '../client';

function addressFor(client: Client, id: number): string {
  const { address } = client.resolve(id);
  if (!address) throw staleHandle('target');
  return address;
}

function go(reverse?: boolean): RequestHandler {
  return async (_: object, client) => {
    await resume(client.handle, { how: 'go', reverse });
    return { allThreadsContinued: true };
  };
}

function step(how: Resume['how'], reverse?: boolean): RequestHandler {
  return async ({ threadId: thread, granularity, targetId }: Dap.StepInArguments, client) => {
    const address = targetId === undefined ? undefined : addressFor(client, targetId);
    await resume(client.handle, { how, reverse, address, thread, instruction: granularity === 'instruction' });
  };
}

export const execution: Feature = {
  capabilities: { supportsSteppingGranularity: true, supportsStepInTargetsRequest: true, supportsGotoTargetsRequest: true },
  requests: {
    continue: go(),
    next: step('over'),
    stepIn: step('into'),
    stepOut: step('out'),
    // Advertised only for a trace, or a program that keeps history. DAP has no request for the last two.
    reverseContinue: go(true),
    stepBack: step('over', true),
    'firstchance/stepBackInto': step('into', true),
    'firstchance/stepBackOut': step('out', true),

    async pause(_: object, client) {
      await interrupt(client.handle);
    },

    async stepInTargets({ frameId }: Dap.StepInTargetsArguments, client): Promise<Dap.StepInTargetsResponse['body']> {
      const { thread, frame } = client.resolve(frameId);
      // Only the top frame has calls ahead of it that a step can enter.
      if (frame) return { targets: [] };
      const { targets } = await client.handle.call('step_targets', { thread });
      return { targets: targets.map(({ address, name }) => ({ id: client.refer({ address }), label: name })) };
    },

    async gotoTargets({ source, line }: Dap.GotoTargetsArguments, client): Promise<Dap.GotoTargetsResponse['body']> {
      const found = await client.handle.call('line_address', { file: source.path ?? '', line: line + client.lineShift });
      const { address, line: foundLine } = found;
      if (!address || !foundLine) return { targets: [] };
      const id = client.refer({ address });
      return { targets: [{ id, label: `Line ${foundLine}`, line: foundLine - client.lineShift, instructionPointerReference: address }] };
    },

    goto: ({ threadId, targetId }: Dap.GotoArguments, client) =>
      client.handle.call('jump', { thread: threadId, address: addressFor(client, targetId) }),
  },
};
