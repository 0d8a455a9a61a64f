// Which PDB and image each module has, and why not.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Pdb } from '../../analysis/formats/pdb';
import { Directory, parseImage, type Image, type PdbReference } from '../../analysis/formats/pe';
import { hex } from '../../common/hex';
import { openFile, type OpenFile } from '../../common/open-file';
import { baseName, matchesWildcard } from '../../common/text';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import type { FilesFound, Module, ModuleIdentity, SymbolAnswer, SymbolSetup } from '../../protocol';
import type { LoadedModule } from './modules';
import { SymbolPath } from './symbol-path';
import type { Target } from './target';

/** The supervisor's downloads have limits of their own; this one is for a supervisor that has gone quiet. */
const LONGEST_FETCH = 15 * 60_000;

export class SymbolFiles implements Disposable {
  private setup: SymbolSetup = { folders: [], ask: false };
  private readonly asked = new Map<string, string | undefined>();
  private readonly files = new Map<string, { file: OpenFile; pdb?: Pdb } | undefined>();
  /** Where each module's PDB really lies, when the engine has it through a link. */
  private readonly origins = new Map<bigint, string>();
  readonly path: SymbolPath;

  constructor(private readonly target: Target) {
    this.path = new SymbolPath(target);
  }

  configure(setup: SymbolSetup): void {
    this.setup = setup;
    this.asked.clear();
    this.path.set(setup);
  }

  isFilteredOut(module: LoadedModule): boolean {
    const { filter } = this.setup;
    if (filter?.beside && this.target.isLive && existsSync(module.path.replace(/\.\w+$/, '.pdb'))) return false;
    return filter !== undefined && filter.modules.some((pattern) => matchesWildcard(pattern, module.name)) === (filter.mode === 'exclude');
  }

  private symbolType(module: LoadedModule): number {
    const [base, parameters] = [Buffer.alloc(8), Buffer.alloc(64)];
    base.writeBigUInt64LE(this.target.memory.toEngine(module.base));
    attempt(() => this.target.engine.symbols.GetModuleParameters(1, base, 0, parameters));
    return parameters.readUInt32LE(24);
  }

  /** Loads the module's symbols from the folders, if that has not been tried. */
  load(module: LoadedModule): 'pdb' | 'exports' | 'none' {
    return this.target.whileLoaded(`symbols ${module.base}`, () => {
      if (module.unloaded || this.isFilteredOut(module)) return 'none';
      attempt(() => this.target.engine.symbols.GetNameByOffsetWide(this.target.memory.toEngine(module.base + 0x1000n)));
      const type = this.symbolType(module);
      return type === C.DEBUG_SYMTYPE_PDB || type === C.DEBUG_SYMTYPE_DIA
        ? 'pdb'
        : [C.DEBUG_SYMTYPE_NONE, C.DEBUG_SYMTYPE_DEFERRED].includes(type)
          ? 'none'
          : 'exports';
    });
  }

