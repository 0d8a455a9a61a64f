// Where the engine may look for symbols and images.
import type { PdbReference } from '../../analysis/formats/pe';
import * as C from '../com/constants.generated';
import { SymbolOption } from '../engine';
import type { SymbolSetup } from '../../protocol';
import type { TargetTraits } from './state';

const isRemote = (path: string): boolean => /^[\\/]{2}(?![?.]\\[a-z]:)/i.test(path);
/** A bare name, or a path from a drive letter or the system's folder. */
const isPlainlyLocal = (path: string): boolean => /^((\\\?\?\\)?[a-z]:\\|\\SystemRoot\\|\w[^:]*$)/i.test(path);

/** A path from a drive letter; or, as a cross-compiler records it, from the root. It has none of a symbol path's own signs. */
export const isOnLocalDisk = (path: string): boolean => /^([a-z]:[\\/]|\/\w)[^;*:]*$/i.test(path);

export class SymbolPath {
  private distrusting = false;
  /** The engine does not look for a PDB at the path that its image names. */
  ignoresRecorded = false;

  constructor(private readonly target: TargetTraits) {}

  set({ folders, crowded }: SymbolSetup): void {
    const shown = crowded ? [crowded.view, ...folders.filter((folder) => !crowded.folders.includes(folder))] : folders;
    // No image path is set: the engine looks for images along this one too.
    this.target.engine.symbols.SetSymbolPathWide(shown.join(';'));
  }

  add(folders: string[]): void {
    if (folders.length === 0) return;
    const { symbols } = this.target.engine;
    symbols.SetSymbolPathWide([...new Set([...symbols.GetSymbolPathWide().split(';'), ...folders])].join(';'));
  }

  /** A dump must not make us contact a host that it names. */
  distrust(recorded: PdbReference[]): void {
    const { control, symbols } = this.target.engine;
    this.distrusting = true;
    control.AddEngineOptions(C.DEBUG_ENGOPT_DISALLOW_NETWORK_PATHS);
    this.ignoresRecorded = recorded.length === 0 || recorded.some(({ path }) => isRemote(path));
    if (this.ignoresRecorded) symbols.AddSymbolOptions(SymbolOption.ignoreRecordedPath);
    else symbols.RemoveSymbolOptions(SymbolOption.ignoreRecordedPath);
  }

  /** Undoes that, for a worker that may have had a dump open. */
  trust(): void {
    const { control, symbols } = this.target.engine;
    control.RemoveEngineOptions(C.DEBUG_ENGOPT_DISALLOW_NETWORK_PATHS);
    symbols.RemoveSymbolOptions(SymbolOption.ignoreRecordedPath);
  }

  /** Adds a folder, and keeps it only if `isUseful`: each one slows the engine's search for every image. */
  tryFolder(folder: string, isUseful: () => boolean): void {
    const { symbols } = this.target.engine;
    const before = symbols.GetSymbolPathWide();
    this.add([folder]);
    if (!isUseful()) symbols.SetSymbolPathWide(before);
  }

  /**
   * Lets the engine's symsrv reach a server while `load` loads one module. That opens the network to the engine, which also
   * tries the module's recorded path; so a dump's module must have a local one.
   */
  throughServer(element: string, recordedPath: string, load: () => void): void {
    if (this.distrusting && !isPlainlyLocal(recordedPath)) return;
    const { control, symbols } = this.target.engine;
    const path = symbols.GetSymbolPathWide();
    const options = symbols.GetSymbolOptions();
    try {
      if (this.distrusting) symbols.AddSymbolOptions(SymbolOption.ignoreRecordedPath);
      control.RemoveEngineOptions(C.DEBUG_ENGOPT_DISALLOW_NETWORK_PATHS);
      symbols.SetSymbolPathWide(`${path};${element}`);
      load();
    } finally {
      symbols.SetSymbolPathWide(path);
      symbols.SetSymbolOptions(options);
      if (this.distrusting) control.AddEngineOptions(C.DEBUG_ENGOPT_DISALLOW_NETWORK_PATHS);
    }
  }
}
