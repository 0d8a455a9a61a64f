import { wordAdvice, type Wording } from '../../common/errors/remedy';
import type { Args } from '../../protocol';
import type { TriageReport } from '../../reports/schema';
import type { Handle } from '../handle';
import { sessionOf } from '../session';
import type { CallOptions } from '../worker/job';
import { withBlamedFrame } from './blamed-frame';

export interface ReportOptions extends CallOptions {
  wording?: Wording;
  /** Adds the blamed line and its frame's variables. A bucket or a banner has no use for them. */
  detailed?: boolean;
}

/** The one way to a report: the command line, the tools, cases, the editor's page and its exception widget all come here. */
export async function triage(
  handle: Handle,
  args: Args<'triage'>,
  { wording, detailed, ...options }: ReportOptions = {},
): Promise<TriageReport> {
  const report = await handle.call('triage', args, options);
  // The worker may have been given an unpacked or mended copy, so the file's name and what was wrong with it are known only here.
  const { label, warnings } = sessionOf(handle.session).opening;
  const workersOwn = report.warnings.filter(({ code }) => !warnings.some((known) => known.code === code));
  const steps = report.next_steps.map((step) => wordAdvice(step, wording));
  const worded = { ...report, file: label, warnings: [...warnings, ...workersOwn], next_steps: steps };
  return detailed ? withBlamedFrame(handle, worded, options, wording) : worded;
}
