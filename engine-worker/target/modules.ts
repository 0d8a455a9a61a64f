import { isSystemModule } from '../../analysis/diagnosis/ownership';
import { floorOf, records } from '../../analysis/formats/bytes';
import { imageKey } from '../../analysis/formats/pe';
import type { CodeModule } from '../../analysis/stack/world';
import { baseName } from '../../common/text';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Memory } from './memory';
import type { TargetState } from './state';

export interface LoadedModule extends CodeModule {
  /** What the engine calls it in `module!symbol`. */
  alias: string;
  /** As the target recorded it. */
  path: string;
  key: string;
}

const PARAMETERS_SIZE = 64;
const MOST_MODULES = 20_000;

/** The current process's modules. */
export class Modules {
  constructor(private readonly target: TargetState & { memory: Memory }) {}

  private read(): { loaded: LoadedModule[]; sorted: LoadedModule[]; unloaded: LoadedModule[] } {
    const { symbols } = this.target.engine;
    const [loadedCount, unloadedCount] = attempt(() => symbols.GetNumberModules()) ?? [0, 0];
    const count = Math.min(MOST_MODULES, loadedCount + unloadedCount);
    const table = Buffer.alloc(count * PARAMETERS_SIZE);
    if (count) attempt(() => symbols.GetModuleParameters(count, null, 0, table));
    const all = [...records(table, 0, count, PARAMETERS_SIZE)].map((entry, index): LoadedModule => {
      const text = (which: number): string => attempt(() => symbols.GetModuleNameStringWide(which, index, 0n)) ?? '';
      const [path, alias, size] = [text(C.DEBUG_MODNAME_IMAGE), text(C.DEBUG_MODNAME_MODULE), entry.readUInt32LE(8)];
      const name = baseName(path) || alias;
      return {
        name,
        alias,
        path,
        base: this.target.memory.fromEngine(entry.readBigUInt64LE(0)),
        size,
        key: imageKey(entry.readUInt32LE(12), size),
        system: isSystemModule(name, path, this.target.isKernel),
        ...(index >= loadedCount && { unloaded: true }),
      };
    });
    const loaded = all.slice(0, loadedCount);
    return { loaded, sorted: loaded.toSorted((a, b) => (a.base < b.base ? -1 : 1)), unloaded: all.slice(loadedCount) };
  }

  private get lists(): ReturnType<Modules['read']> {
    return this.target.whileLoaded('modules', () => this.read());
  }

  get all(): LoadedModule[] {
    return this.lists.loaded;
  }

  get main(): LoadedModule | undefined {
    return (
      this.all.find(({ base }) => base === this.target.minidump?.mainModule) ??
      this.all.find((module) => /\.exe$/i.test(module.name)) ??
      this.all[0]
    );
  }

  /** An unloaded module counts where no loaded one has taken its place. */
  at(address: bigint): LoadedModule | undefined {
    const holds = (module: LoadedModule): boolean => address >= module.base && address < module.base + BigInt(module.size);
    const { sorted, unloaded } = this.lists;
    const below = floorOf(sorted, address, (module) => module.base);
    return below && holds(below) ? below : unloaded.find(holds);
  }

  /** By the engine's name for it, or by its file's, with or without the extension. */
  named(name: string): LoadedModule | undefined {
    const wanted = name.toLowerCase();
    return this.all.find((module) =>
      [module.alias, module.name, module.name.replace(/\.\w+$/, '')].some((candidate) => candidate.toLowerCase() === wanted),
    );
  }

  version(module: LoadedModule): string | undefined {
    const info = Buffer.alloc(52);
    attempt(() =>
      this.target.engine.symbols.GetModuleVersionInformationWide(
        C.DEBUG_ANY_ID,
        this.target.memory.toEngine(module.base),
        '\\',
        info,
        info.length,
      ),
    );
    const parts = [10, 8, 14, 12].map((offset) => info.readUInt16LE(offset));
    return parts.some(Boolean) ? parts.join('.') : undefined;
  }
}
