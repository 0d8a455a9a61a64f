// Which of the files that a dump's triage looked for are there now. A cached result stands while that stays the same.
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UNREAL_FILE } from '../analysis/formats/unreal';
import type { TaskOptions } from '../common/progress';
import type { Launcher } from '../host/launcher';
import type { SoughtFile } from '../protocol';
import { unityLogsIn } from '../sessions/open/unity-logs';
import { searchIn, type Search } from '../symbols/crowded';
import { isSafe, pathInStore } from '../symbols/layout';
import { SymbolPlaces, type SymbolSettings } from '../symbols/places';
import { wantedFile, type WantedFile } from '../symbols/wanted';
import { digest, digestOfFile } from './digest';

/** Dumps come in the order of their paths, so only the last few folders are asked about again. */
const FOLDERS_KEPT = 16;
/** FAT keeps times to two seconds. */
const CLOCK_SLACK = 2000;

/** A file that is of the right build. */
interface Copy {
  digest: string;
  changed: number;
}

/** A DAC is an image too, but `SymbolPlaces` has its own rules for where one may come from. */
const wantedFor = (file: SoughtFile): WantedFile => wantedFile(file.kind === 'dac' ? 'image' : file.kind, file);

const nameOf = ({ kind, name, key }: SoughtFile): string => `${kind} ${name} ${key}`;

async function copyAt(path: string | undefined): Promise<Copy[]> {
  if (path === undefined) return [];
  try {
    const stats = statSync(path);
    return [{ digest: await digestOfFile(path, stats), changed: stats.ctimeMs }];
  } catch {
    return [];
  }
}

/** A folder of any layout. Each file is looked for once, since most dumps want the same ones. */
class Folder {
  private readonly copies = new Map<string, Promise<Copy[]>>();
  private search?: Promise<Search>;

  constructor(private readonly path: string) {}

  private async look(file: SoughtFile): Promise<Copy[]> {
    const wanted = wantedFor(file);
    const inStore = isSafe(wanted) ? pathInStore(this.path, wanted) : undefined;
    if (inStore && existsSync(inStore) && wanted.check(inStore) === 'right') return copyAt(inStore);
    this.search ??= searchIn([this.path]);
    return copyAt(await (await this.search)(wanted));
  }

  find(file: SoughtFile): Promise<Copy[]> {
    const copies = this.copies.get(nameOf(file)) ?? this.look(file);
    this.copies.set(nameOf(file), copies);
    return copies;
  }

  /** For a file that may have been downloaded since it was missed. */
  async findAgain(file: SoughtFile): Promise<void> {
    if ((await this.find(file)).length === 0) this.copies.set(nameOf(file), this.look(file));
  }
}

/** Serves one run: a file that arrives during it may be seen only by the next. */
export class SymbolState {
  private readonly places: SymbolPlaces;
  private readonly configured: Folder[];
  private readonly beside = new Map<string, Folder>();
  private readonly recorded = new Map<string, Promise<Copy[]>>();
  private readonly onServers = new Map<string, Promise<boolean>>();

  constructor(
    settings: SymbolSettings,
    private readonly launcher: Launcher,
    private readonly task: TaskOptions,
  ) {
    this.places = new SymbolPlaces(settings, {}, []);
    this.configured = this.places.local.map((path) => new Folder(path));
  }

  private folderBeside(dump: string): Folder {
    const path = dirname(dump);
    const folder = this.beside.get(path) ?? new Folder(path);
    this.beside.set(path, folder);
    if (this.beside.size > FOLDERS_KEPT) this.beside.delete(this.beside.keys().next().value!);
    return folder;
  }

  private atRecordedPath(file: SoughtFile, path: string | undefined): Promise<Copy[]> {
    const subject = `${nameOf(file)} ${path}`;
    const copies = this.recorded.get(subject) ?? copyAt(path && wantedFor(file).check(path) === 'right' ? path : undefined);
    this.recorded.set(subject, copies);
    return copies;
  }

  private async copiesOf(file: SoughtFile, beside: Folder): Promise<Copy[]> {
    if (file.dac) return copyAt(this.places.findDac(file.dac));
    const inFolders = [beside, ...this.configured].map((folder) => folder.find(file));
    const recorded = [file.recorded_path, file.beside_image_path].map((path) => this.atRecordedPath(file, path));
    return (await Promise.all([...inFolders, ...recorded])).flat();
  }

  private async fingerprintOf(dump: string, copies: Copy[][]): Promise<string> {
    const context = join(dirname(dump), UNREAL_FILE);
    const all = [...copies, await copyAt(existsSync(context) ? context : undefined)];
    const digests = all.map((found) => [...new Set(found.map((copy) => copy.digest))].sort());
    // Only a log's stacks count, so that one that keeps growing does not empty the cache.
    const stacks = (await unityLogsIn([dirname(dump)])).filter((log) => log.stacks.length > 0);
    return digest(JSON.stringify([this.places.servers, digests, stacks]));
  }

  /** For a triage that began at `began`. `undefined` if a file came too late for it, so that its result is already behind. */
  async afterTriage(dump: string, files: SoughtFile[], began: number): Promise<string | undefined> {
    const beside = this.folderBeside(dump);
    const copies: Copy[][] = [];
    for (const file of files) {
      if (file.state === 'had' && this.places.servers.length > 0)
        await Promise.all(this.configured.map((folder) => folder.findAgain(file)));
      const found = await this.copiesOf(file, beside);
      const wasMissed = file.state === 'lacking' || file.state === 'asked-for';
      if (wasMissed && found.some(({ changed }) => changed > began - CLOCK_SLACK)) return undefined;
      copies.push(found);
    }
    return this.fingerprintOf(dump, copies);
  }

  /** As triage would, this asks again once a server's miss is forgotten. What only the engine can sign in for may be there. */
  private isOnServer(file: SoughtFile): Promise<boolean> {
    const ask = async (): Promise<boolean> => {
      if (file.dac) return (await this.places.downloadDac(file.dac, this.task)) !== undefined;
      const { path, signIn } = await this.places.download(wantedFor(file), this.launcher, this.task);
      return Boolean(path ?? signIn);
    };
    const answer = this.onServers.get(nameOf(file)) ?? ask();
    this.onServers.set(nameOf(file), answer);
    return answer;
  }

  async isUnchanged(dump: string, files: SoughtFile[], fingerprint: string): Promise<boolean> {
    const beside = this.folderBeside(dump);
    const copies = await Promise.all(files.map((file) => this.copiesOf(file, beside)));
    if ((await this.fingerprintOf(dump, copies)) !== fingerprint) return false;
    const missing = files.filter(({ state }, index) => state === 'asked-for' && copies[index]!.length === 0);
    return !(await Promise.all(missing.map((file) => this.isOnServer(file)))).includes(true);
  }
}
