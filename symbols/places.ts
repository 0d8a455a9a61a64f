// Where one session's symbols come from.
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { remedy, type Advice } from '../common/errors/remedy';
import type { TaskOptions } from '../common/progress';
import { homeFolder, isOffline } from '../host/home';
import type { Launcher } from '../host/launcher';
import { removeQuietly } from '../host/scratch';
import type { DacIdentity, FilesFound, ModuleIdentity, SymbolAnswer, SymbolSetup, TargetKind } from '../protocol';
import type { Warning } from '../reports/schema';
import { isCrowded, isTooLong, searchIn, type Search } from './crowded';
import { dacBesideRuntime, dacOnDisk, downloadDac } from './dac';
import { isSafe, isStore, pathInStore } from './layout';
import { isRemote, isShare, isUrl, MICROSOFT_SERVER, parseSymbolPath, withoutPassword, type SymbolSource } from './path';
import { SharedTasks } from './shared-tasks';
import type { Fetched } from './store';
import { SymbolView } from './view';
import { getFilesOf, type WantedFile } from './wanted';

export interface SymbolRequest {
  /** Each may be a `;`-joined list. */
  paths?: string[];
  /** `true` adds Microsoft's server; `false` keeps it from being the default. */
  microsoft?: boolean;
  cache?: string;
  filter?: SymbolSetup['filter'];
}

export interface SymbolSettings {
  /** For every session. */
  paths: string[];
  /** Where relative folders start, if not in the current one. */
  base?: string;
  offline?: boolean;
  microsoft?: boolean;
  /** Called before Microsoft's server is used as the default. */
  onDefaultServer?(notice: Advice): void;
}

/** Where a file is, or why it is nowhere. */
export interface Found {
  path?: string;
  reason?: string;
  /** A path element for the engine's symsrv, which can use Windows sign-in. */
  signIn?: string;
}

/** As many connections as a browser opens to one server. */
const PARALLEL = 6;
/** Longer than the path of any real folder; the system would refuse to look. */
const LONGEST_PATH = 4000;
const DEFAULT_SERVER_NOTICE = [
  `No symbol server is configured, so Microsoft's is used (${MICROSOFT_SERVER}); it learns the names and versions of the modules on the stack.`,
  remedy('go-offline'),
];

/** Sessions that want the same file share one download. */
const downloads = new SharedTasks<Fetched>();

const isFolder = (path: string): boolean =>
  !isShare(path) && !path.includes('\0') && path.length < LONGEST_PATH && existsSync(path) && statSync(path).isDirectory();

function makeFolder(path: string): boolean {
  try {
    mkdirSync(path, { recursive: true });
    return true;
  } catch {
    return false;
  }
}

export class SymbolPlaces implements Disposable {
  warnings: Warning[] = [];
  private folders: string[] = [];
  /** Those of them that the user named, unlike those beside the target. */
  private named: string[] = [];
  private sources: Required<SymbolSource>[] = [];
  private namedCaches: string[] = [];
  private microsoftByDefault = false;
  private crowded: string[] = [];
  /** The folders, other than caches, that are in a store's layout. */
  private stores: string[] = [];
  private view?: SymbolView;
  /** The files in the caches that this session has downloaded. */
  private readonly downloaded = new Set<string>();

  constructor(
    private readonly settings: SymbolSettings,
    private request: SymbolRequest,
    private readonly beside: string[],
    /** The target is a program that the user has chosen to run. */
    private readonly isLaunched = false,
  ) {
    this.change(request.paths ?? [], false);
  }

  /** The path as a user would write it. */
  get text(): string {
    const servers = this.sources
      .filter(({ location }) => !this.folders.includes(location))
      .map(({ location, cache }) => `srv*${cache}*${withoutPassword(location)}`);
    return [...this.folders, ...servers].join(';');
  }

  change(paths: string[], append: boolean): void {
    const given = append ? [...(this.request.paths ?? []), ...paths] : paths;
    this.request = { ...this.request, paths: given };
    const { _NT_SYMBOL_PATH = '', _NT_ALT_SYMBOL_PATH = '' } = process.env;
    const { folders, sources, caches } = parseSymbolPath(
      [...given, ...this.settings.paths, _NT_ALT_SYMBOL_PATH, _NT_SYMBOL_PATH],
      isFolder,
      this.settings.base,
    );
    // With a dump open, the engine is kept off the network, so what lies beside it on a share is fetched like the rest.
    sources.unshift(...this.beside.filter(isShare).map((location) => ({ location })));
    const microsoft = this.request.microsoft ?? this.settings.microsoft;
    this.microsoftByDefault = microsoft === undefined && !sources.some(({ location }) => isUrl(location));
    if (this.microsoftByDefault || (microsoft && !sources.some(({ location }) => location === MICROSOFT_SERVER)))
      sources.push({ location: MICROSOFT_SERVER });
    this.warnings = folders
      .filter((folder) => !isFolder(folder))
      .map((folder) => ({ code: 'symbol-path', message: `The symbol folder ${folder} does not exist, and is passed over.` }));
    this.named = folders.filter(isFolder);
    this.folders = [...new Set([...this.named, ...this.beside])];
    this.namedCaches = caches;
    this.sources = sources.map(({ location, cache }) => ({ location, cache: cache ?? this.defaultCache }));
  }

