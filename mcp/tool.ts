import { z } from 'zod';
import type { TaskOptions } from '../common/progress';
import type { Actor } from '../sessions/access/actor';
import type { Handle } from '../sessions/handle';
import type { Registry } from '../sessions/registry';
import type { Cursors } from './cursors';

export const GROUPS = ['session', 'crash', 'inspect', 'live', 'ttd', 'kernel', 'etw'] as const;
export type Group = (typeof GROUPS)[number];

/**
 * What a tool can do, from which its annotations and its access follow.
 * `read` changes nothing; `evaluate` is the same until calls are allowed; `command` depends on the gate;
 * `open` makes or sets up a session on a file; `change` starts, resumes, alters or ends something.
 */
export type ToolEffect = 'read' | 'evaluate' | 'command' | 'open' | 'change';

export interface CallContext {
  registry: Registry;
  actor: Actor;
  cursors: Cursors;
  task: TaskOptions;
  tool: string;
  /** The session that the arguments name, or the current one. */
  handle(kind?: 'etw'): Handle;
  /** Tells the call which session it has opened. */
  opened(handle: Handle): void;
  /** The tools that this client does not get, and why. */
  withheld(): { tools: string[]; why: string }[];
}

export interface Tool {
  name: string;
  /** It is served if any of them is. */
  groups: Group[];
  description: string;
  effect: ToolEffect;
  /** It reaches other programs or computers. */
  openWorld?: boolean;
  /** Its result holds no text from a target. */
  trusted?: boolean;
  input: z.ZodObject;
  output: z.ZodObject;
  run(args: never, context: CallContext): object | Promise<object>;
}

type Declaration<Input extends z.ZodRawShape> = Omit<Tool, 'input' | 'output' | 'run' | 'groups'> & {
  input: Input;
  /** The notable fields; results may have more. */
  output: z.ZodRawShape;
  run(args: z.output<z.ZodObject<Input>>, context: CallContext): object | Promise<object>;
};

/** Returns the function that declares a tool of these groups. */
export const toolsOf =
  (...groups: Group[]) =>
  <Input extends z.ZodRawShape>(declared: Declaration<Input>): Tool => ({
    ...declared,
    groups,
    input: z.strictObject(declared.input),
    output: z.looseObject(declared.output),
  });
