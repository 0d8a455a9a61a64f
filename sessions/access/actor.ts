import type { Owner } from '../../protocol';

export const ACCESS_LEVELS = ['inspect', 'debug', 'full'] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

/** Who makes a call. */
export interface Actor {
  kind: 'person' | 'agent' | 'operator';
  /** Tells clients of one kind apart: each has its own current session and console. */
  id: string;
  access: Access;
  /** One of several clients of a service: with no id, it means the newest session that it opened itself. */
  separate?: boolean;
  /** An agent's expressions may start with an accessor call. */
  allowCalls?: boolean;
}

export const OPERATOR: Actor = { kind: 'operator', id: 'operator', access: 'full' };

export const ownerOf = ({ kind, id }: Actor): Owner => `${kind} ${id}`;
