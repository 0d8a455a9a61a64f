import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { staleHandle } from '../../common/errors/session';
import type { Resume } from '../../protocol';
import { interrupt, resume } from '../../sessions/actions/run-control';
import type { Client, Feature, RequestHandler } from '../client';

const step =
  (how: Resume['how'], reverse?: boolean): RequestHandler =>
  async ({ threadId, granularity, targetId }: Dap.StepInArguments, client) => {
    const address = targetId === undefined ? undefined : addressFor(client, targetId);
    await resume(client.handle, {
      how,
      reverse,
      address,
      thread: how === 'go' ? undefined : threadId,
      instruction: granularity === 'instruction',
    });
    return how === 'go' ? { allThreadsContinued: true } : undefined;
  };

function addressFor(client: Client, id: number): string {
  const { address } = client.resolve(id);
  if (!address) throw staleHandle('target');
  return address;
}

export const execution: Feature = {
  capabilities: { supportsSteppingGranularity: true, supportsStepInTargetsRequest: true, supportsGotoTargetsRequest: true },
  requests: {
    continue: step('go'),
    next: step('over'),
    stepIn: step('into'),
    stepOut: step('out'),
    // Advertised only for a trace. DAP has no request for the last two.
    reverseContinue: step('go', true),
    stepBack: step('over', true),
    'firstchance/stepBackInto': step('into', true),
    'firstchance/stepBackOut': step('out', true),

    pause: async (_: object, client) => void (await interrupt(client.handle)),

    async stepInTargets({ frameId }: Dap.StepInTargetsArguments, client): Promise<Dap.StepInTargetsResponse['body']> {
      const { thread, frame } = client.resolve(frameId);
      const { targets } = frame ? { targets: [] } : await client.handle.call('step_targets', { thread });
      return { targets: targets.map(({ address, name }) => ({ id: client.refer({ address }), label: name })) };
    },

    async gotoTargets({ source, line }: Dap.GotoTargetsArguments, client): Promise<Dap.GotoTargetsResponse['body']> {
      const found = await client.handle.call('line_address', { file: source.path ?? '', line: line + client.lineShift });
      return {
        targets: found.address
          ? [
              {
                id: client.refer({ address: found.address }),
                label: `Line ${found.line}`,
                line: found.line! - client.lineShift,
                instructionPointerReference: found.address,
              },
            ]
          : [],
      };
    },

    goto: ({ threadId, targetId }: Dap.GotoArguments, client) =>
      client.handle.call('jump', { thread: threadId, address: addressFor(client, targetId) }),
  },
};
