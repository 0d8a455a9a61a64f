// Which tools a client gets, and how they are described to it.
import type { Tool as Listed } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { badArgument } from '../common/errors/session';
import type { Actor } from '../sessions/access/actor';
import { GROUPS, type Group, type Tool } from './tool';
import { crashTools } from './tools/crash';
import { etwTools } from './tools/etw';
import { inspectTools } from './tools/inspect';
import { kernelTools } from './tools/kernel';
import { liveTools } from './tools/live';
import { sessionTools } from './tools/session';
import { traceTools } from './tools/trace';

export const TOOLS: Tool[] = [...sessionTools, ...crashTools, ...inspectTools, ...liveTools, ...traceTools, ...kernelTools, ...etwTools];

export function parseGroups(list: string[] | string | undefined): Group[] {
  const names = (typeof list === 'string' ? list.split(',') : (list ?? [])).map((name) => name.trim()).filter(Boolean);
  const unknown = names.find((name) => !GROUPS.includes(name as Group));
  if (unknown) throw badArgument(`There is no tool group ${unknown}.`, `The groups are: ${GROUPS.join(', ')}.`);
  return GROUPS.filter((group) => names.length === 0 || group === 'session' || names.includes(group));
}

const OUTSIDE_GROUPS = 'Their group is not among those that the operator chose with --tools.';
const BY_ACCESS = 'At access level inspect, the operator opens the target and the agent only reads.';

export const isInGroups = (tool: Tool, groups: Group[]): boolean => tool.groups.some((group) => groups.includes(group));

/** Why a client does not get a tool, if it does not. */
export function whyWithheld(tool: Tool, groups: Group[], { access }: Actor): string | undefined {
  if (!isInGroups(tool, groups)) return OUTSIDE_GROUPS;
  const { effect } = tool;
  return access === 'inspect' && (effect === 'open' || effect === 'change') ? BY_ACCESS : undefined;
}

export function withheldTools(groups: Group[], actor: Actor): { tools: string[]; why: string }[] {
  return [BY_ACCESS, OUTSIDE_GROUPS]
    .map((why) => ({ tools: TOOLS.filter((tool) => whyWithheld(tool, groups, actor) === why).map(({ name }) => name), why }))
    .filter(({ tools }) => tools.length > 0);
}

/** A client runs a read-only tool without asking, whatever its arguments. */
function annotationsOf({ effect, openWorld, name }: Tool, { access, allowCalls }: Actor): Listed['annotations'] {
  const gated = effect === 'command' && (access === 'inspect' || (name === 'dx' && access === 'debug'));
  const readOnly = effect === 'read' || gated || (effect === 'evaluate' && (!allowCalls || access === 'inspect'));
  return {
    readOnlyHint: readOnly,
    destructiveHint: !readOnly && effect !== 'open' && name !== 'interrupt',
    openWorldHint: Boolean(openWorld) || (effect === 'command' && access === 'full'),
  };
}

/** Bounds are checked at the call, and left out of the listing: every byte of a schema is in every prompt. */
const UNLISTED_KEYWORDS = ['$schema', 'minimum', 'maximum', 'minLength', 'maxLength', 'maxItems', 'propertyNames'];

function jsonSchema(schema: z.ZodObject, io: 'input' | 'output'): Listed['inputSchema'] {
  const slim = (key: string, value: unknown): unknown => {
    const statesTheDefault = key === 'additionalProperties' && value !== false && Object.keys(value ?? {}).length === 0;
    return statesTheDefault || UNLISTED_KEYWORDS.includes(key) ? undefined : value;
  };
  return JSON.parse(JSON.stringify(z.toJSONSchema(schema, { io }), slim)) as Listed['inputSchema'];
}

const schemas = new Map<Tool, Pick<Listed, 'inputSchema' | 'outputSchema'>>();

export function listed(tool: Tool, actor: Actor): Listed {
  if (!schemas.has(tool))
    schemas.set(tool, { inputSchema: jsonSchema(tool.input, 'input'), outputSchema: jsonSchema(tool.output, 'output') });
  const calls = tool.effect === 'evaluate' && actor.allowCalls ? ' A leading accessor call runs in the target.' : '';
  return { name: tool.name, description: tool.description + calls, ...schemas.get(tool)!, annotations: annotationsOf(tool, actor) };
}
