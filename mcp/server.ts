import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, Server } from '@modelcontextprotocol/server';
import { COMMANDS } from '../analysis/commands/catalogue';
import type { Progress } from '../common/progress';
import { VERSION } from '../common/version';
import type { Actor } from '../sessions/access/actor';
import type { Registry } from '../sessions/registry';
import { callTool } from './call';
import { listed, TOOLS, whyWithheld } from './catalog';
import type { Cursors } from './cursors';
import { INSTRUCTIONS } from './guidance/guide';
import { PROMPTS } from './guidance/prompts';
import { readResource, RESOURCES, TEMPLATES } from './guidance/resources';
import { commandClassifier, type Classifier } from './screen';
import type { Group } from './tool';

/** What every client of one front end shares. */
export interface Service {
  registry: Registry;
  groups: Group[];
  cursors: Cursors;
  /** Commands, or `sampling`, tried in order. */
  screens: string[];
}

/** Clients give up on a call that is silent for a minute. */
const HEARTBEAT = 2000;

const sampling =
  (server: Server): Classifier =>
  async (prompt, signal) => {
    const { content } = await server.createMessage(
      { messages: [{ role: 'user', content: { type: 'text', text: prompt } }], maxTokens: 200 },
      { signal },
    );
    return [content]
      .flat()
      .map((part) => (part.type === 'text' ? part.text : ''))
      .join('');
  };

/** One client's server. Making it has no side effects: a client may only be probing. */
export function createServer(service: Service, actorOf: () => Actor): Server {
  const { registry, groups } = service;
  const server = new Server(
    { name: 'firstchance', title: 'FirstChance', version: VERSION },
    { capabilities: { tools: {}, resources: {}, prompts: {}, logging: {}, completions: {} }, instructions: INSTRUCTIONS },
  );
  const classifiers = service.screens.map((name) => (name === 'sampling' ? sampling(server) : commandClassifier(name)));

  server.setRequestHandler('tools/list', () => {
    registry.options.workers.keepWarm?.();
    const actor = actorOf();
    return { tools: TOOLS.filter((tool) => !whyWithheld(tool, groups, actor)).map((tool) => listed(tool, actor)) };
  });

  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    registry.options.workers.keepWarm?.();
    const progressToken = mcpReq._meta?.progressToken;
    let progress = 0;
    const onProgress = ({ message, done, total }: Progress): void => {
      const text = total ? `${message} (${done} of ${total})` : message;
      // The count must rise with every notification, across steps that each start from zero.
      if (progressToken !== undefined)
        mcpReq
          .notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress, message: text } })
          .catch(() => undefined);
    };
    const heartbeat =
      progressToken === undefined ? undefined : setInterval(() => onProgress({ message: `${params.name} is still working` }), HEARTBEAT);
    const actor = actorOf();
    return callTool({ ...service, actor, classifiers }, params.name, params.arguments, { signal: mcpReq.signal, onProgress }).finally(() =>
      clearInterval(heartbeat),
    );
  });

  server.setRequestHandler('resources/list', () => ({ resources: RESOURCES }));
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: TEMPLATES }));
  server.setRequestHandler('resources/read', ({ params: { uri } }) => {
    const text = readResource(uri);
    if (text === undefined) throw new ResourceNotFoundError(uri);
    return { contents: [{ uri, mimeType: 'text/markdown', text }] };
  });
  server.setRequestHandler('completion/complete', ({ params: { ref, argument } }) => {
    const values = ref.type === 'ref/resource' ? COMMANDS.map(({ id }) => id).filter((id) => id.startsWith(argument.value)) : [];
    return { completion: { values: values.slice(0, 100), total: values.length } };
  });

  server.setRequestHandler('prompts/list', () => ({
    prompts: PROMPTS.map(({ name, description, argument }) => ({ name, description, arguments: [argument] })),
  }));
  server.setRequestHandler('prompts/get', ({ params }) => {
    const prompt = PROMPTS.find(({ name }) => name === params.name);
    if (!prompt)
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no prompt ${params.name}. The prompts are: ${PROMPTS.map(({ name }) => name).join(', ')}.`,
      );
    const given = params.arguments?.[prompt.argument.name];
    const text = given ? `${prompt.text}\n\nThe ${prompt.argument.name}, as a JSON string: ${JSON.stringify(given)}` : prompt.text;
    return { description: prompt.description, messages: [{ role: 'user', content: { type: 'text', text } }] };
  });
  return server;
}
