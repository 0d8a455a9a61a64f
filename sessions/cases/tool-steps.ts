// Puts the records of tools into words. The command line and the editor's pages record under the tools' names too.
import { baseName } from '../../common/text';
import { bucketTitle, newFirst, statusLabel } from '../../reports/buckets';
import { causeLines } from '../../reports/cause-text';
import { counted, frameLabel } from '../../reports/labels';
import { escaped, withCode } from '../../reports/markdown';
import type { BucketReport, ReportFrame, TriageReport } from '../../reports/schema';
import { waitLabel } from '../../reports/waits';
import { fieldsOf, frameLine, inWords, listOf, type Fields } from './outline';
import { code, fenced, outlined, plainly, type Narrator, type Step } from './step';

// Choices that keep one step to a screen.
const FRAMES_SHOWN = 8;
const BUCKETS_SHOWN = 20;

const bullets = (items: string[]): string[] => (items.length > 0 ? [items.map((item) => `- ${item}`).join('\n')] : []);

function triaged({ path }: Fields, result: Fields): Step {
  const file = inWords(result.file ?? path);
  const did = `triaged ${file ? code(file) : 'the target'}`;
  if (!result.summary) return { did };
  const { summary, cause, waits = [], deadlock = [], blame, bucket, process, warnings = [] } = result as unknown as TriageReport;
  const facts = [
    ...causeLines(cause).map(withCode),
    ...waits.filter(({ thread }) => deadlock.includes(thread)).map((wait) => escaped(waitLabel(wait))),
    ...(blame?.source ? [`The line is ${code(blame.source)}`] : []),
    ...(process?.version ? [`Version ${code(process.version)}`] : []),
    `Bucket ${code(bucket)}`,
    ...warnings.map(({ message }) => `Warning: ${withCode(message)}`),
  ];
  const stack = listOf(result.frames).slice(0, Math.max(FRAMES_SHOWN, (blame?.frame ?? 0) + 1));
  const text = withCode(summary);
  return { did, found: [`> ${text}`, ...bullets(facts), ...fenced(stack.map(frameLine).join('\n'))], verdict: { about: file, text } };
}

function triagedFolder({ path, baseline, cursor }: Fields, result: Fields): Step {
  const about = inWords(path) || "the system's dump folders";
  const did = cursor ? 'read on in the buckets' : `triaged the dumps in ${code(about)}${baseline ? `, against ${code(baseline)}` : ''}`;
  if (!result.buckets) return { did };
  const report = result as unknown as BucketReport;
  const rows = newFirst(report.buckets).map((bucket) => {
    const status = bucket.status ? ` (${statusLabel(bucket)})` : '';
    return `${counted(bucket.count, 'dump')}${status}: ${withCode(bucket.summary)}`;
  });
  const more = rows.length > BUCKETS_SHOWN ? [`... and ${rows.length - BUCKETS_SHOWN} more`] : [];
  // A tool's result may be one page of the buckets.
  const isPage = Number(result.bucket_count) > rows.length;
  const text = `${isPage ? `${counted(report.total, 'dump')} in ${counted(Number(result.bucket_count), 'bucket')}` : bucketTitle(report)}.`;
  return {
    did,
    found: [`> ${text}`, ...bullets([...rows.slice(0, BUCKETS_SHOWN), ...more])],
    verdict: cursor ? undefined : { about, text },
  };
}

/** "in `app.exe!parse` at app.cpp:12 (breakpoint)" */
export function whereStopped(stop: Fields): string {
  const frame = stop.frame as ReportFrame | undefined;
  const line = frame?.file ? ` at ${escaped(baseName(frame.file))}:${Number(frame.line)}` : '';
  const { name, code: number, type, message } = fieldsOf(stop.exception);
  const why = [type ?? name ?? number ?? stop.reason, message, stop.description].filter(Boolean).map(inWords).join(': ');
  return [frame && `in ${code(frameLabel(frame))}${line}`, stop.past && 'at an earlier moment', why && `(${escaped(why)})`]
    .filter(Boolean)
    .join(' ');
}

export const exitOf = ({ exit_code: status }: Fields): string => (status === undefined ? 'exited' : `exited with ${code(status)}`);

function outcomeOf(result: Fields): string[] {
  if (result.state === 'stopped') return [`It stopped ${whereStopped(result)}.`];
  if (result.state === 'exited') return [`It ${exitOf(result)}.`];
  return result.state === 'running' ? ['It was still running.'] : [];
}

const moved =
  (did: string): Narrator =>
  ({ timeout_ms: _limit, ...given }, result) => ({
    did: plainly(did)(given, {})!.did,
    found: [...outcomeOf(result), ...outlined({ returned: result.returned, output: result.output })],
  });

const opened =
  (did: string): Narrator =>
  (given, { target }) => ({ did: `${did} ${code(target ?? given)}` });

const launched = ({ program, args }: Fields): Step => ({
  did: `launched ${code([program, args ?? []].flat().map(inWords).join(' ').trim())}`,
});

export const TOOL_STEPS: Record<string, Narrator> = {
  triage: triaged,
  triage_folder: triagedFolder,
  open_dump: opened('opened'),
  open_trace: opened('opened the trace'),
  attach_process: opened('attached to'),
  attach_remote: opened('attached to'),
  attach_kernel: opened('attached to the kernel'),
  launch: launched,
  end_session: (_, { outcome }) => ({ did: `ended the session${outcome ? ` (${escaped(inWords(outcome))})` : ''}` }),
  execute: ({ command }, { output }) => ({ did: `ran ${code(command)}`, found: fenced(inWords(output)) }),
  evaluate: ({ expression }, { value }) => ({ did: `evaluated ${code(expression)}`, found: fenced(inWords(value)) }),
  set_value: ({ expression, value }) => ({ did: `set ${code(expression)} to ${code(value)}` }),
  set_breakpoint: ({ expression, ...given }, { bound }) => ({
    did: plainly(`set a breakpoint${expression ? ` at ${code(expression)}` : ''}`)(given, {})!.did,
    found: bound === false ? ['It is not bound yet.'] : [],
  }),
  write_dump: ({ path }) => ({ did: `saved a dump as ${code(path)}` }),

  go: moved('let the program run'),
  wait_for_stop: moved('waited for the program'),
  interrupt: moved('paused the program'),
  restart: moved('restarted the program'),
  run_to_address: moved('ran the program to a place'),
  step_over: moved('stepped over'),
  step_into: moved('stepped in'),
  step_out: moved('stepped out'),
  step_back: moved('stepped back'),
  step_over_back: moved('stepped back over'),
  reverse_go: moved('ran backwards'),
  goto_position: moved('went to another moment'),

  backtrace: plainly('read the stack'),
  locals: plainly('read the variables'),
  threads: plainly('listed the threads'),
  modules: plainly('listed the modules'),
  registers: plainly('read the registers'),
  read_memory: plainly('read memory'),
  write_memory: plainly('wrote to memory'),
  disassemble: plainly('disassembled'),
  source: plainly('read source'),
  value_history: plainly("traced a value's changes"),
  clear_breakpoints: plainly('removed breakpoints'),
  set_exception_stops: plainly('chose the exceptions to stop on'),
  set_symbol_path: plainly('loaded symbols'),
  switch_process: plainly('switched to another process'),
  seek_last_write: plainly("went to a value's last write"),
};
