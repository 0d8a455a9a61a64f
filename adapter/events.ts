// Session events as DAP events, whoever caused them.
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { hex } from '../common/hex';
import { baseName, stripEscapes } from '../common/text';
import type { Actor } from '../sessions/access/actor';
import type { SessionEvent } from '../sessions/journal';
import type { Breakpoint, Stop, StopReason } from '../protocol';
import { localSource } from '../symbols/source';
import type { Client } from './client';

const REASONS: Partial<Record<StopReason, string>> = {
  'data-breakpoint': 'data breakpoint',
  address: 'step',
  dump: 'pause',
  'module-load': 'module load',
  'trace-start': 'start of trace',
  'trace-end': 'end of trace',
};

export function toDapBreakpoint(client: Client, { id, bound, message, file, line, addresses }: Breakpoint): Dap.Breakpoint {
  const path = file && (localSource(file, client.handle.session.sources) ?? client.knownPaths.get(baseName(file).toLowerCase()) ?? file);
  const reason = bound ? undefined : message?.includes('binds when') ? 'pending' : 'failed';
  return {
    id,
    verified: bound,
    message,
    reason,
    source: path ? { name: baseName(path), path } : undefined,
    line: line && line - client.lineShift,
    instructionReference: addresses[0],
  };
}

export function showStop(client: Client, { reason, thread, exception, description, breakpoints, position }: Stop): void {
  const text = exception && stripEscapes([exception.name ?? exception.code, exception.detail].filter(Boolean).join(': '));
  const isCrash = exception !== undefined && exception.code !== '0x0';
  if (description) client.say(stripEscapes(description));
  client.channel.event('stopped', {
    reason: isCrash ? 'exception' : (REASONS[reason] ?? reason),
    threadId: thread,
    allThreadsStopped: true,
    hitBreakpointIds: breakpoints,
    text: text ?? description,
    description: isCrash ? 'Paused on exception' : position && `${REASONS[reason] ?? reason} at ${position}`,
  } satisfies Dap.StoppedEvent['body']);
}

/** Someone else's breakpoint joins the editor's lists. */
export function showBreakpoint(client: Client, change: 'added' | 'changed' | 'removed', breakpoint: Breakpoint): void {
  const shown = toDapBreakpoint(client, breakpoint);
  const key = shown.source?.path ?? 'others';
  for (const [list, members] of client.breakpoints)
    if (change === 'removed')
      client.breakpoints.set(
        list,
        members.filter(({ id }) => id !== breakpoint.id),
      );
  if (change === 'added') client.breakpoints.set(key, [...(client.breakpoints.get(key) ?? []), breakpoint]);
  client.channel.event('breakpoint', { reason: change === 'added' ? 'new' : change, breakpoint: shown });
}

export function forward(client: Client, event: SessionEvent, actor?: Actor): void {
  const { channel, configured } = client;
  const own = actor === client.actor;
  const log = (what: string, text: string, byDefault = true): void => void (client.logs(what, byDefault) && client.say(stripEscapes(text)));
  switch (event.type) {
    case 'stopped':
      return configured ? showStop(client, event.stop) : undefined;
    case 'running':
      return configured && !own ? channel.event('continued', { threadId: 0, allThreadsContinued: true }) : undefined;
    case 'exited':
      log(
        'processExit',
        `The program has exited with code ${event.exit_code ?? 'unknown'}${event.exit_code && event.exit_code > 255 ? ` (${hex(event.exit_code)})` : ''}.`,
      );
      channel.event('exited', { exitCode: event.exit_code ?? 0 });
      return channel.event('terminated');
    case 'ended':
      if (!own) client.say(`The session has ended: ${event.why}.`, 'important');
      return configured ? channel.event('terminated') : undefined;
    case 'output':
      if (client.terminal && (event.category === 'stdout' || event.category === 'stderr')) return client.terminal.write(event.text);
      if (event.category !== 'log' && !client.logs('programOutput')) return;
      return channel.event('output', {
        category: event.category === 'stderr' ? 'stderr' : event.category === 'log' ? 'console' : 'stdout',
        output: stripEscapes(event.text),
      });
    case 'module':
      log('moduleLoad', `${event.change === 'loaded' ? 'Loaded' : 'Unloaded'} ${event.image_path ?? event.name}`);
      return channel.event('module', {
        reason: event.change === 'loaded' ? 'new' : 'removed',
        module: { id: event.base, name: event.name, path: event.image_path },
      });
    case 'thread':
      if (event.change === 'exited') log('threadExit', `Thread ${event.thread} has exited with code ${event.exit_code}.`, false);
      return channel.event('thread', { reason: event.change, threadId: event.thread });
    case 'process':
      return event.change === 'started' ? channel.event('process', { name: event.name ?? '', systemProcessId: event.pid }) : undefined;
    case 'exception':
      return log('exceptions', `Exception ${event.code} ${event.name ?? ''} at ${event.address}, passed to the program.`);
    case 'ioctl':
      return client.say(`IOCTL ${event.code}: ${event.input_length} bytes in, ${event.output_length} out`);
    case 'breakpoint':
      return event.change === 'changed' || !own || (event.change === 'removed' && client.inRawCommand)
        ? showBreakpoint(client, event.change, event.breakpoint)
        : undefined;
    case 'changed':
      return configured && client.abilities.supportsInvalidatedEvent && client.handle.session.state === 'stopped'
        ? channel.event('invalidated', { areas: ['variables'] })
        : undefined;
    case 'action':
      return own ? undefined : client.say(stripEscapes(`The ${actor?.kind ?? 'agent'} ${event.text}.`));
    case 'retired':
      client.say(`The target may have changed, so the session's id is now ${event.session_id}.`);
      return channel.event('invalidated', { areas: ['all'] });
    case 'restarted':
  }
}
