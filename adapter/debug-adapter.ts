import { DebugSession, Event, Response } from '@vscode/debugadapter';
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { asFirstChanceError } from '../common/errors/error';
import type { Wording } from '../common/errors/remedy';
import { badArgument } from '../common/errors/session';
import type { Progress } from '../common/progress';
import { stripEscapes } from '../common/text';
import type { Registry } from '../sessions/registry';
import { Client, type Channel, type Feature, type RequestHandler } from './client';
import { breakpoints } from './requests/breakpoints';
import { debugConsole } from './requests/console';
import { execution } from './requests/execution';
import { leave, lifecycle } from './requests/lifecycle';
import { memory } from './requests/memory';
import { sources } from './requests/sources';
import { stack } from './requests/stack';
import { variables } from './requests/variables';

const FEATURES: Feature[] = [lifecycle, breakpoints, execution, stack, variables, debugConsole, memory, sources];
const HANDLERS = new Map<string, RequestHandler>(FEATURES.flatMap(({ requests }) => Object.entries(requests)));
const CAPABILITIES = FEATURES.reduce<Dap.Capabilities>((all, { capabilities }) => ({ ...all, ...capabilities }), {
  supportsCancelRequest: true,
});
/** Their errors are shown in a dialog, since there may be no Debug Console to read them in. */
const STARTS = ['launch', 'attach', 'restart'];
/** For the editor to open a terminal. A shell with a heavy profile takes some seconds. */
const REVERSE_REQUEST_LIMIT = 20_000;
/** The editor makes these at every stop; they are no part of an investigation's record. */
const ROUTINE = /^(threads|scopes|completions|loadedSources|gotoTargets|stepInTargets|dataBreakpointInfo|firstchance\/ping)$/;

/** Shows a request's progress in the editor, from its first report until this is disposed. The request's number is its id. */
function progressOf({ abilities, channel }: Client, requestId: number): { report(progress: Progress): void } & Disposable {
  const progressId = String(requestId);
  let started = false;
  return {
    report({ message, done = 0, total }) {
      if (!abilities.supportsProgressReporting) return;
      const body = { progressId, message, percentage: total ? (100 * done) / total : undefined };
      if (started) channel.event('progressUpdate', body);
      else channel.event('progressStart', { ...body, title: 'FirstChance', cancellable: true, requestId });
      started = true;
    },
    [Symbol.dispose]() {
      if (started) channel.event('progressEnd', { progressId });
    },
  };
}

/** Only a dispatcher: a request is a function from its arguments to its body. */
export class DebugAdapter extends DebugSession {
  readonly client: Client;
  private readonly running = new Map<number, AbortController>();

  constructor(
    registry: Registry,
    cli: string[],
    wording: Wording,
    untilTaken: Channel['untilTaken'],
    private readonly onEnd: () => void = () => undefined,
  ) {
    super();
    const request = (command: string, args: object): Promise<boolean> =>
      new Promise((resolve) => this.sendRequest(command, args, REVERSE_REQUEST_LIMIT, ({ success }) => resolve(success)));
    const event = (name: string, body?: object): void => this.sendEvent(new Event(name, body));
    this.client = new Client(registry, { event, request, untilTaken }, cli, wording);
  }

  private cancelAll(): void {
    for (const request of this.running.values()) request.abort();
  }

  /** The editor has gone without a word. */
  override shutdown(): void {
    this.cancelAll();
    void leave(this.client, {}).finally(this.onEnd);
  }

  override dispose(): void {
    this.shutdown();
  }

  private async answer({ command, arguments: args = {}, seq }: Dap.Request): Promise<object | void> {
    const { client } = this;
    if (command === 'initialize') {
      client.abilities = args as Dap.InitializeRequestArguments;
      return CAPABILITIES;
    }
    if (command === 'cancel') {
      const { requestId, progressId } = args as Dap.CancelArguments;
      return this.running.get(requestId ?? Number(progressId))?.abort();
    }
    if (command === 'disconnect') this.cancelAll();
    const handler = HANDLERS.get(command);
    if (!handler) throw badArgument(`The request ${command} is not supported.`, 'See the capabilities.');
    const controller = new AbortController();
    using progress = progressOf(client, seq);
    this.running.set(seq, controller);
    try {
      return await handler(args as never, client, { signal: controller.signal, onProgress: progress.report });
    } finally {
      this.running.delete(seq);
    }
  }

  protected override dispatchRequest(request: Dap.Request): void {
    const { client } = this;
    const { command } = request;
    const response: Dap.Response = new Response(request);
    const finish = (outcome: { result: unknown } | { error: string }): void => {
      if (!ROUTINE.test(command))
        client.registry.caseLog?.record(client.actor, {
          session: client.attached?.session.id,
          call: command,
          arguments: request.arguments,
          ...outcome,
        });
      this.sendResponse(response);
      if (command === 'disconnect') this.onEnd();
    };
    this.answer(request).then(
      (body) => {
        response.body = body;
        finish({ result: body });
      },
      (thrown: unknown) => {
        const error = asFirstChanceError(thrown);
        const format = stripEscapes(error.messageIn(client.wording));
        Object.assign(response, {
          success: false,
          message: error.code === 'interrupted' ? 'cancelled' : format,
          body: { error: { id: 1, format, showUser: STARTS.includes(command) } },
        });
        finish({ error: format });
      },
    );
  }
}
