// Which PDB and image each module has, and why not.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SymFile } from '../../analysis/breakpad/sym-file';
import type { Pdb } from '../../analysis/formats/pdb';
import { Directory, parseImage, type Image, type PdbReference } from '../../analysis/formats/pe';
import { hex } from '../../common/hex';
import { baseName, matchesWildcard } from '../../common/text';
import type { FilesFound, Module, ModuleIdentity, SymbolAnswer, SymbolSetup } from '../../protocol';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { DEBUG_MODULE_PARAMETERS } from '../com/structures';
import { link } from '../io/link';
import { damagedPdbIn } from './damaged-pdb';
import type { Memory } from './memory';
import type { LoadedModule, Modules } from './modules';
import { PdbFiles } from './pdb-files';
import type { TargetState } from './state';
import { lookUpSym, type SymLookup } from './sym-files';
import { isOnLocalDisk, SymbolPath } from './symbol-path';

/** Longer than the supervisor lets one download take: it is for a supervisor that has gone quiet. */
export const LONGEST_FETCH = 15 * 60_000;
/** Judged: far more than a look into local folders takes. A live target may be waiting meanwhile. */
const LONGEST_LOOKUP = 5000;
/** A rejected PDB from the cache is downloaded again; a rejected download is removed. */
const REJECTION_ROUNDS = 2;
/** Where an image's first section usually starts. Asking for a name there makes the engine load deferred symbols. */
const FIRST_SECTION = 0x1000n;
/** Bounds the search for `module!` in a pasted script. */
const LONGEST_TEXT = 4096;

const PDB_TYPES = [C.DEBUG_SYMTYPE_PDB, C.DEBUG_SYMTYPE_DIA];

const identityOf = ({ name, key }: LoadedModule): string => `${name} ${key}`;

export class SymbolFiles implements Disposable {
  private setup: SymbolSetup = { folders: [], ask: false };
  /** The modules that a fetch has been tried for, and why each has no PDB. */
  private readonly fetched = new Map<string, string | undefined>();
  /** The modules that the supervisor has looked for on this computer. */
  private readonly lookedUp = new Set<string>();
  private readonly triedRecorded = new Set<string>();
  private readonly pdbFiles = new PdbFiles();
  /** Where each module's PDB really lies, when the engine has it through a link. */
  private readonly origins = new Map<bigint, string>();
  /** The Breakpad symbol files that the supervisor has found. */
  private readonly symPaths = new Map<string, string>();
  readonly path: SymbolPath;

  constructor(private readonly target: TargetState & { readonly memory: Memory; readonly modules: Modules }) {
    this.path = new SymbolPath(target);
  }

  /** There is somewhere to fetch from. */
  get canFetch(): boolean {
    return this.setup.ask;
  }

  get folders(): string[] {
    return this.setup.folders;
  }

  configure(setup: SymbolSetup): void {
    this.setup = setup;
    this.fetched.clear();
    this.lookedUp.clear();
    this.symPaths.clear();
    this.triedRecorded.clear();
    this.path.set(setup);
  }

  isFilteredOut(module: LoadedModule): boolean {
    const { filter } = this.setup;
    if (filter?.beside && this.target.isLive && existsSync(module.path.replace(/\.\w+$/, '.pdb'))) return false;
    return filter !== undefined && filter.modules.some((pattern) => matchesWildcard(pattern, module.name)) === (filter.mode === 'exclude');
  }

  private symbolType(module: { base: bigint }): number {
    const base = Buffer.alloc(8);
    const parameters = DEBUG_MODULE_PARAMETERS.encode();
    base.writeBigUInt64LE(this.target.memory.toEngine(module.base));
    attempt(() => this.target.engine.symbols.GetModuleParameters(1, base, 0, parameters));
    return DEBUG_MODULE_PARAMETERS.SymbolType.read(parameters);
  }

  /** Loads the module's symbols from the folders, if that has not been tried. */
  load(module: LoadedModule): 'pdb' | 'exports' | 'none' {
    return this.target.whileLoaded(`symbols ${module.base}`, () => {
      if (module.unloaded || this.isFilteredOut(module)) return 'none';
      this.lookUpInStores(module);
      const symbols = this.loadDeferred(module);
      const folder = symbols === 'pdb' ? undefined : this.recordedFolder(module);
      if (folder === undefined) return symbols;
      this.tryRecordedFolder(module, folder);
      return this.loadDeferred(module);
    });
  }

