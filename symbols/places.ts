// Where one session's symbols come from.
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import type { Warning } from '../reports/schema';
import type { TaskOptions } from '../common/progress';
import type { ModuleIdentity, SymbolAnswer, SymbolSetup, TargetKind } from '../protocol';
import { homeFolder, isOffline } from '../host/home';
import type { Launcher } from '../host/launcher';
import { isCrowded, searchIn } from './crowded';
import { isShare, isUrl, MICROSOFT_SERVER, parseSymbolPath, type SymbolSource } from './path';
import type { Fetched, WantedFile } from './store';
import { SymbolView } from './view';
import { getFilesOf } from './wanted';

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
  offline?: boolean;
  microsoft?: boolean;
  /** Called before Microsoft's server is used as the default. */
  onDefaultServer?(notice: string): void;
}

interface Got {
  path?: string;
  reason?: string;
  signIn?: string;
}

const PARALLEL = 6;
const NOTICE = `No symbol server is configured, so Microsoft's is used (${MICROSOFT_SERVER}); it learns the names and versions of the modules on the stack. --offline turns this off.`;
/** Sessions that want the same file share one download. */
const underWay = new Map<string, Promise<Fetched>>();

const isFolder = (path: string): boolean =>
  !isShare(path) && !path.includes('\0') && path.length < 4000 && existsSync(path) && statSync(path).isDirectory();

export class SymbolPlaces implements Disposable {
  warnings: Warning[] = [];
  private folders: string[] = [];
  private sources: Required<SymbolSource>[] = [];
  private byDefault = false;
  private crowded: string[] = [];
  private view?: SymbolView;

  constructor(
    private readonly settings: SymbolSettings,
    private request: SymbolRequest,
    private readonly beside: string[],
  ) {
    this.change(request.paths ?? [], false);
  }

  /** The path as a user would write it. */
  get text(): string {
    return [
      ...this.folders,
      ...this.sources
        .filter(({ location }) => !this.folders.includes(location))
        .map(({ location, cache }) => `srv*${cache}*${location.replace(/\/\/[^/@]*@/, '//')}`),
    ].join(';');
  }

  change(paths: string[], append: boolean): void {
    this.request = { ...this.request, paths: [...(append ? (this.request.paths ?? []) : []), ...paths] };
    const { _NT_SYMBOL_PATH = '', _NT_ALT_SYMBOL_PATH = '' } = process.env;
    const { folders, sources } = parseSymbolPath(
      [...this.request.paths!, ...this.settings.paths, _NT_ALT_SYMBOL_PATH, _NT_SYMBOL_PATH],
      isFolder,
    );
    // With a dump open, the engine is kept off the network, so what lies beside it on a share is fetched like the rest.
    sources.unshift(...this.beside.filter(isShare).map((location) => ({ location })));
    const microsoft = this.request.microsoft ?? this.settings.microsoft;
    this.byDefault = microsoft === undefined && !sources.some(({ location }) => isUrl(location));
    if (this.byDefault || (microsoft && !sources.some(({ location }) => location === MICROSOFT_SERVER)))
      sources.push({ location: MICROSOFT_SERVER });
    this.warnings = folders
      .filter((folder) => !isFolder(folder))
      .map((folder) => ({ code: 'symbol-path', message: `The symbol folder ${folder} does not exist, and is passed over.` }));
    this.folders = [...new Set([...folders.filter(isFolder), ...this.beside])];
    this.sources = sources.map(({ location, cache }) => ({ location, cache: cache ?? this.defaultCache }));
  }

  private get defaultCache(): string {
    return this.request.cache ?? homeFolder('symbols');
  }

  private get offline(): boolean {
    return Boolean(this.settings.offline) || isOffline();
  }

  setup({ paths }: Launcher, kind: TargetKind): SymbolSetup {
    const caches = [...this.sources.map(({ cache }) => cache), this.defaultCache].filter((cache) => {
      try {
        mkdirSync(cache, { recursive: true });
        return true;
      } catch {
        return false;
      }
    });
    const ask = this.sources.some(({ location }) => !this.offline || !(isUrl(location) || isShare(location)));
    const folders = [...new Set([...this.folders, ...caches])];
    // Other targets have their images in memory, so the engine searches for none.
    this.crowded = kind === 'dump' ? folders.filter((folder) => !isShare(folder) && isCrowded(folder)) : [];
    if (this.crowded.length) this.view ??= new SymbolView();
    return {
      folders: folders.map(paths.toEngine),
      crowded: this.view && { folders: this.crowded.map(paths.toEngine), view: paths.toEngine(this.view.folder) },
      ask,
      filter: this.request.filter,
    };
  }

  private async get(file: WantedFile, launcher: Launcher, task: TaskOptions): Promise<Got> {
    const { fetchFromStore, isSafe, storePath } = await import('./store');
    if (!isSafe(file)) return { reason: 'Its name is not a plain file name, so it was not looked for.' };
    const problems: string[] = [];
    let signIn: string | undefined;
    for (const { location, cache } of this.sources) {
      const cached = storePath(cache, file);
      if (existsSync(cached) && file.verify(cached)) return { path: cached };
      if (task.signal?.aborted) break;
      if (this.byDefault && location === MICROSOFT_SERVER && !this.offline) this.settings.onDefaultServer?.(NOTICE);
      const subject = `${location} ${cached}`;
      if (!underWay.has(subject))
        underWay.set(
          subject,
          fetchFromStore(location, cache, file, task, this.offline).finally(() => underWay.delete(subject)),
        );
      const fetched = await underWay.get(subject)!;
      if ('path' in fetched) return fetched;
      problems.push(fetched.problem);
      if (fetched.signIn && launcher.engine.features.symsrv) signIn ??= `srv*${launcher.paths.toEngine(cache)}*${location}`;
    }
    return { reason: `${file.name} is in none of the symbol folders; ${problems.join('; ')}.`, signIn };
  }

  /** Makes a file visible to the engine. Returns its folder, if that must be added to the engine's path. */
  private show(file: WantedFile, path: string): string | undefined {
    const hidden = this.crowded.some((folder) => path.startsWith(join(folder, sep)));
    return hidden && !this.view?.add(file, path) ? dirname(path) : undefined;
  }

  /** Finds or fetches what the modules lack, several at a time and in their order. */
  async fetch(modules: ModuleIdentity[], launcher: Launcher, task: TaskOptions): Promise<SymbolAnswer> {
    const { toEngine } = launcher.paths;
    const search = await searchIn(this.crowded);
    const answer: SymbolAnswer = {};
    const left = [...modules];
    const lane = async (): Promise<void> => {
      for (let module: ModuleIdentity | undefined; (module = left.shift());) {
        const { onDisk } = module;
        const { image, pdb } = await getFilesOf(module, async (file): Promise<Got & { folder?: string }> => {
          const path = await search(file);
          const got = path || onDisk ? { path } : await this.get(file, launcher, task);
          return { ...got, folder: got.path && this.show(file, got.path) };
        });
        answer[module.base] = {
          arrived: Boolean(image?.path ?? pdb?.path),
          pdb: pdb?.path && toEngine(pdb.path),
          folders: [image?.folder, pdb?.folder].flatMap((folder) => (folder ? [toEngine(folder)] : [])),
          reason: pdb?.reason,
          signIn: pdb?.signIn ?? image?.signIn,
        };
      }
    };
    await Promise.all(Array.from({ length: PARALLEL }, lane));
    return answer;
  }

  [Symbol.dispose](): void {
    this.view?.[Symbol.dispose]();
  }
}
