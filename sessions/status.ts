import { wordAdvice, type Wording } from '../common/errors/remedy';
import type { TargetKind } from '../protocol';
import type { Actor } from './access/actor';
import { linkAdvice } from './open/kernel-link';
import type { Registry } from './registry';
import { sessionOf } from './session';
import type { SessionView, State } from './view';

export interface SessionStatus {
  session_id: string;
  kind: TargetKind;
  target: string;
  state: State;
  seconds_in_state: number;
  current: boolean;
  worker_pid?: number;
  pid?: number;
  opened_by: Actor['kind'];
  in_editor?: boolean;
  busy_with?: string;
  /** The moment of history that it is at, while that is not the present. */
  in_past?: string;
  exit_code?: number;
  link?: 'connecting' | 'overdue';
  advice?: string;
}

export function statusOf(view: SessionView, current: boolean, wording: Wording): SessionStatus {
  const session = sessionOf(view);
  const connecting = session.isConnecting ? linkAdvice(session) : undefined;
  return {
    session_id: session.id,
    kind: session.kind,
    target: session.label,
    state: session.state,
    seconds_in_state: Math.round((Date.now() - session.stateSince) / 100) / 10,
    current,
    worker_pid: session.isUsable ? session.worker?.pid : undefined,
    pid: session.can.live ? session.opened?.process?.id : undefined,
    opened_by: session.openedBy.kind,
    in_editor: session.inEditor || undefined,
    busy_with: session.queue.current,
    in_past: session.stop?.past ? session.stop.position : undefined,
    exit_code: session.exitCode,
    link: connecting?.link,
    advice: connecting ? wordAdvice(connecting.advice, wording) : session.failure?.messageIn(wording),
  };
}

export const listSessions = (registry: Registry, actor: Actor, wording: Wording): SessionStatus[] =>
  registry.sessions.map((session) => statusOf(session, session === registry.current(actor), wording));