  private loadDeferred(module: LoadedModule): 'pdb' | 'exports' | 'none' {
    attempt(() => this.target.engine.symbols.GetNameByOffsetWide(this.target.memory.toEngine(module.base + FIRST_SECTION)));
    const type = this.symbolType(module);
    if (PDB_TYPES.includes(type)) return 'pdb';
    return type === C.DEBUG_SYMTYPE_NONE || type === C.DEBUG_SYMTYPE_DEFERRED ? 'none' : 'exports';
  }

  /** Where the module says that its PDB is, if the engine has not looked there. */
  private recordedFolder(module: LoadedModule): string | undefined {
    const { ignoresRecorded } = this.path;
    if (!ignoresRecorded && (module.system || this.target.isLive)) return undefined;
    const recorded = this.reference(module)?.path;
    if (recorded === undefined) return undefined;
    // In a trace, an image or a kernel dump, only the images name their PDBs. So each path is judged when its module is loaded.
    if (isOnLocalDisk(recorded)) return ignoresRecorded ? dirname(recorded) : undefined;
    // rustc records only the PDB's name, and leaves the file beside the image.
    const isBeside = recorded === baseName(recorded) && isOnLocalDisk(module.path) && existsSync(join(dirname(module.path), recorded));
    return isBeside ? dirname(module.path) : undefined;
  }

  private tryRecordedFolder(module: LoadedModule, folder: string): void {
    if (this.triedRecorded.has(identityOf(module))) return;
    this.triedRecorded.add(identityOf(module));
    this.path.tryFolder(folder, () => {
      this.defer(module);
      return this.loadDeferred(module) === 'pdb';
    });
  }

  /** The image's headers, from the target's memory or from the file that the engine has mapped. */
  image(module: LoadedModule): Image | undefined {
    const known = this.target.whileLoaded(`image ${module.base}`, (): { image?: Image } => ({}));
    // An absence is not remembered: loading the symbols may map the file.
    if (!module.unloaded)
      known.image ??= parseImage((offset, size) => this.target.memory.read(module.base + BigInt(offset), size), 'memory');
    return known.image;
  }

  hasUnwindData(module: LoadedModule): boolean {
    return this.target.whileLoaded(`unwind ${module.base}`, () => {
      this.load(module);
      const image = this.image(module);
      const table = image?.directory(Directory.exception);
      const readable = (rva: number): boolean => this.target.memory.exact(module.base + BigInt(rva), 4) !== undefined;
      if (!image || !table) return false;
      return table.size ? readable(table.rva) && readable(table.rva + table.size - 4) : readable(image.sections[0]?.rva ?? 0);
    });
  }

  reference(module: LoadedModule): PdbReference | undefined {
    return this.target.minidump?.pdbs.get(module.base) ?? this.image(module)?.pdb;
  }

  /** The same from the dump alone. In a small one, a read of an image's headers would start the engine's search for the file. */
  private recordedReference(module: LoadedModule): PdbReference | undefined {
    const { minidump, engine } = this.target;
    if (minidump) return minidump.pdbs.get(module.base);
    return engine.control.GetDebuggeeType()[1] === C.DEBUG_DUMP_SMALL ? undefined : this.reference(module);
  }

  private lacksFiles(module: LoadedModule): boolean {
    return this.load(module) !== 'pdb' || !this.hasUnwindData(module);
  }

  private identify(module: LoadedModule, pdb: PdbReference | undefined): Omit<ModuleIdentity, 'needsImage'> {
    return { base: hex(module.base), image: module.name, imageKey: module.key, pdb: pdb && { name: baseName(pdb.path), key: pdb.key } };
  }

  /** Puts what the supervisor finds on the engine's path. */
  private ask(modules: LoadedModule[], describe: (module: LoadedModule) => ModuleIdentity, limit: number): Map<LoadedModule, FilesFound> {
    const answer = link.ask<SymbolAnswer>({ wanted: modules.map(describe) }, limit);
    link.checkCancelled();
    const found = new Map(modules.map((module) => [module, answer?.[hex(module.base)] ?? { arrived: false }]));
    this.path.add([...found.values()].flatMap(({ folders = [] }) => folders));
    for (const [{ base }, { pdb }] of found) if (pdb) this.origins.set(base, pdb);
    for (const [module, { sym }] of found) if (sym) this.symPaths.set(identityOf(module), sym);
    return found;
  }

  /** Has the supervisor search the folders that the engine is not to search, or may not be able to. Nothing is downloaded. */
  private lookUp(modules: LoadedModule[], limit: number): Map<LoadedModule, FilesFound> {
    const describe = (module: LoadedModule): ModuleIdentity => ({
      ...this.identify(module, this.recordedReference(module)),
      needsImage: !this.target.isLive,
      onDisk: true,
    });
    const found = this.ask(modules, describe, limit);
    for (const module of modules) this.lookedUp.add(identityOf(module));
    return found;
  }

