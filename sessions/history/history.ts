// A session's position in its program's history. It answers the operations that a trace answers, so the front ends have one path
// for both. In the past, it also sends each read to the viewer, and refuses each change.
import { historyIsOff, inThePast, noMoments, noSuchMoment } from '../../common/errors/history';
import { effectOf, type Args, type Operation, type Result, type Resume, type Stop, type WorkerEvent } from '../../protocol';
import { checkCommandLine } from '../access/gate';
import type { CallOptions } from '../worker/job';
import { destinationOf, indexOfPosition, lastDifferent, type Destination } from './navigation';
import { Viewer, type ViewerHost } from './viewer';

export interface HistoryHost extends ViewerHost {
  readonly stop?: Stop;
  readonly exitCode?: number;
  /** Takes an event as it takes the worker's. */
  onEvent(event: WorkerEvent): void;
}

/** The moments, and where the session is among them. */
export interface Whereabouts {
  moments: Stop[];
  index: number;
  /** The index of the present: that of the last moment, or one more when the program has exited. */
  present: number;
}

const ABOUT_HISTORY: Operation[] = ['seek', 'seek_last_write', 'trace_range', 'moments', 'moment_digests'];
/** These read the worker's own records, which have no past; or are for a trace alone, as the program's worker says. */
const TIMELESS: Operation[] = ['breakpoints', 'list_processes', 'index_trace'];
const CHANGES: Partial<Record<Operation, string>> = { assign: 'Assigning', write_memory: 'Writing memory', jump: 'Jumping' };
const AT_START = 'History has no earlier moment.';

export class History {
  readonly viewer: Viewer;
  /** While in the past. The program does not run then, so its moments stay as they are. */
  private past?: Whereabouts;

  constructor(private readonly host: HistoryHost) {
    this.viewer = new Viewer(host);
  }

  /** These work even when the program has exited. */
  static travels(op: Operation, args: object): boolean {
    return ABOUT_HISTORY.includes(op) || (op === 'resume' && (args as Resume).reverse === true);
  }

  private runLive<Op extends Operation>(op: Op, args: Args<Op>, options: CallOptions): Promise<Result<Op>> {
    return this.host.runOn(this.host.worker!, op, args, options);
  }

  async whereabouts(options: CallOptions): Promise<Whereabouts> {
    if (this.past) return this.past;
    const { moments, off } = await this.runLive('moments', {}, options);
    if (off) throw historyIsOff(off);
    if (moments.length === 0) throw noMoments();
    const present = this.host.stop ? moments.length - 1 : moments.length;
    return { moments, index: present, present };
  }

  /** The moment is opened by the first read, so passing over one costs nothing. */
  private async moveTo(from: Whereabouts, { index, atStart }: Destination): Promise<void> {
    const { host } = this;
    const isPast = index < from.present;
    this.past = isPast ? { ...from, index } : undefined;
    if (!isPast) await this.viewer.hide();
    const moment = from.moments[index];
    if (!moment) return host.onEvent({ type: 'exited', exit_code: host.exitCode });
    const stop: Stop = { ...moment, past: isPast || undefined, ...(atStart && { reason: 'trace-start', description: AT_START }) };
    host.onEvent({ type: 'running' });
    host.onEvent({ type: 'stopped', stop });
  }

  private async resume(request: Resume, options: CallOptions): Promise<Result<'resume'>> {
    const from = await this.whereabouts(options);
    if (this.past && request.how === 'go' && request.address) throw inThePast('Running to a line', this.position);
    await this.moveTo(from, destinationOf(from.moments, from.index, from.present, request));
    return {};
  }

  private async seek({ position }: Args<'seek'>, options: CallOptions): Promise<Result<'seek'>> {
    const from = await this.whereabouts(options);
    const { moments, present } = from;
    const index = indexOfPosition(moments, present, position);
    if (index < 0) throw noSuchMoment(position, [moments[0]!.position!, moments.at(-1)!.position!]);
    await this.moveTo(from, { index });
    return {};
  }

