import { isSystemModule } from '../../analysis/diagnosis/ownership';
import { floorOf } from '../../analysis/formats/bytes';
import { versionIn, VS_FIXEDFILEINFO } from '../../analysis/formats/file-version';
import { imageKey } from '../../analysis/formats/pe';
import type { CodeModule } from '../../analysis/target-reader';
import { layout, u64, type Decoded } from '../../common/layout';
import { baseName } from '../../common/text';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { DEBUG_MODULE_PARAMETERS } from '../com/structures';
import type { Memory } from './memory';
import { programPath } from './program-path';
import type { TargetState } from './state';

export interface LoadedModule extends CodeModule {
  /** What the engine calls it in `module!symbol`. */
  alias: string;
  /** As the target recorded it. */
  path: string;
  /** Its key in a symbol store. */
  key: string;
  timestamp: number;
}

interface ModuleLists {
  /** In the engine's order. */
  loaded: LoadedModule[];
  byAddress: LoadedModule[];
  unloaded: LoadedModule[];
}

const DEBUG_LAST_EVENT_INFO_UNLOAD_MODULE = layout(8, { Base: u64(0) });
/** Large programs load about a thousand. The limit is for a damaged dump, whose count can be anything. */
const MOST_MODULES = 20_000;

/** The current process's modules. */
export class Modules {
  constructor(private readonly target: TargetState & { memory: Memory }) {}

  private describe(index: number, { Base, Size, TimeDateStamp }: Decoded<typeof DEBUG_MODULE_PARAMETERS>): LoadedModule {
    const { engine, memory, isKernel } = this.target;
    const nameOf = (which: number): string => attempt(() => engine.symbols.GetModuleNameStringWide(which, index, 0n)) ?? '';
    const path = nameOf(C.DEBUG_MODNAME_IMAGE);
    const alias = nameOf(C.DEBUG_MODNAME_MODULE);
    const isBareProgram = /^[^\\/]+\.exe$/i.test(path);
    const name = baseName((isBareProgram && programPath(this.target)) || path) || alias;
    return {
      name,
      alias,
      path,
      base: memory.fromEngine(Base),
      size: Size,
      key: imageKey(TimeDateStamp, Size),
      timestamp: TimeDateStamp,
      system: isSystemModule(name, path, isKernel),
    };
  }

  /**
   * At a module's unload event its memory is gone, but the engine lists it as loaded until the next resume.
   * A breakpoint that was bound there could not be inserted, and the engine would never let the target go on.
   */
  private beingUnloaded(): bigint | undefined {
    const { engine, memory, isLive } = this.target;
    if (!isLive) return undefined;
    const info = DEBUG_LAST_EVENT_INFO_UNLOAD_MODULE.encode();
    const [type] = attempt(() => engine.control.GetLastEventInformationWide(info, info.length, null, 0)) ?? [];
    return type === C.DEBUG_EVENT_UNLOAD_MODULE ? memory.fromEngine(DEBUG_LAST_EVENT_INFO_UNLOAD_MODULE.Base.read(info)) : undefined;
  }

  private read(): ModuleLists {
    const { symbols } = this.target.engine;
    const [loadedCount, unloadedCount] = attempt(() => symbols.GetNumberModules()) ?? [0, 0];
    const count = Math.min(MOST_MODULES, loadedCount + unloadedCount);
    const table = Buffer.alloc(count * DEBUG_MODULE_PARAMETERS.size);
    if (count) attempt(() => symbols.GetModuleParameters(count, null, 0, table));
    const all = DEBUG_MODULE_PARAMETERS.decodeAll(table).map((parameters, index) => this.describe(index, parameters));
    const leaving = this.beingUnloaded();
    const loaded = all.slice(0, loadedCount).filter(({ base }) => base !== leaving);
    return {
      loaded,
      byAddress: loaded.toSorted((a, b) => (a.base < b.base ? -1 : 1)),
      unloaded: all.slice(loadedCount).map((module) => ({ ...module, unloaded: true })),
    };
  }

  private get lists(): ModuleLists {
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
    const { byAddress, unloaded } = this.lists;
    const below = floorOf(byAddress, address, (module) => module.base);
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
    const { engine, memory } = this.target;
    const info = VS_FIXEDFILEINFO.encode();
    attempt(() => engine.symbols.GetModuleVersionInformationWide(C.DEBUG_ANY_ID, memory.toEngine(module.base), '\\', info, info.length));
    return versionIn(info);
  }
}