  /** For modules that have come since the target was opened: before the engine looks for their symbols, it is shown where they are. */
  private lookUpInStores(module: LoadedModule): void {
    if (this.setup.hasStores && !this.lookedUp.has(identityOf(module)) && this.isDeferred(module)) this.lookUp([module], LONGEST_LOOKUP);
  }

  /** Looks up the modules' files on this computer; by default, all. Returns the modules that must be loaded again. */
  gather(modules?: LoadedModule[]): LoadedModule[] {
    if (!this.setup.crowded?.folders.length && !this.setup.hasStores) return [];
    const found = this.lookUp(modules ?? this.target.modules.all, LONGEST_FETCH);
    // Where symbols are deferred, the engine has yet to look for the PDB. But it remembers that a read of memory found no image.
    const isBehind = (module: LoadedModule, { arrived, image }: FilesFound): boolean =>
      arrived && (this.isDeferred(module) ? image !== undefined : this.lacksFiles(module));
    return [...found].filter(([module, files]) => isBehind(module, files)).map(([module]) => module);
  }

  /** What symsrv brings stays in the cache. The engine drops it when the network is shut again, and loads it from there. */
  private fetchWithSignIn(module: LoadedModule, element: string): void {
    this.path.throughServer(element, module.path, () => {
      this.reload([module]);
      this.load(module);
    });
    this.gather([module]);
  }

  /** One question to the supervisor. Returns the modules for which something arrived, and whether that was a PDB. */
  private download(modules: LoadedModule[], pdbRejected: boolean): { module: LoadedModule; gotPdb: boolean }[] {
    const describe = (module: LoadedModule): ModuleIdentity => ({
      ...this.identify(module, this.reference(module)),
      needsImage: !pdbRejected && !this.hasUnwindData(module),
      hasPdb: this.load(module) === 'pdb',
      pdbRejected,
    });
    const changed = [];
    for (const [module, { arrived, pdb, reason, signIn }] of this.ask(modules, describe, LONGEST_FETCH)) {
      this.fetched.set(identityOf(module), reason);
      if (signIn) this.fetchWithSignIn(module, signIn);
      if (!arrived && !signIn) continue;
      this.reload([module]);
      changed.push({ module, gotPdb: pdb !== undefined });
    }
    return changed;
  }

  /** Has the supervisor fetch what these modules lack, all at once and in this order. True when something arrived. */
  fetch(modules: (LoadedModule | undefined)[]): boolean {
    // The engine would not find, by itself, a PDB that lies at its recorded path.
    if (this.path.ignoresRecorded) for (const module of modules) if (module) this.load(module);
    // The engine may have tried a module by itself, before it was shown the module's place in a store.
    const mayFind = (module: LoadedModule): boolean =>
      this.setup.ask || (Boolean(this.setup.hasStores) && !this.lookedUp.has(identityOf(module)));
    const wanted = [...new Set(modules)].filter(
      (module): module is LoadedModule =>
        module !== undefined &&
        mayFind(module) &&
        !module.unloaded &&
        !this.fetched.has(identityOf(module)) &&
        !this.isFilteredOut(module) &&
        this.lacksFiles(module),
    );
    if (wanted.length === 0) return false;
    let changed = this.download(wanted, false);
    const somethingArrived = changed.length > 0;
    for (let round = 0; round < REJECTION_ROUNDS; round++) {
      const rejected = changed.filter(({ module, gotPdb }) => gotPdb && this.load(module) !== 'pdb').map(({ module }) => module);
      if (rejected.length === 0) break;
      changed = this.download(rejected, true);
    }
    return somethingArrived;
  }

  /** The same for each `module!` that an expression or a command names. */
  fetchNamedIn(text: string): void {
    if (!text.includes('!')) return;
    const names = [...text.slice(0, LONGEST_TEXT).matchAll(/(?<![\w.])([\w.]+)!(?!=)/g)].map((match) => match[1]!);
    this.fetch(names.map((name) => this.target.modules.named(name)));
  }

