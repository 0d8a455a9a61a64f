import type { InnerException, ReportFrame, TriageReport } from './schema';

/** Control characters and the marks that reorder text would let a dump repaint the terminal or disguise a name. */
export function plain(text: string): string {
  // eslint-disable-next-line no-control-regex
  return text.replace(/[\t\r\n]+/g, ' ').replace(/[\u0000-\u001f\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g, '');
}

/** `app.exe!parse`, else `app.exe+0x429e`, else the address. */
export function frameLabel(frame: Pick<ReportFrame, 'address' | 'module' | 'offset' | 'function'>): string {
  if (!frame.module) return frame.function ?? frame.address;
  return frame.function ? `${frame.module}!${frame.function}` : `${frame.module}+${frame.offset ?? '0x0'}`;
}

export function sourceLabel(place: { file?: string; line?: number }): string | undefined {
  return place.file && place.line !== undefined ? `${place.file}:${place.line}` : place.file;
}

/** What a reader should know about a frame beyond its name. */
export function frameNotes(frame: ReportFrame): string[] {
  const notes: string[] = [];
  if (frame.inline) notes.push('inline');
  if (frame.runtime === 'jit') notes.push('jit');
  if (frame.trust === 'scan' || frame.trust === 'frame-pointer') notes.push(frame.trust);
  if (frame.unloaded) notes.push('unloaded');
  if (frame.recursion) {
    const { frames, times } = frame.recursion;
    notes.push(frames === 1 ? `repeats ${times} times` : `cycle of ${frames} frames, repeats ${times} times`);
  }
  return notes;
}

/** The engine shows each of a kernel's processors as a thread. */
export const threadNoun = ({ kind }: Pick<TriageReport, 'kind'>): string => (kind === 'kernel' ? 'processor' : 'thread');

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function joined(separator: string, ...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(separator);
}

const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

/** In its two largest units: `1 hour 40 minutes`. */
export function durationLabel(seconds: number): string {
  const parts: string[] = [];
  let rest = seconds;
  for (const [unit, size] of Object.entries(UNITS)) {
    if (rest >= size) parts.push(counted(Math.floor(rest / size), unit));
    rest %= size;
  }
  return parts.slice(0, 2).join(' ') || 'under a second';
}

const REGISTERS_PER_ROW = 4;

/** Cells of the form `rax 0x10`. Every row has as many. */
export function registerRows({ registers = {} }: TriageReport): string[][] {
  const cells = Object.entries(registers).map(([name, value]) => `${name.padEnd(3)} ${value}`);
  return Array.from({ length: Math.ceil(cells.length / REGISTERS_PER_ROW) }, (_, row) =>
    Array.from({ length: REGISTERS_PER_ROW }, (_, column) => cells[row * REGISTERS_PER_ROW + column] ?? ''),
  );
}

/** The report's facts as labelled rows, in the order that every rendering shows them. */
export function factRows(report: TriageReport): [label: string, value: string][] {
  const { exception, bugcheck, blame, process, machine } = report;
  const blamed = blame && report.frames[blame.frame ?? -1];
  const uptime = machine?.uptime_seconds ?? process?.uptime_seconds;
  const rows: [string, string | false | undefined][] = [
    ['Category', report.category],
    ['Bug check', bugcheck && joined(' ', bugcheck.code, bugcheck.name)],
    ...(bugcheck?.parameters ?? []).map((value, i): [string, string] => [
      `Parameter ${i + 1}`,
      joined('  ', value, bugcheck?.parameter_meanings?.[i]),
    ]),
    ['Meaning', bugcheck?.detail],
    [
      'Exception',
      exception &&
        exception.code !== bugcheck?.code &&
        joined(' ', exception.code, exception.name, exception.address && `at ${exception.address}`),
    ],
    ['Instruction', exception?.instruction],
    ['Access', exception && joined(' at ', exception.access, exception.accessed_address)],
    // A C++ exception's detail holds its message.
    ['Message', exception?.message && exception.detail?.endsWith(`: ${exception.message}`) ? undefined : exception?.message],
    ['Detail', exception?.detail],
    ['Blame', blame && joined('  ', blamed ? frameLabel(blamed) : blame.module, sourceLabel(blame))],
    ['Module', blame?.version && blame.module !== process?.name ? `${blame.module} ${blame.version}` : undefined],
    ['Reason', blame?.reason],
    ['Process', process && joined(' ', process.name, process.version, process.id !== undefined && `(id ${process.id})`)],
    ['Uptime', uptime === undefined ? undefined : durationLabel(uptime)],
    ['System', joined(', ', report.os && `Windows ${report.os}`, report.arch, `${report.kind} mode`)],
    ['Computer', machine?.model],
    ['Firmware', machine?.firmware],
    ['Written', report.time],
    ['Contents', `${counted(machine?.processors ?? report.thread_count, threadNoun(report))}, ${counted(report.module_count, 'module')}`],
    ['Bucket', report.bucket],
    ['File', report.file],
  ];
  return rows.filter((row): row is [string, string] => Boolean(row[1]));
}

export const innerTitle = ({ type, message }: InnerException): string => joined(': ', `Inner exception ${type}`, message);

export function stackTitle(report: TriageReport): string {
  const { thread } = report;
  if (report.kind === 'kernel' && thread?.name) return `Stack of ${thread.name.toLowerCase()}`;
  return thread ? joined(' ', `Stack of thread ${thread.id}`, thread.name && `"${thread.name}"`) : 'Stack';
}

/** How many frames lie below the last one that the report holds. */
export function framesLeftOut(report: TriageReport): number {
  const held = report.frames.reduce((sum, { recursion }) => sum + 1 + (recursion ? recursion.frames * (recursion.times - 1) : 0), 0);
  const last = report.frames.at(-1)?.index;
  return Math.max(0, (report.frame_count ?? 0) - Math.max(held, last === undefined ? 0 : last + 1));
}