  /** The folders and caches on this computer. */
  get local(): string[] {
    return [...new Set([...this.folders, ...this.caches])];
  }

  /** The servers and shares that may be asked now. */
  get servers(): string[] {
    return this.sources.map(({ location }) => location).filter((location) => !this.offline || !isRemote(location));
  }

  private get defaultCache(): string {
    return this.request.cache ?? homeFolder('symbols');
  }

  private get caches(): string[] {
    return [...new Set([...this.sources.map(({ cache }) => cache), ...this.namedCaches, this.defaultCache])];
  }

  private get offline(): boolean {
    return Boolean(this.settings.offline) || isOffline();
  }

  setup({ paths }: Launcher, kind: TargetKind): SymbolSetup {
    const folders = [...new Set([...this.folders, ...this.caches.filter(makeFolder)])];
    const local = folders.filter((folder) => !isShare(folder));
    const stores = local.filter(isStore);
    this.stores = stores.filter((store) => this.folders.includes(store));
    // Other targets have their images in memory, so the engine searches for none.
    this.crowded = kind === 'dump' ? local.filter((folder) => isTooLong(paths.toEngine(folder)) || isCrowded(folder)) : [];
    if (this.crowded.length) this.view ??= new SymbolView();
    return {
      folders: folders.map(paths.toEngine),
      crowded: this.view && { folders: this.crowded.map(paths.toEngine), view: paths.toEngine(this.view.folder) },
      hasStores: stores.length > 0,
      ask: this.servers.length > 0,
      filter: this.request.filter,
    };
  }

  /** Looks in the stores and caches on this computer. A cached file that is cut short is removed; the user's own files never are. */
  private findInStores(file: WantedFile): string | undefined {
    if (!isSafe(file)) return undefined;
    for (const store of new Set([...this.stores, ...this.caches])) {
      const path = pathInStore(store, file);
      if (!existsSync(path)) continue;
      const verdict = file.check(path);
      if (verdict === 'right') return path;
      if (verdict === 'cut short' && !this.folders.includes(store)) removeQuietly(path);
    }
    return undefined;
  }

  async download(file: WantedFile, launcher: Launcher, task: TaskOptions): Promise<Found> {
    if (!isSafe(file)) return { reason: 'Its name is not a plain file name, so it was not looked for.' };
    const { fetchFromStore } = await import('./store');
    const { offline } = this;
    const problems: string[] = [];
    let signIn: string | undefined;
    for (const source of this.sources) {
      const { location, cache } = source;
      if (file.kind === 'sym' && location === MICROSOFT_SERVER) continue;
      if (this.microsoftByDefault && location === MICROSOFT_SERVER && !offline) this.settings.onDefaultServer?.(DEFAULT_SERVER_NOTICE);
      const subject = `${location} ${cache} ${file.name} ${file.key} ${offline}`;
      const fetched = await downloads.run(subject, task, (shared) => fetchFromStore(source, file, shared, offline));
      if (!fetched) return { reason: `The search for ${file.name} was cancelled.` };
      if ('path' in fetched) {
        this.downloaded.add(fetched.path);
        return fetched;
      }
      problems.push(fetched.problem);
      if (fetched.signIn && launcher.engine.features.symsrv) signIn ??= `srv*${launcher.paths.toEngine(cache)}*${location}`;
    }
    return { reason: `${[`${file.name} is in none of the symbol folders`, ...problems].join('; ')}.`, signIn };
  }

