// Triages the dumps of one file after another: from the cache where it has them, else on a worker.
import { join } from 'node:path';
import { asFirstChanceError, FirstChanceError } from '../common/errors/error';
import { fileError, notADump } from '../common/errors/files';
import { interrupted } from '../common/errors/session';
import type { ArchiveFormat } from '../host/files/archive';
import type { Input } from '../host/files/input';
import type { UnpackedArchive } from '../host/files/unpacked';
import type { WorkerSource } from '../sessions/worker/worker';
import type { Source, TriageCache } from './cache';
import type { FoundFile } from './find-dumps';
import { factsOf, type Outcome } from './outcome';
import { Triager, type TriageOptions } from './triager';

/** The file's content alone decides these, so trying again is of no use. */
const LASTING_ERRORS = ['not-a-dump', 'foreign-dump', 'damaged-dump', 'bad-archive', 'archive-bomb'];

/** It would fail for every other dump too. */
const isFatal = ({ code, data }: FirstChanceError): boolean => data.fault === 'engine' || code === 'no-temporary-folder';

export interface FileOutcome {
  /** For one of several dumps in an archive, its path as if the archive were a folder. */
  file: string;
  outcome: Outcome;
}

const namesIn = ({ dumps, failed }: UnpackedArchive): string[] => [...dumps, ...failed].map(({ name }) => name);

function inputOf({ dumps, failed }: UnpackedArchive, member: string): Input {
  const dump = dumps.find(({ name }) => name === member);
  if (!dump) throw failed.find(({ name }) => name === member)?.error ?? notADump(member, 'has gone from its archive');
  // The archive is removed after its last dump.
  return { ...dump, passedOver: [], [Symbol.dispose]: () => undefined };
}

export class FileTriager {
  private readonly triager: Triager;

  constructor(
    workers: WorkerSource,
    private readonly options: TriageOptions,
    private readonly cache?: TriageCache,
  ) {
    this.triager = new Triager(workers, { ...options, frames: 1, onProgress: undefined });
  }

  /** Throws what must end the whole run. */
  private async failure(thrown: unknown, source: Source | undefined, member: string): Promise<Outcome> {
    if (this.options.signal?.aborted) throw interrupted();
    const error = asFirstChanceError(thrown);
    if (isFatal(error)) throw error;
    const outcome = { error: error.data };
    if (source && LASTING_ERRORS.includes(error.code)) await this.cache?.keepOutcome(source, member, outcome, [], Date.now());
    return outcome;
  }

  private async cached(source: Source | undefined, member: string): Promise<Outcome | undefined> {
    if (this.options.signal?.aborted) throw interrupted();
    return source && this.cache?.outcome(source, member);
  }

  private async analyse(file: string, source: Source | undefined, member = '', input?: () => Promise<Input>): Promise<Outcome> {
    const began = Date.now();
    try {
      const { report, sought } = await this.triager.triageWithSought(file, await input?.());
      // A download that was cut short may have left the report without its symbols.
      if (this.options.signal?.aborted) throw interrupted();
      const outcome = { facts: factsOf(report) };
      if (source) await this.cache?.keepOutcome(source, member, outcome, sought, began);
      return outcome;
    } catch (thrown) {
      return this.failure(thrown, source, member);
    }
  }

  /** The archive is unpacked once, and only if the cache lacks one of its dumps. */
  private async *inArchive(path: string, format: ArchiveFormat, source: Source | undefined): AsyncGenerator<FileOutcome> {
    let unpacking: Promise<UnpackedArchive> | undefined;
    const unpacked = (): Promise<UnpackedArchive> => {
      unpacking ??= import('../host/files/unpacked').then(({ unpackArchive }) =>
        unpackArchive(path, format, { signal: this.options.signal }),
      );
      return unpacking;
    };
    try {
      let members = source && this.cache?.members(source);
      if (!members) {
        members = namesIn(await unpacked());
        if (members.length === 0) throw notADump(path, 'is an archive with no crash dump in it');
        if (source) this.cache?.keepMembers(source, members);
      }
      for (const member of members) {
        const file = members.length > 1 ? join(path, member) : path;
        const input = async (): Promise<Input> => inputOf(await unpacked(), member);
        yield { file, outcome: (await this.cached(source, member)) ?? (await this.analyse(file, source, member, input)) };
      }
    } catch (thrown) {
      yield { file: path, outcome: await this.failure(thrown, source, '') };
    } finally {
      (await unpacking?.catch(() => undefined))?.[Symbol.dispose]();
    }
  }

  async *triage({ path, archive, isMember }: FoundFile): AsyncGenerator<FileOutcome> {
    let source: Source | undefined;
    try {
      source = isMember ? undefined : await this.cache?.identify(path);
    } catch (error) {
      yield { file: path, outcome: { error: fileError(path, error).data } };
      return;
    }
    const known = await this.cached(source, '');
    if (known) yield { file: path, outcome: known };
    else if (archive) yield* this.inArchive(path, archive, source);
    else yield { file: path, outcome: await this.analyse(path, source) };
  }

  close(): Promise<void> {
    return this.triager.close();
  }
}