  /** Makes the engine drop a module's symbols, and look for them again when they are next needed. */
  private defer({ path, alias }: LoadedModule): void {
    const name = baseName(path);
    // The file's name comes from the target, and the engine would take switches in it.
    attempt(() => this.target.engine.symbols.ReloadWide(/^\w[^"/;]*$/.test(name) ? `"${name}"` : alias));
  }

  reload(modules: LoadedModule[]): void {
    if (modules.length === 0) return;
    this.target.symbolsChanged();
    for (const module of modules) this.defer(module);
    this.target.symbolsChanged();
  }

  pdbPath(module: LoadedModule): string | undefined {
    if (this.load(module) !== 'pdb') return undefined;
    const { engine, memory } = this.target;
    return this.target.whileLoaded(`pdb ${module.base}`, () => {
      const path = attempt(() =>
        engine.symbols.GetModuleNameStringWide(C.DEBUG_MODNAME_SYMBOL_FILE, C.DEBUG_ANY_ID, memory.toEngine(module.base)),
      );
      const isLink = path !== undefined && dirname(path).toLowerCase() === this.setup.crowded?.view.toLowerCase();
      const origin = this.origins.get(module.base);
      // The engine also puts paths in lower case.
      return origin && (isLink || origin.toLowerCase() === path?.toLowerCase()) ? origin : path;
    });
  }

  pdb(module: LoadedModule): Pdb | undefined {
    // A debug server's files are on its own computer.
    const path = this.target.isRemoteClient ? undefined : this.pdbPath(module);
    return path ? this.target.whileLoaded(`parsed ${path}`, () => this.pdbFiles.get(path)) : undefined;
  }

  private symLookup(module: LoadedModule): SymLookup {
    return this.target.whileLoaded(`sym ${module.base}`, () => {
      const lacksPdb = !module.unloaded && !this.isFilteredOut(module) && this.load(module) !== 'pdb';
      const pdb = lacksPdb ? this.reference(module) : undefined;
      if (!pdb) return {};
      const { folders, crowded } = this.setup;
      const small = folders.filter((folder) => !crowded?.folders.includes(folder) && isOnLocalDisk(folder));
      return lookUpSym(
        pdb,
        this.symPaths.get(identityOf(module)),
        small,
        (path) => (offset, size) => this.pdbFiles.read(path, offset, size),
      );
    });
  }

  /** The Breakpad symbol file of a module that has no PDB. */
  sym(module: LoadedModule): SymFile | undefined {
    return this.symLookup(module).file;
  }

  /** Asks the engine, and makes it load nothing. */
  hasLoadedPdb(base: bigint): boolean {
    return PDB_TYPES.includes(this.symbolType({ base }));
  }

  /** The supervisor has been asked to fetch what it lacks. */
  hasAskedFor(module: LoadedModule): boolean {
    return this.fetched.has(identityOf(module));
  }

  isDeferred(module: LoadedModule): boolean {
    return this.symbolType(module) === C.DEBUG_SYMTYPE_DEFERRED;
  }

  private foldersFor(module: LoadedModule): string[] {
    return [...this.setup.folders, ...(this.target.isLive ? [dirname(module.path)] : [])];
  }

  /** A PDB of this name that lies loose in a symbol folder, whichever build it is from. */
  private looseFile(module: LoadedModule, name: string): { path: string; key?: string } | undefined {
    // A colon would name a drive or a stream.
    if (name.includes(':')) return undefined;
    for (const folder of this.foldersFor(module)) {
      const path = join(folder, name);
      const pdb = this.pdbFiles.get(path);
      if (pdb) return { path, key: pdb.key };
    }
    return undefined;
  }

  status(module: LoadedModule): Pick<Module, 'symbols' | 'pdb_path' | 'reason'> {
    if (this.isFilteredOut(module)) return { symbols: 'none', reason: 'The module filter excludes it.' };
    const symbols = this.load(module);
    if (symbols === 'pdb') return { symbols, pdb_path: this.pdbPath(module) };
    const { status } = this.symLookup(module);
    if (status) return status;
    const wanted = this.reference(module);
    if (!wanted) {
      const reason = this.image(module) ? 'The image was built without a PDB.' : 'The image is missing, and only it names the PDB.';
      return { symbols, reason };
    }
    const name = baseName(wanted.path);
    const damaged = damagedPdbIn(this.foldersFor(module), name, wanted.key);
    if (damaged) return { symbols, pdb_path: damaged.path, reason: damaged.reason };
    const loose = this.looseFile(module, name);
    if (!loose) return { symbols, reason: this.fetched.get(identityOf(module)) ?? `${name} is in none of the symbol folders.` };
    if (loose.key === wanted.key) return { symbols, reason: `${name} matches, but the engine could not load it; it may be damaged.` };
    return {
      symbols: 'mismatched',
      pdb_path: loose.path,
      reason: `The ${name} that was found is from another build: it is ${loose.key}, and ${wanted.key} is needed.`,
    };
  }

  /** Closes the files that we have been reading, before the worker waits or the target runs. */
  closeFiles(): void {
    this.pdbFiles.close();
  }

  [Symbol.dispose](): void {
    this.closeFiles();
  }
}
