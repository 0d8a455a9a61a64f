// Triage outside any session: one dump, or many on workers that are reused.
import { availableParallelism } from 'node:os';
import type { BucketReport, TriageReport } from '../reports/schema';
import { workerDidNotStart } from '../common/errors/engine';
import { asFirstChanceError, FirstChanceError } from '../common/errors/error';
import { damagedDump, noDumps, notADump } from '../common/errors/files';
import { interrupted } from '../common/errors/session';
import type { TaskOptions } from '../common/progress';
import type { Args, Operation, Result } from '../protocol';
import { findDumps } from './find-dumps';
import { Job } from '../sessions/worker/job';
import { prepareOpening, type Opening } from '../sessions/open/opening';
import { SymbolPlaces, type SymbolSettings } from '../symbols/places';
import { WorkerGone, type Worker, type WorkerSource } from '../sessions/worker/worker';

export interface TriageOptions extends TaskOptions, Args<'triage'> {
  symbols: SymbolSettings;
  /** For each step on one dump, downloads aside. */
  timeout?: number;
}

/** The engine keeps about a megabyte of every dump, so a worker is replaced now and then. */
const DUMPS_PER_WORKER = 80;
/** Starting a worker costs about as much as this many dumps. */
const DUMPS_WORTH_A_WORKER = 8;
const MOST_WORKERS = 8;

export function completeReport(report: TriageReport, opening: Opening): TriageReport {
  return {
    ...report,
    file: opening.label,
    warnings: [...opening.warnings, ...report.warnings.filter(({ code }) => !opening.warnings.some((known) => known.code === code))],
  };
}

/** Triages dumps one after another on one worker. */
export class Triager {
  private worker?: Promise<Worker>;
  private served = 0;

  constructor(
    private readonly workers: WorkerSource,
    private readonly options: TriageOptions,
  ) {}

  async triage(path: string): Promise<TriageReport> {
    const { symbols, signal, onProgress, timeout = 60_000, frames, analyze, everything } = this.options;
    using opening = await prepareOpening(
      { kind: 'file', path },
      (request, beside) => new SymbolPlaces(symbols, request, beside),
      this.options,
    );
    if (opening.kind !== 'dump')
      throw notADump(path, `is ${opening.kind === 'image' ? 'a program or DLL' : 'a time travel trace'}, not a dump`);
    const worker = await (this.worker ??= this.workers.take());
    const run = <Op extends Operation>(op: Op, args: Args<Op>): Promise<Result<Op>> => {
      const job = new Job(worker, op, args, { signal, timeout }, 1000);
      worker.onWanted = (modules) =>
        job.offTheClock(opening.symbols.fetch(modules, worker.launcher, { signal: job.cancellation.signal, onProgress }));
      return job.answer;
    };
    try {
      await run('open', { target: opening.spec(worker.launcher.paths), symbols: opening.symbols.setup(worker.launcher, opening.kind) });
      const report = await run('triage', { frames, analyze, everything });
      await run('close', {});
      if (++this.served % DUMPS_PER_WORKER === 0) await this.close();
      return completeReport(report, opening);
    } catch (error) {
      const harmless = error instanceof FirstChanceError && ['foreign-dump', 'damaged-dump'].includes(error.code);
      if (!harmless || !(await run('close', {}).catch(() => undefined))) await this.close();
      if (!(error instanceof WorkerGone)) throw opening.reword(asFirstChanceError(error));
      throw /Failed to load|Cannot find/.test(error.message)
        ? workerDidNotStart(error.message)
        : damagedDump(opening.label, 'the engine crashed while reading it');
    }
  }

  async close(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await (await worker?.catch(() => undefined))?.kill();
  }
}

export async function triageMany(
  workers: WorkerSource,
  paths: string[],
  options: TriageOptions & { recursive: boolean },
): Promise<BucketReport> {
  const { dumps, failed } = await findDumps(paths, options.recursive, options.signal);
  if (dumps.length + failed.length === 0) throw noDumps(paths.join(', '));
  const buckets = new Map<string, BucketReport['buckets'][number]>();
  let [next, done] = [0, 0];
  let fatal: FirstChanceError | undefined;
  const lane = async (): Promise<void> => {
    const triager = new Triager(workers, { ...options, frames: 1, onProgress: undefined });
    for (let dump; !fatal && (dump = dumps[next++]);) {
      try {
        const { bucket, summary, category, file } = await triager.triage(dump.path);
        const entry = buckets.get(bucket) ?? buckets.set(bucket, { bucket, count: 0, category, summary, files: [] }).get(bucket)!;
        // The summary is that of the first file by name, whichever worker was quicker.
        if (file < (entry.files[0] ?? '')) Object.assign(entry, { summary }).files.unshift(file);
        else entry.files.push(file);
        entry.count++;
      } catch (thrown) {
        const error = asFirstChanceError(thrown);
        if (options.signal?.aborted || error.data.fault === 'engine') fatal = options.signal?.aborted ? interrupted() : error;
        else if (dump.expected || error.code !== 'not-a-dump') failed.push({ file: dump.path, message: error.message });
      }
      options.onProgress?.({ message: 'Triaging dumps', done: ++done, total: dumps.length });
    }
    await triager.close();
  };
  await Promise.all(
    Array.from({ length: Math.min(MOST_WORKERS, availableParallelism(), Math.ceil(dumps.length / DUMPS_WORTH_A_WORKER)) }, lane),
  );
  if (fatal) throw fatal;
  const sorted = [...buckets.values()].sort((a, b) => b.count - a.count || a.bucket.localeCompare(b.bucket));
  for (const { files } of sorted) files.sort();
  const total = sorted.reduce((sum, { count }) => sum + count, failed.length);
  if (total === 0) throw noDumps(paths.join(', '));
  return { schema: 1, total, buckets: sorted, failed: failed.sort((a, b) => a.file.localeCompare(b.file)) };
}

export { systemDumpPlaces } from './find-dumps';
