// Results that several tools give in the same shape.
import { shorten } from '../common/text';
import type { Handle } from '../sessions/handle';
import type { OpenRequest } from '../sessions/open/request';
import type { Resume, Where } from '../protocol';
import { execute } from '../sessions/actions/raw';
import { repeatStep } from '../sessions/actions/repeat-step';
import { resume, runResult, waitForStop, type RunResult } from '../sessions/actions/run-control';
import { sourceAt } from '../sessions/actions/sources';
import { doubtAbout, excerpt } from '../symbols/source';
import { textPage } from './paging';
import type { CallContext } from './tool';
import { AGENT_WORDING } from './wording';

/** A workspace may hold any number of broken natvis files, and each is a warning. */
const MOST_WARNINGS = 10;

/** Adds the source line, so that one call is enough to decide the next. */
export async function withSource(handle: Handle, result: RunResult): Promise<RunResult & { source?: string; source_warning?: string }> {
  const frame = result.own_frame ?? result.frame;
  if (!frame?.file || frame.line === undefined) return result;
  const found = await sourceAt(handle, frame.file, { thread: result.thread, frame: result.own_frame?.index });
  if (!found) return result;
  if (found.matches === false) return { ...result, source_warning: doubtAbout(found, frame.line, AGENT_WORDING)?.message };
  const { lines, warning } = excerpt(found, frame.line, 0, AGENT_WORDING);
  return { ...result, source: shorten(lines[0]?.text.trim() ?? '', 200), source_warning: warning };
}

/** A target that has just been opened, or started again. */
export async function describeOpened(handle: Handle): Promise<object> {
  const { session } = handle;
  const warnings = session.warnings.slice(0, MOST_WARNINGS);
  const { stop: _stop, ...summary } = session.opened ?? {};
  const { output, ...state } = await withSource(handle, runResult(handle));
  return {
    session_id: session.id,
    kind: session.kind,
    target: session.label,
    ...summary,
    ...state,
    output: output || undefined,
    warnings: warnings.length ? warnings : undefined,
  };
}

export async function open(context: CallContext, request: OpenRequest): Promise<object> {
  const handle = await context.registry.open(context.actor, request, context.task);
  context.opened(handle);
  return describeOpened(handle);
}

export async function run(context: CallContext, how: Resume, timeout: number | undefined, count?: number): Promise<object> {
  const handle = context.handle();
  if (count !== undefined) return withSource(handle, await repeatStep(handle, how, count, { ...context.task, timeout }));
  await resume(handle, how);
  return withSource(handle, await waitForStop(handle, { ...context.task, timeout }));
}

export async function runCommand(context: CallContext, command: string, where: Where, timeout?: number): Promise<object> {
  const handle = context.handle();
  const { session } = handle;
  const { output, cut, running, retired } = await execute(handle, command, where, { ...context.task, timeout });
  const { output: written = '', ...stop } =
    running || session.state === 'exited' ? await withSource(handle, await waitForStop(handle, { ...context.task, timeout })) : {};
  const beside = {
    ...stop,
    cut,
    truncated: cut ? true : undefined,
    ...(retired && { session_id: session.id, retired: 'The earlier handle is retired; use this session_id.' }),
  };
  return { ...textPage(context, output + written, 0, session, beside), ...beside };
}
