import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { frameLabel } from '../../reports/labels';
import type { TriageReport } from '../../reports/schema';
import { baseName, stripEscapes } from '../../common/text';
import type { StackFrame, Thread } from '../../protocol';
import { triage } from '../../sessions/actions/triage';
import { localSource } from '../../symbols/source';
import type { Client, Feature } from '../client';
import { warnIfDifferent } from './sources';

/** For an editor that asks for the whole stack. A runaway recursion has far more, and nobody reads them. */
const MOST_FRAMES = 1000;

function noteOn({ inline, trust }: StackFrame): string {
  if (inline) return ' [inline]';
  return trust === 'scan' ? ' [found by scanning]' : '';
}

function toDapFrame(
  client: Client,
  found: StackFrame,
  thread: number,
  frame: number,
  paths: Map<string, string | undefined>,
): Dap.StackFrame {
  const { file, line, external, address } = found;
  const id = client.refer({ thread, frame });
  if (file && !paths.has(file)) paths.set(file, localSource(file, client.handle.session.sources));
  const path = file && paths.get(file);
  const { stop } = client.handle.session;
  // A step out of `main` leaves none of the user's frames, and the editor would fold the whole stack away.
  const isEndOfStep = frame === 0 && stop?.reason === 'step' && stop.thread === thread;
  const dim = external && !isEndOfStep && client.configuration.justMyCode !== false;
  return {
    id,
    name: stripEscapes(`${found.function ?? frameLabel(found)}${noteOn(found)}`),
    source: file
      ? {
          name: baseName(file),
          path: path ?? file,
          sourceReference: path ? undefined : id,
          presentationHint: dim && !path ? 'deemphasize' : undefined,
        }
      : undefined,
    line: line ? line - client.lineShift : 0,
    column: line && client.abilities.columnsStartAt1 !== false ? 1 : 0,
    instructionPointerReference: address,
    moduleId: found.module,
    presentationHint: dim ? 'subtle' : undefined,
  };
}

function toDapThread({ id, name, process }: Thread): Dap.Thread {
  const label = name ? `${name} (${id})` : `Thread ${id}`;
  return { id, name: stripEscapes(process ? `${label} in process ${process}` : label) };
}

function exceptionIdOf({ exception, bugcheck, category }: TriageReport): string {
  const name = exception?.type ?? bugcheck?.name;
  if (name) return name;
  // These two stops are shown as exceptions without being one.
  if (!exception?.code) return category === 'assertion' ? 'assert' : 'abort';
  return `${exception.name ?? ''} (${exception.code})`.trim();
}

export const stack: Feature = {
  capabilities: { supportsDelayedStackTraceLoading: true, supportsExceptionInfoRequest: true },
  requests: {
    async threads(_: object, client, task): Promise<Dap.ThreadsResponse['body']> {
      const session = client.attached?.session;
      // Pausing needs a thread to name, so the last known ones stand while the target runs.
      if (session?.state === 'stopped') {
        const listed = await client.handle.call('threads', {}, task).catch(() => undefined);
        if (listed) client.threads = listed.threads.map(toDapThread);
      }
      if (client.threads.length > 0) return { threads: client.threads };
      return { threads: [{ id: session?.opened?.stop?.thread ?? 1, name: 'Main thread' }] };
    },

    async stackTrace(
      { threadId, startFrame: start = 0, levels }: Dap.StackTraceArguments,
      client,
      task,
    ): Promise<Dap.StackTraceResponse['body']> {
      const { frames, total, thread } = await client.handle.call(
        'backtrace',
        { thread: threadId, start, limit: levels || MOST_FRAMES, lazy: true },
        task,
      );
      const paths = new Map<string, string | undefined>();
      const stackFrames = frames.map((frame, index) => toDapFrame(client, frame, thread, start + index, paths));
      // Only the file that the editor will open is checked: that of the first frame whose source is on this computer.
      const first = stackFrames.findIndex(({ source }) => source && !source.sourceReference);
      const path = stackFrames[first]?.source?.path;
      const differs = path !== undefined && (await warnIfDifferent(client, path, { thread, frame: start + first }));
      if (differs && client.configuration.requireExactSource)
        for (const frame of stackFrames) if (frame.source?.path === path) frame.source = undefined;
      return { stackFrames, totalFrames: total };
    },

    scopes({ frameId }: Dap.ScopesArguments, client): Dap.ScopesResponse['body'] {
      const where = client.resolve(frameId);
      const scope = (name: string, kind: 'arguments' | 'locals' | 'registers'): Dap.Scope => ({
        name,
        presentationHint: kind,
        variablesReference: client.refer({ ...where, scope: kind }),
        expensive: kind === 'registers',
      });
      return { scopes: [scope('Locals', 'locals'), scope('Arguments', 'arguments'), scope('Registers', 'registers')] };
    },

    async exceptionInfo(_: Dap.ExceptionInfoArguments, client, task): Promise<Dap.ExceptionInfoResponse['body']> {
      const report = await triage(client.handle, { frames: 1 }, task);
      const { exception, bugcheck, summary } = report;
      const { stop, can } = client.handle.session;
      return {
        exceptionId: stripEscapes(exceptionIdOf(report)),
        description: stripEscapes(exception || bugcheck ? summary : (stop?.description ?? summary)),
        // A trace does not say whether an exception was handled.
        breakMode: stop?.exception?.first_chance || (can.reverse && !can.history) ? 'always' : 'unhandled',
        details: { message: exception?.message ?? exception?.detail, typeName: exception?.type },
      };
    },
  },
};