  /** The image's headers, from the target's memory or from the file that the engine has mapped. */
  image(module: LoadedModule): Image | undefined {
    const known = this.target.whileLoaded(`image ${module.base}`, (): { image?: Image } => ({}));
    // An absence is not remembered: loading the symbols may map the file.
    return (known.image ??= module.unloaded
      ? undefined
      : parseImage((offset, size) => this.target.memory.read(module.base + BigInt(offset), size), 'memory'));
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

  private reference(module: LoadedModule): PdbReference | undefined {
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

  private ask(modules: LoadedModule[], onDisk: boolean): Map<LoadedModule, FilesFound> {
    const wanted = modules.map((module): ModuleIdentity => {
      const needs = onDisk
        ? { needsImage: true, onDisk }
        : { needsImage: !this.hasUnwindData(module), hasPdb: this.load(module) === 'pdb' };
      const pdb = onDisk ? this.recordedReference(module) : this.reference(module);
      return {
        base: hex(module.base),
        image: module.name,
        imageKey: module.key,
        pdb: pdb && { name: baseName(pdb.path), key: pdb.key },
        ...needs,
      };
    });
    const answer = link.ask<SymbolAnswer>(() => link.send({ wanted }), LONGEST_FETCH);
    link.checkCancelled();
    const found = new Map(modules.map((module) => [module, answer?.[hex(module.base)] ?? { arrived: false }]));
    this.path.add([...found.values()].flatMap(({ folders = [] }) => folders));
    for (const [{ base }, { pdb }] of found) if (pdb) this.origins.set(base, pdb);
    return found;
  }

  /** Has the supervisor search the crowded folders for the modules' files; by default, all. Returns the modules that must be loaded again. */
  gather(modules?: LoadedModule[]): LoadedModule[] {
    if (!this.setup.crowded?.folders.length) return [];
    const found = this.ask(modules ?? this.target.modules.all, true);
    // Even a module whose symbols are deferred: the engine remembers that a read of its memory found no image.
    return [...found.keys()].filter((module) => found.get(module)!.arrived && (this.isDeferred(module) || this.lacksFiles(module)));
  }

  /** Has the supervisor fetch what these modules lack, all at once and in this order. True when something arrived. */
  fetch(modules: (LoadedModule | undefined)[]): boolean {
    if (!this.setup.ask) return false;
    const wanted = [...new Set(modules)].filter(
      (module): module is LoadedModule =>
        module !== undefined &&
        !module.unloaded &&
        !this.asked.has(module.name + module.key) &&
        !this.isFilteredOut(module) &&
        this.lacksFiles(module),
    );
    if (wanted.length === 0) return false;
    const found = this.ask(wanted, false);
    for (const [module, { arrived, reason, signIn }] of found) {
      this.asked.set(module.name + module.key, reason);
      if (signIn) {
        // What symsrv brings stays in the cache. The engine drops it when the network is shut again, and loads it from there.
        this.path.throughServer(signIn, module.path, () => (this.reload([module]), this.load(module)));
        this.gather([module]);
      }
      if (arrived || signIn) this.reload([module]);
    }
    return [...found.values()].some(({ arrived, signIn }) => arrived || signIn);
  }

  /** The same for each `module!` that an expression or a command names. */
  fetchNamedIn(text: string): void {
    if (this.setup.ask && text.includes('!'))
      this.fetch([...text.slice(0, 4096).matchAll(/(?<![\w.])([\w.]+)!(?!=)/g)].map((match) => this.target.modules.named(match[1]!)));
  }

  reload(modules: LoadedModule[]): void {
    if (modules.length === 0) return;
    this.target.symbolsChanged();
    // The file's name comes from the target, and the engine would take switches in it.
    for (const { name, alias } of modules)
      attempt(() => this.target.engine.symbols.ReloadWide(/^\w[^"/;]*$/.test(name) ? `"${name}"` : alias));
    this.target.symbolsChanged();
  }

  private open(path: string): Pdb | undefined {
    if (!this.files.has(path)) {
      try {
        const file = openFile(path);
        this.files.set(path, { file, pdb: Pdb.open(file.read) });
      } catch {
        this.files.set(path, undefined);
      }
    }
    return this.files.get(path)?.pdb;
  }

  pdbPath(module: LoadedModule): string | undefined {
    if (this.load(module) !== 'pdb') return undefined;
    const { engine, memory } = this.target;
    return this.target.whileLoaded(`pdb ${module.base}`, () => {
      const path = attempt(() =>
        engine.symbols.GetModuleNameStringWide(C.DEBUG_MODNAME_SYMBOL_FILE, C.DEBUG_ANY_ID, memory.toEngine(module.base)),
      );
      const isLink = path !== undefined && dirname(path).toLowerCase() === this.setup.crowded?.view.toLowerCase();
      return (isLink && this.origins.get(module.base)) || path;
    });
  }

  pdb(module: LoadedModule): Pdb | undefined {
    // A debug server's files are on its own computer.
    const path = this.target.isRemoteClient ? undefined : this.pdbPath(module);
    return path ? this.open(path) : undefined;
  }

  isDeferred(module: LoadedModule): boolean {
    return this.symbolType(module) === C.DEBUG_SYMTYPE_DEFERRED;
  }

  status(module: LoadedModule): Pick<Module, 'symbols' | 'pdb_path' | 'reason'> {
    if (this.isFilteredOut(module)) return { symbols: 'none', reason: 'The module filter excludes it.' };
    const symbols = this.load(module);
    if (symbols === 'pdb') return { symbols, pdb_path: this.pdbPath(module) };
    const wanted = this.reference(module);
    const name = wanted ? baseName(wanted.path) : module.name.replace(/\.\w+$/, '.pdb');
    const folders = [...this.setup.folders, ...(this.target.isLive ? [dirname(module.path)] : [])];
    const other =
      /^[^:]+$/.test(name) &&
      folders
        .map((folder) => join(folder, name))
        .find((path) => existsSync(path) && !existsSync(join(path, '.', wanted?.key ?? '?')) && this.open(path));
    const found = other ? this.open(other)?.key : undefined;
    if (wanted && other && found !== wanted.key)
      return {
        symbols: 'mismatched',
        pdb_path: other,
        reason: `The ${name} that was found is from another build: it is ${found}, and ${wanted.key} is needed.`,
      };
    const searched = this.asked.get(module.name + module.key) ?? `${name} is in none of the symbol folders.`;
    if (wanted) return { symbols, reason: other ? `${name} matches, but the engine could not load it; it may be damaged.` : searched };
    return {
      symbols,
      reason: this.image(module) ? 'The image was built without a PDB.' : 'The image is missing, and only it names the PDB.',
    };
  }

  [Symbol.dispose](): void {
    for (const entry of this.files.values()) entry?.file[Symbol.dispose]();
    this.files.clear();
  }
}
