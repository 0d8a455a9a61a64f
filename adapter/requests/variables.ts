import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { stripEscapes } from '../../common/text';
import type { Register, Value, Where } from '../../protocol';
import type { Client, Feature } from '../client';

/** Longer containers are shown in ranges, and read only when a range is opened. VS Code's ranges have this many. */
const PAGED_FROM = 100;

export function toDapVariable(
  client: Client,
  where: Where,
  { name, type, display = '', warning, ref, total = 0, address, expression }: Value,
): Dap.Variable {
  const paged = total > PAGED_FROM ? { indexedVariables: total, namedVariables: 1 } : {};
  return {
    name: stripEscapes(name),
    value: stripEscapes(warning && !display.startsWith('<') ? `${display} (${warning})` : display),
    type,
    evaluateName: expression,
    memoryReference: address,
    variablesReference: ref ? client.refer({ thread: where.thread, frame: where.frame, ref }) : 0,
    ...paged,
  };
}

function registerVariable({ name, value, flags, float32, kind }: Register): Dap.Variable {
  const extra = flags?.join(' ') ?? float32?.join(', ');
  return {
    name,
    value: `${value}${extra ? ` [${extra}]` : ''}`,
    variablesReference: 0,
    evaluateName: `@${name}`,
    memoryReference: kind ? undefined : String(value),
  };
}

const unavailableRegister = (name: string): Dap.Variable => ({ name, value: '<not saved in this frame>', variablesReference: 0 });

export const wantsHex = (client: Client, format?: Dap.ValueFormat): boolean => format?.hex ?? client.hex;

export const variables: Feature = {
  capabilities: { supportsSetVariable: true, supportsSetExpression: true, supportsValueFormattingOptions: true },
  requests: {
    async variables(
      { variablesReference, filter, start, count: limit, format }: Dap.VariablesArguments,
      client,
      task,
    ): Promise<Dap.VariablesResponse['body']> {
      const { scope, ref, thread, frame } = client.resolve(variablesReference);
      const { handle } = client;
      const where = { thread, frame };
      const hex = wantsHex(client, format);
      if (scope === 'registers') {
        const { registers, unavailable = [] } = await handle.call('registers', where, task);
        return { variables: [...registers.map(registerVariable), ...unavailable.map(unavailableRegister)] };
      }
      const found = await (scope
        ? handle.call('locals', { ...where, only: scope, editor: true, hex }, task)
        : handle.call('children', { thread, ref: ref ?? 0, filter, start, limit, hex }, task));
      return { variables: found.variables.map((value) => toDapVariable(client, where, value)) };
    },

    async setVariable({ variablesReference, name, value, format }: Dap.SetVariableArguments, client, task) {
      const { scope, ref, thread, frame } = client.resolve(variablesReference);
      const isRegister = scope === 'registers';
      const args = { thread, frame, ref, name: isRegister ? `@${name}` : name, value, hex: isRegister || wantsHex(client, format) };
      const assigned = await client.handle.call('assign', args, task);
      return toDapVariable(client, { thread, frame }, assigned.value);
    },

    async setExpression({ frameId, expression, value, format }: Dap.SetExpressionArguments, client, task) {
      const { thread, frame } = client.resolve(frameId);
      const assigned = await client.handle.call('assign', { thread, frame, name: expression, value, hex: wantsHex(client, format) }, task);
      return toDapVariable(client, { thread, frame }, assigned.value);
    },

    'firstchance/toggleHex'(_: object, client) {
      client.hex = !client.hex;
      client.channel.event('invalidated', { areas: ['variables'] });
      return { hex: client.hex };
    },
  },
};
