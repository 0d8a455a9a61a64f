// Session events as DAP events, whoever caused them.
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { wordAdvice } from '../common/errors/remedy';
import { hex } from '../common/hex';
import { stripEscapes } from '../common/text';
import type { OutputCategory, Stop, StopReason } from '../protocol';
import type { Actor } from '../sessions/access/actor';
import type { SessionEvent } from '../sessions/journal';
import { describePlace, describeThrowStops } from './breakpoint-text';
import type { Client } from './client';

type EventOf<Type extends SessionEvent['type']> = Extract<SessionEvent, { type: Type }>;

const REASONS: Partial<Record<StopReason, string>> = {
  'data-breakpoint': 'data breakpoint',
  address: 'step',
  dump: 'pause',
  'module-load': 'module load',
  'trace-start': 'start of trace',
  'trace-end': 'end of trace',
};

const CATEGORIES: Record<OutputCategory, string> = {
  stdout: 'stdout',
  stderr: 'stderr',
  debug: 'stdout',
  notice: 'stdout',
  log: 'console',
};

/** A larger exit code is usually an NTSTATUS, which is known by its hex. */
const LARGEST_PLAIN_EXIT_CODE = 255;

/** In milliseconds: about one frame of the screen. */
const JUMP_DELAY = 20;

/** What the Call Stack view says beside the thread, where that is more than the reason. */
function labelOf({ handle }: Client, { past, position }: Stop, reason: string, isCrash: boolean): string | undefined {
  if (past) return `In the past: ${reason} at ${position}`;
  if (isCrash) return 'Paused on exception';
  if (handle.session.kind === 'dump') return 'Dump';
  return position && !handle.session.can.history ? `${reason} at ${position}` : undefined;
}

export function showStop(client: Client, stop: Stop): void {
  const { reason, thread, exception, description, breakpoints, past = false } = stop;
  if (past !== client.inPast) client.say(past ? 'In the past. The program waits at the present.' : 'At the present again.');
  client.inPast = past;
  const text =
    exception &&
    stripEscapes([exception.type === 'panic' ? 'Panic' : (exception.name ?? exception.code), exception.detail].filter(Boolean).join(': '));
  // A dump that was written with no crash may hold an empty exception record.
  const isCrash = exception !== undefined && exception.code !== '0x0';
  const dapReason = REASONS[reason] ?? reason;
  if (description) client.say(description);
  client.channel.event('stopped', {
    reason: isCrash ? 'exception' : dapReason,
    threadId: thread,
    allThreadsStopped: true,
    hitBreakpointIds: breakpoints,
    text: text ?? description,
    description: labelOf(client, stop, dapReason, isCrash),
  } satisfies Dap.StoppedEvent['body']);
}

function showExit(client: Client, { exit_code: code }: EventOf<'exited'>): void {
  const inHex = code !== undefined && code > LARGEST_PLAIN_EXIT_CODE ? ` (${hex(code)})` : '';
  if (client.logs('processExit')) client.say(`The program has exited with code ${code ?? 'unknown'}${inHex}.`);
  client.channel.event('exited', { exitCode: code ?? 0 });
  client.channel.event('terminated');
}

function showOutput(client: Client, { category, text, next = [] }: EventOf<'output'>): void {
  if (category === 'notice') client.say(wordAdvice([text, next].flat(), client.wording));
  else if (client.terminal && (category === 'stdout' || category === 'stderr')) client.terminal.write(text);
  else if (category === 'log' || client.logs('programOutput'))
    client.channel.event('output', { category: CATEGORIES[category], output: stripEscapes(text) });
}

function showModule(client: Client, { change, name, base, image_path: path }: EventOf<'module'>): void {
  const isLoaded = change === 'loaded';
  if (client.logs('moduleLoad')) client.say(`${isLoaded ? 'Loaded' : 'Unloaded'} ${path ?? name}`);
  client.channel.event('module', { reason: isLoaded ? 'new' : 'removed', module: { id: base, name, path } });
}

