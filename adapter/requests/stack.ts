import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { frameLabel } from '../../reports/labels';
import type { TriageReport } from '../../reports/schema';
import { baseName, stripEscapes } from '../../common/text';
import type { TaskOptions } from '../../common/progress';
import type { Result, StackFrame, Thread } from '../../protocol';
import { triage } from '../../sessions/actions/triage';
import { localSource } from '../../symbols/source';
import { blamedFrame } from '../blame';
import type { Client, Feature, FramePlace } from '../client';
import { checkSource } from './sources';

/** For an editor that asks for the whole stack. A runaway recursion has far more, and nobody reads them. */
const MOST_FRAMES = 1000;
/** Judged: deeper than a library or a crash handler goes above the user's code. */
const DEEPEST_OPENED = 200;

function noteOn({ inline, trust }: StackFrame): string {
  if (inline) return ' [inline]';
  return trust === 'scan' ? ' [found by scanning]' : '';
}

/** An editor opens the first frame that is not dimmed. In a dump that is the blamed one. */
function isDimmed({ configuration, handle }: Client, { external }: StackFrame, at: FramePlace, blamed?: FramePlace): boolean {
  if (configuration.justMyCode === false) return false;
  if (blamed?.thread === at.thread && at.frame <= blamed.frame) return at.frame < blamed.frame;
  const { stop } = handle.session;
  // A step out of `main` leaves none of the user's frames, and the editor would fold the whole stack away.
  const isEndOfStep = at.frame === 0 && stop?.reason === 'step' && stop.thread === at.thread;
  return external === true && !isEndOfStep;
}

function toDapFrame(client: Client, found: StackFrame, at: FramePlace, path: string | undefined, blamed?: FramePlace): Dap.StackFrame {
  const { file, line, address } = found;
  const id = client.refer(at);
  const dim = isDimmed(client, found, at, blamed);
  // VS Code shows the exception at the first frame whose source has no such hint.
  const isAtCrash = blamed !== undefined || client.handle.session.stop?.exception !== undefined;
  const isRefused = client.configuration.requireExactSource && client.checkedSources.get(file ?? '')?.differs;
  return {
    id,
    name: stripEscapes(`${found.function ?? frameLabel(found)}${noteOn(found)}`),
    source:
      file && !isRefused
        ? {
            name: baseName(file),
            path: path ?? file,
            sourceReference: path ? undefined : id,
            presentationHint: dim && (!path || isAtCrash) ? 'deemphasize' : undefined,
          }
        : undefined,
    line: line ? line - client.lineShift : 0,
    column: line && client.abilities.columnsStartAt1 !== false ? 1 : 0,
    instructionPointerReference: address,
    moduleId: found.module,
    presentationHint: dim ? 'subtle' : undefined,
  };
}

/** VS Code asks for one frame and then 19, and opens none below those. If all are dimmed, it is given more, and takes them. */
async function framesFor(
  client: Client,
  args: Dap.StackTraceArguments,
  task: TaskOptions,
  blamed?: FramePlace,
): Promise<Result<'backtrace'>> {
  const { threadId: thread, startFrame: start = 0, levels } = args;
  const fetch = (limit: number): Promise<Result<'backtrace'>> =>
    client.handle.call('backtrace', { thread, start, limit, lazy: true }, task);
  const firstShown = ({ frames }: Result<'backtrace'>): number =>
    frames.findIndex((found, index) => !isDimmed(client, found, { thread, frame: start + index }, blamed));
  const asked = await fetch(levels || MOST_FRAMES);
  const goesOn = asked.total === undefined;
  if (client.abilities.clientID !== 'vscode' || start !== 1 || !goesOn || firstShown(asked) >= 0) return asked;
  const deeper = await fetch(DEEPEST_OPENED);
  const shown = firstShown(deeper);
  return shown < 0 ? asked : { ...deeper, frames: deeper.frames.slice(0, shown + asked.frames.length) };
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

    async stackTrace(args: Dap.StackTraceArguments, client, task): Promise<Dap.StackTraceResponse['body']> {
      const { handle, checkedSources } = client;
      const { startFrame: start = 0 } = args;
      const blamed = await blamedFrame(client, task);
      const { frames, total, thread } = await framesFor(client, args, task, blamed);
      const files = new Set(frames.flatMap(({ file }) => file ?? []));
      const byName = new Map([...files].map((file) => [file, localSource(file, handle.session.sources)]));
      // Only the file that the editor will open is checked: that of the first frame from the blame on whose source is on this computer.
      const skipped = blamed?.thread === thread ? blamed.frame - start : 0;
      const opened = frames.findIndex(({ file = '' }, index) => index >= skipped && byName.get(file));
      if (opened >= 0) await checkSource(client, frames[opened]!.file!, { thread, frame: start + opened });
      const pathOf = ({ file = '' }: StackFrame): string | undefined => checkedSources.get(file)?.path ?? byName.get(file);
      const stackFrames = frames.map((frame, index) => toDapFrame(client, frame, { thread, frame: start + index }, pathOf(frame), blamed));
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
      const { exception, bugcheck, crashed, summary } = report;
      const { stop, can } = client.handle.session;
      return {
        exceptionId: stripEscapes(exceptionIdOf(report)),
        description: stripEscapes(exception || bugcheck || crashed ? summary : (stop?.description ?? summary)),
        // A trace does not say whether an exception was handled.
        breakMode: stop?.exception?.first_chance || (can.reverse && !can.history) ? 'always' : 'unhandled',
        details: { message: exception?.message ?? exception?.detail, typeName: exception?.type },
      };
    },
  },
};
