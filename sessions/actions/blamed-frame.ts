// What a reader would ask for next: the text of the blamed line, and that frame's variables.
import { asFirstChanceError } from '../../common/errors/error';
import type { Wording } from '../../common/errors/remedy';
import { shorten } from '../../common/text';
import type { SourceOrigin, Value, Where } from '../../protocol';
import { briefName } from '../../reports/names';
import type { Blame, ReportVariable, TriageReport, Warning } from '../../reports/schema';
import { doubtAbout, excerpt, findSource } from '../../symbols/source';
import type { Handle } from '../handle';
import type { CallOptions } from '../worker/job';
import { originOf } from './sources';

// Choices that leave most of a report's 8 KiB to the stack.
const ROOM_FOR_VARIABLES = 2000;
const LONGEST_LINE = 200;
const LONGEST_VALUE = 160;
const LONGEST_NAME = 80;
/** More than fit, so that those on the blamed line can be picked from a long function's. */
const MOST_VARIABLES_READ = 64;

type Detail = Pick<Blame, 'source' | 'variables' | 'variable_count'> & { warnings?: Warning[] };

async function lineOf({ session }: Handle, origin: SourceOrigin, wording?: Wording): Promise<Detail> {
  // A report does not wait for a download, but takes a file that an earlier one left.
  const found = await findSource(origin, session.sources).catch(() => undefined);
  if (!found) return {};
  const doubt = doubtAbout(found, origin.line!, wording);
  const warnings = doubt ? [doubt] : [];
  if (found.matches === false) return { warnings };
  const { lines, warning } = excerpt(found, origin.line!, 0, wording);
  if (warning) warnings.push({ code: 'source-encoding', message: warning });
  return { source: shorten(lines[0]?.text.trim() ?? '', LONGEST_LINE) || undefined, warnings };
}

function briefly({ name, type, value, display, unavailable }: Value): ReportVariable {
  return {
    name: shorten(name, LONGEST_NAME),
    type: type && shorten(briefName(type), LONGEST_NAME),
    value: typeof value === 'string' ? shorten(value, LONGEST_VALUE) : value,
    display: unavailable ? undefined : display && shorten(display, LONGEST_VALUE),
    unavailable,
  };
}

/** As many as fit, in the frame's order. Those that `mentions` names are kept first, and those with no value last. */
export function variablesThatFit(values: Value[], mentions: string): ReportVariable[] {
  const words = new Set(mentions.match(/\w+/g));
  const rank = ({ name, unavailable }: ReportVariable): number => {
    if (words.has(name)) return 0;
    return unavailable ? 2 : 1;
  };
  const variables = values.map(briefly);
  const kept = new Set<ReportVariable>();
  let room = ROOM_FOR_VARIABLES;
  for (const variable of variables.toSorted((a, b) => rank(a) - rank(b))) {
    room -= Buffer.byteLength(JSON.stringify(variable));
    if (room < 0) break;
    kept.add(variable);
  }
  return variables.filter((variable) => kept.has(variable));
}

async function detailOf(handle: Handle, report: TriageReport, where: Where, options: CallOptions, wording?: Wording): Promise<Detail> {
  const { stop } = handle.session;
  const { file = '', line: blamedLine } = report.blame!;
  const origin = await handle.call('source_origin', where, options);
  // The report's stack may be one that the program recorded, which the engine does not number.
  if (origin.file !== file || origin.line !== blamedLine)
    return lineOf(handle, { ...(await originOf(handle, file, where, options)), line: blamedLine }, wording);
  const [line, { variables: values, total }] = await Promise.all([
    lineOf(handle, origin, wording),
    handle.call('locals', { ...where, depth: 0, limit: MOST_VARIABLES_READ }, options),
  ]);
  const hasMoved = handle.session.stop !== stop;
  if (hasMoved || total === 0) return line;
  const variables = variablesThatFit(values, `${report.cause?.expression ?? ''} ${line.source ?? ''}`);
  return { ...line, variables, variable_count: total > variables.length ? total : undefined };
}

/** These are calls of their own, so that a value which defeats the engine does not cost the verdict. */
export async function withBlamedFrame(
  handle: Handle,
  report: TriageReport,
  options: CallOptions,
  wording?: Wording,
): Promise<TriageReport> {
  const { blame, frames, thread, warnings } = report;
  if (blame?.frame === undefined || blame.line === undefined) return report;
  const where = { thread: thread?.id, frame: frames[blame.frame]?.index ?? blame.frame };
  try {
    const { warnings: more = [], ...detail } = await detailOf(handle, report, where, options, wording);
    return { ...report, blame: { ...blame, ...detail }, warnings: [...warnings, ...more] };
  } catch (thrown) {
    if (options.signal?.aborted) throw thrown;
    const message = `The blamed frame's variables could not be read. ${asFirstChanceError(thrown).messageIn(wording ?? {})}`;
    return { ...report, warnings: [...warnings, { code: 'variables-missing', message }] };
  }
}