  private async seekLastWrite({ address, size }: Args<'seek_last_write'>, options: CallOptions): Promise<Result<'seek_last_write'>> {
    const from = await this.whereabouts(options);
    const { digests } = await this.runLive('moment_digests', { address, size }, options);
    const index = lastDifferent(digests, from.index);
    if (index >= 0) await this.moveTo(from, { index });
    return { found: index >= 0 };
  }

  private async range(options: CallOptions): Promise<Result<'trace_range'>> {
    const { moments, index } = await this.whereabouts(options);
    return { start: moments[0]!.position!, end: moments.at(-1)!.position!, position: moments[index]?.position };
  }

  /** Only while in the past. */
  private get position(): string {
    return this.past!.moments[this.past!.index]!.position!;
  }

  /** A breakpoint is set in the program. But a variable that is to be watched is the one that the caller sees. */
  private async changeBreakpoints(
    { thread, frame, add = [], ...rest }: Args<'change_breakpoints'>,
    options: CallOptions,
  ): Promise<Result<'change_breakpoints'>> {
    const placed = [];
    for (const spec of add) {
      const { watch, expression = '' } = spec;
      const isVariable = watch && !/^\d/.test(expression);
      const found = isVariable && (await this.viewer.run(this.position, 'locate', { name: expression, thread, frame }, options));
      if (found && !found.address) throw inThePast('Watching a value that is not in memory', this.position);
      placed.push(found ? { ...spec, expression: found.address, watch: { ...watch, size: watch.size ?? found.size } } : spec);
    }
    return this.runLive('change_breakpoints', { ...rest, add: placed }, options);
  }

  private checkCommand({ command }: Args<'execute'>): void {
    try {
      checkCommandLine(command, true);
    } catch {
      throw inThePast('A command that may do more than read', this.position);
    }
  }

  private async runInPast(op: Operation, args: Args<Operation>, options: CallOptions): Promise<object> {
    const { position } = this;
    if (TIMELESS.includes(op)) return this.runLive(op, args, options);
    const effect = effectOf(op);
    if (op === 'change_breakpoints') return this.changeBreakpoints(args as Args<typeof op>, options);
    if (op === 'write_dump') {
      // A dump that the engine makes of another dump no longer names the PDBs.
      const { path, full } = args as Args<typeof op>;
      return this.runLive('write_moment', { position, path, small: !full }, options);
    }
    if (effect === 'write' || effect === 'resume') throw inThePast(CHANGES[op] ?? 'Changing the program', position);
    if (op === 'execute') this.checkCommand(args as Args<typeof op>);
    const readsTarget = op === 'execute' || effect === 'read';
    return readsTarget ? this.viewer.run(position, op, args, options) : this.runLive(op, args, options);
  }

  private async route(op: Operation, args: Args<Operation>, options: CallOptions): Promise<object> {
    if (op === 'seek') return this.seek(args as Args<typeof op>, options);
    if (op === 'seek_last_write') return this.seekLastWrite(args as Args<typeof op>, options);
    if (op === 'trace_range') return this.range(options);
    if (op === 'resume' && (this.past || (args as Resume).reverse)) return this.resume(args as Resume, options);
    if (op === 'set_visualizers') this.viewer.visualizers = args as Args<typeof op>;
    // The moment is opened again, with the new files.
    if (op === 'set_visualizers' || op === 'set_symbols') await this.viewer.hide();
    return this.past && !ABOUT_HISTORY.includes(op) ? this.runInPast(op, args, options) : this.runLive(op, args, options);
  }

  /** Every operation of the session comes through here. */
  run<Op extends Operation>(op: Op, args: Args<Op>, options: CallOptions): Promise<Result<Op>> {
    return this.route(op, args, options) as Promise<Result<Op>>;
  }
}
