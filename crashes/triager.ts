// Triages dumps one after another, each in a short session of its own, on a worker that is used again.
import { workerDidNotStart } from '../common/errors/engine';
import { asFirstChanceError, messageOf, type FirstChanceError } from '../common/errors/error';
import type { Wording } from '../common/errors/remedy';
import { engineCrashed } from '../common/errors/session';
import type { TaskOptions } from '../common/progress';
import { within } from '../common/time';
import type { Input } from '../host/files/input';
import type { Args, SoughtFile } from '../protocol';
import type { TriageReport } from '../reports/schema';
import { OPERATOR } from '../sessions/access/actor';
import { sourcesOf, type ReportSources } from '../sessions/actions/sources';
import { triage } from '../sessions/actions/triage';
import type { Handle } from '../sessions/handle';
import { Registry } from '../sessions/registry';
import { ReusedWorker } from '../sessions/worker/reused';
import type { WorkerSource } from '../sessions/worker/worker';
import type { SymbolSettings } from '../symbols/places';

export interface TriageOptions extends TaskOptions, Args<'triage'> {
  /** By default, the environment's alone. */
  symbols?: SymbolSettings;
  /** For each step on one dump, downloads aside. */
  timeout?: number;
  /** For the report's next steps. */
  wording?: Wording;
  /** Adds the blamed line and its frame's variables. */
  detailed?: boolean;
  /** Searched for the blamed line's file, besides the dump's folder. */
  sourceFolders?: string[];
  sourceMap?: [from: string, to: string][];
}

export interface SourcedReport {
  report: TriageReport;
  sources: ReportSources;
}

/** No client is waiting, as one is for a tool. The largest dumps that we have measured take a few seconds. */
const STEP_LIMIT = 60_000;
/** A worker that does not heed an interrupt at once is replaced, which costs less than waiting for it. */
const INTERRUPT_LIMIT = 1000;
/** After these the engine is as good as new. */
const HARMLESS_ERRORS = ['not-a-dump', 'foreign-dump', 'damaged-dump', 'bad-archive'];

export class Triager {
  private readonly worker: ReusedWorker;
  /** Not the front end's own: these sessions are not listed, and push none out. */
  private readonly registry: Registry;

  constructor(
    workers: WorkerSource,
    private readonly options: TriageOptions,
  ) {
    const { symbols = { paths: [] }, timeout = STEP_LIMIT } = options;
    this.worker = new ReusedWorker(workers);
    this.registry = new Registry({
      workers: this.worker,
      symbols: () => symbols,
      sourceFolders: () => options.sourceFolders ?? [],
      sourceMap: () => options.sourceMap ?? [],
      limits: () => ({ call: timeout, interrupt: INTERRUPT_LIMIT }),
    });
  }

  triage(path: string): Promise<TriageReport> {
    return this.withDump(path, undefined, (handle) => this.reportOn(handle));
  }

  triageWithSources(path: string): Promise<SourcedReport> {
    const { signal, wording } = this.options;
    return this.withDump(path, undefined, async (handle) => {
      const report = await this.reportOn(handle);
      return { report, sources: await sourcesOf(handle, report, { signal }, wording) };
    });
  }

  /** Also tells which symbol files the report rests on. `input` is the dump, if it has been unpacked already. */
  triageWithSought(path: string, input?: Input): Promise<{ report: TriageReport; sought: SoughtFile[] }> {
    return this.withDump(path, input, async (handle) => {
      const report = await this.reportOn(handle);
      const { files } = await handle.call('sought_files', {}, { signal: this.options.signal });
      return { report, sought: files };
    });
  }

  private reportOn(handle: Handle): Promise<TriageReport> {
    const { signal, onProgress, frames, analyze, everything, wording, detailed } = this.options;
    return triage(handle, { frames, analyze, everything }, { signal, onProgress, wording, detailed });
  }

  private async withDump<T>(path: string, input: Input | undefined, use: (handle: Handle) => Promise<T>): Promise<T> {
    try {
      return await this.inSession(path, input, use);
    } catch (thrown) {
      const error = asFirstChanceError(thrown);
      if (!HARMLESS_ERRORS.includes(error.code)) await this.worker.close();
      throw error.code === 'worker-died' ? await this.explainDeath(path, error) : error;
    }
  }

  private async inSession<T>(path: string, input: Input | undefined, use: (handle: Handle) => Promise<T>): Promise<T> {
    const { signal, onProgress } = this.options;
    const handle = await this.registry.open(OPERATOR, { kind: 'file', path, expect: 'dump', input }, { signal, onProgress });
    try {
      return await use(handle);
    } finally {
      await this.registry.end(handle.session, 'it has been triaged');
    }
  }

  /** If the next worker dies too, with no dump, then the engine is at fault, and no other dump would fare better. */
  private async explainDeath(path: string, death: FirstChanceError): Promise<FirstChanceError> {
    const next = await this.worker.take();
    try {
      await within(STEP_LIMIT, next.call('prime', {}).result);
    } catch (error) {
      await next.kill();
      return workerDidNotStart(messageOf(error));
    }
    await this.worker.giveBack(next);
    return engineCrashed(path, death.data.engineText);
  }

  close(): Promise<void> {
    return this.worker.close();
  }
}

/** For a single dump. */
export async function triageDump(workers: WorkerSource, path: string, options: TriageOptions): Promise<SourcedReport> {
  const triager = new Triager(workers, { detailed: true, ...options });
  try {
    return await triager.triageWithSources(path);
  } finally {
    await triager.close();
  }
}