function showBreakpoint(client: Client, { change, breakpoint }: EventOf<'breakpoint'>): void {
  const whose = breakpoint.owner === client.owner ? 'Your' : `The ${breakpoint.by}'s`;
  if (breakpoint.lost) client.say(`${whose} breakpoint (${describePlace(breakpoint)}) is not set again. ${breakpoint.lost}`);
  if (change === 'removed') client.breakpoints.remove(breakpoint);
  // Until the editor has sent its own lists, it is not known which lines are free for others'.
  else if (client.listsSent || breakpoint.owner === client.owner) client.breakpoints.show(breakpoint);
}

/** Another's restart knows nothing of this editor's configuration. The call takes its turn once the new run has started. */
function restoreSettings({ handle, configuration: { justMyCode, breakOnLoad: modules } }: Client): void {
  // If the restart fails, the session ends and says why.
  if (handle.session.can.stop) handle.call('set_stops', { justMyCode, modules }).catch(() => undefined);
}

/** A move in time, for which the target does not run. */
function isJump({ handle, inPast }: Client, { past }: Stop): boolean {
  const { reverse, history } = handle.session.can;
  return history ? past === true || inPast : reverse;
}

/** VS Code's Call Stack view describes the old stop until it has seen the target run. If both events come at once, it describes neither. */
function showJump(client: Client, stop: Stop): void {
  const { epoch } = client.handle.session;
  client.showRunning();
  setTimeout(() => client.attached?.session.epoch === epoch && showStop(client, stop), JUMP_DELAY);
}

export function forward(client: Client, event: SessionEvent, actor?: Actor): void {
  const { channel, configured } = client;
  const isOwn = actor === client.actor;
  const who = `The ${actor?.kind ?? 'agent'}`;
  switch (event.type) {
    case 'stopped':
      if (configured) (isJump(client, event.stop) ? showJump : showStop)(client, event.stop);
      break;
    case 'running':
      if (configured && !isOwn) client.showRunning();
      break;
    case 'exited':
      showExit(client, event);
      break;
    case 'ended':
      if (!isOwn) client.say(`The session has ended: ${event.why}.`, 'important');
      // Before that, the failure of `launch` or `attach` tells the editor.
      if (client.listsSent) channel.event('terminated');
      break;
    case 'output':
      showOutput(client, event);
      break;
    case 'module':
      showModule(client, event);
      break;
    case 'thread':
      if (event.change === 'exited' && client.logs('threadExit', false))
        client.say(`Thread ${event.thread} has exited with code ${event.exit_code}.`);
      channel.event('thread', { reason: event.change, threadId: event.thread });
      break;
    case 'process':
      if (event.change === 'started') channel.event('process', { name: event.name ?? '', systemProcessId: event.pid });
      break;
    case 'exception':
      if (client.logs('exceptions')) client.say(`Exception ${event.code} ${event.name ?? ''} at ${event.address}, passed to the program.`);
      break;
    case 'ioctl':
      client.say(`IOCTL ${event.code}: ${event.input_length} bytes in, ${event.output_length} out`);
      break;
    case 'breakpoint':
      showBreakpoint(client, event);
      break;
    case 'exception-stops':
      if (actor && actor.kind !== 'person')
        client.say(`${who} now stops at the throw of ${describeThrowStops(event.filters) || 'no exception'}.`);
      break;
    case 'changed':
      // New symbols may move the blame.
      client.blame = undefined;
      if (configured) client.refreshVariables();
      break;
    case 'action':
      if (!isOwn) client.say(`${who} ${event.text}.`);
      break;
    case 'retired':
      client.say(`The target may have changed, so the session's id is now ${event.session_id}.`);
      channel.event('invalidated', { areas: ['all'] });
      break;
    case 'restarted':
      // A new build may have new source.
      client.checkedSources.clear();
      client.inPast = false;
      client.showRunning();
      if (!isOwn && !client.joined) restoreSettings(client);
      break;
  }
}