  /** The PDB has the right key, but the engine could not load it. A cached copy goes, and an old one is downloaded again. */
  private async replaceRejected(file: WantedFile, launcher: Launcher, task: TaskOptions): Promise<Found> {
    const reason = `${file.name} matches, but the engine could not load it; it may be damaged.`;
    // Offline it could not be got again; and an engine that reads no PDB rejects good ones.
    if (this.offline || !launcher.engine.features.pdb || !isSafe(file)) return { reason };
    const cached = this.caches
      .filter((cache) => !this.folders.includes(cache))
      .map((cache) => pathInStore(cache, file))
      .filter((path) => existsSync(path));
    for (const path of cached) removeQuietly(path);
    if (cached.length === 0) return { reason };
    if (cached.some((path) => this.downloaded.has(path))) return { reason: `${reason} The download was not kept.` };
    return this.download(file, launcher, task);
  }

  private async find(file: WantedFile, module: ModuleIdentity, search: Search, launcher: Launcher, task: TaskOptions): Promise<Found> {
    if (module.pdbRejected && file.kind === 'pdb') return this.replaceRejected(file, launcher, task);
    const path = this.findInStores(file) ?? (await search(file));
    return path || module.onDisk ? { path } : this.download(file, launcher, task);
  }

  /**
   * Makes a file visible to the engine, and returns the folder that it must search for it, if any. That is the file's own:
   * not every engine looks into NAME/KEY/NAME, and none into a two-tier store without symsrv.
   */
  private reveal(file: WantedFile, path: string): string | undefined {
    const hidden = this.crowded.some((folder) => path.startsWith(join(folder, sep)));
    return hidden && this.view?.add(file, path) ? undefined : dirname(path);
  }

  private async findFilesOf(module: ModuleIdentity, search: Search, launcher: Launcher, task: TaskOptions): Promise<FilesFound> {
    if (module.isManaged) return this.findManagedFiles(module, launcher, task);
    const { toEngine } = launcher.paths;
    const folders: string[] = [];
    const { image, pdb, sym } = await getFilesOf(module, async (file) => {
      const found = await this.find(file, module, search, launcher, task);
      const folder = found.path && file.kind !== 'sym' && this.reveal(file, found.path);
      if (folder) folders.push(toEngine(folder));
      return found;
    });
    return {
      arrived: Boolean(image?.path ?? pdb?.path ?? sym?.path),
      image: image?.path && toEngine(image.path),
      pdb: pdb?.path && toEngine(pdb.path),
      sym: sym?.path && toEngine(sym.path),
      folders,
      reason: pdb?.reason,
      signIn: pdb?.signIn ?? image?.signIn,
    };
  }

  /** Any server may have filled a cache, so a folder that is also one does not count. */
  findDac(dac: DacIdentity): string | undefined {
    const filled = this.sources.filter(({ location }) => isRemote(location)).map(({ cache }) => cache);
    return dacOnDisk(
      dac,
      this.named.filter((folder) => !filled.includes(folder)),
    );
  }

  async downloadDac(dac: DacIdentity, task: TaskOptions): Promise<string | undefined> {
    if (!this.servers.includes(MICROSOFT_SERVER)) return undefined;
    if (this.microsoftByDefault) this.settings.onDefaultServer?.(DEFAULT_SERVER_NOTICE);
    return downloadDac(dac, task);
  }

  private async findManagedFiles(module: ModuleIdentity, launcher: Launcher, task: TaskOptions): Promise<FilesFound> {
    const { toEngine, fromEngine } = launcher.paths;
    if (module.dac) {
      const dac = { ...module.dac, runtime_path: fromEngine(module.dac.runtime_path) };
      const path = (this.isLaunched ? dacBesideRuntime(dac) : undefined) ?? this.findDac(dac) ?? (await this.downloadDac(dac, task));
      return { arrived: path !== undefined, dac: path && toEngine(path) };
    }
    const search = await searchIn(this.folders);
    // Whoever wants an assembly's PDB asks for that by its own key.
    const { image, pdb } = await getFilesOf({ ...module, hasPdb: !module.pdb }, (file) => this.find(file, module, search, launcher, task));
    return { arrived: Boolean(image?.path ?? pdb?.path), image: image?.path && toEngine(image.path), pdb: pdb?.path && toEngine(pdb.path) };
  }

  /** Finds or fetches what the modules lack, several at a time and in their order. */
  async fetch(modules: ModuleIdentity[], launcher: Launcher, task: TaskOptions): Promise<SymbolAnswer> {
    const search = await searchIn(this.crowded);
    const answer: SymbolAnswer = {};
    // The lanes share one iterator, so each module is taken once.
    const queue = modules.values();
    const lane = async (): Promise<void> => {
      for (const module of queue) answer[module.base] = await this.findFilesOf(module, search, launcher, task);
    };
    await Promise.all(Array.from({ length: PARALLEL }, lane));
    return answer;
  }

  [Symbol.dispose](): void {
    this.view?.[Symbol.dispose]();
  }
}
