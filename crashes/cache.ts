// What triage found in each dump, kept by the dump's content, the product's build, the engine and the symbols.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { TaskOptions } from '../common/progress';
import { mapStrings } from '../common/text';
import { VERSION } from '../common/version';
import type { SoughtFile } from '../protocol';
import type { WorkerSource } from '../sessions/worker/worker';
import type { SymbolSettings } from '../symbols/places';
import { cacheFolder, CacheStore } from './cache-store';
import { digest, digestOfFile, stampOf } from './digest';
import type { Outcome } from './outcome';
import { SymbolState } from './symbol-state';

/** Judged: a smaller file is hashed about as quickly as its digest is looked up. */
const WORTH_REMEMBERING = 256 * 2 ** 10;
/** Stands for the dump's path in an error, since a copy has another. */
const FILE = '<file>';

/** A file as it was when its triage began. */
export interface Source {
  path: string;
  stamp: string;
  content: string;
}

interface Entry {
  outcome: Outcome;
  sought: SoughtFile[];
  fingerprint: string;
}

/** `member` is a dump's name in an archive, and empty for a file that is the dump itself. */
export class TriageCache {
  private constructor(
    private readonly store: CacheStore,
    private readonly symbols: SymbolState,
    /** Stands for all that made the results, but the symbols. */
    private readonly maker: string,
  ) {}

  /** `undefined` when the cache is turned off. */
  static async open(workers: WorkerSource, settings: SymbolSettings, task: TaskOptions): Promise<TriageCache | undefined> {
    const folder = cacheFolder();
    if (!folder) return undefined;
    const launcher = await workers.launcher();
    // Builds between two releases have one version, so the code itself is hashed.
    const code = workers.code && (await digestOfFile(workers.code, statSync(workers.code)));
    const engine = statSync(join(launcher.engine.folder, 'dbgeng.dll'), { throwIfNoEntry: false });
    const maker = digest(JSON.stringify([VERSION, code, engine?.size, launcher.engine.features, process.env.FIRSTCHANCE_ENCODING]));
    return new TriageCache(new CacheStore(folder), new SymbolState(settings, launcher, task), maker);
  }

  async identify(path: string): Promise<Source> {
    const stats = statSync(path);
    const stamp = stampOf(path, stats);
    if (stats.size < WORTH_REMEMBERING) return { path, stamp, content: await digestOfFile(path, stats) };
    const known = this.store.get<string>(`digest ${stamp}`);
    const source = { path, stamp, content: known ?? (await digestOfFile(path, stats)) };
    if (!known) this.putUnlessRewritten(source, `digest ${stamp}`, source.content);
    return source;
  }

  private putUnlessRewritten({ path, stamp }: Source, key: string, value: unknown): void {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && stampOf(path, stats) === stamp) this.store.put(key, value);
  }

  members(archive: Source): string[] | undefined {
    return this.store.get(`members ${this.maker} ${archive.content}`);
  }

  keepMembers(archive: Source, members: string[]): void {
    this.putUnlessRewritten(archive, `members ${this.maker} ${archive.content}`, members);
  }

  async outcome({ path, content }: Source, member: string): Promise<Outcome | undefined> {
    const entry = this.store.get<Entry>(`dump ${this.maker} ${content} ${member}`);
    if (!entry || !(await this.symbols.isUnchanged(path, entry.sought, entry.fingerprint))) return undefined;
    return 'error' in entry.outcome ? mapStrings(entry.outcome, (text) => text.replaceAll(FILE, () => path)) : entry.outcome;
  }

  async keepOutcome(source: Source, member: string, outcome: Outcome, sought: SoughtFile[], began: number): Promise<void> {
    const fingerprint = await this.symbols.afterTriage(source.path, sought, began);
    if (!fingerprint) return;
    const portable = 'error' in outcome ? mapStrings(outcome, (text) => text.replaceAll(source.path, FILE)) : outcome;
    const entry: Entry = { outcome: portable, sought, fingerprint };
    this.putUnlessRewritten(source, `dump ${this.maker} ${source.content} ${member}`, entry);
  }

  trim(): void {
    this.store.trim();
  }
}
