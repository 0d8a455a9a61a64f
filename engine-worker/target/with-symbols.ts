import type { Memory } from './memory';
import type { Modules } from './modules';
import type { TargetState } from './state';
import type { SymbolFiles } from './symbol-files';

/** The parts of a target that turn an address into a module, a function or a line. */
export interface TargetWithSymbols extends TargetState {
  readonly memory: Memory;
  readonly modules: Modules;
  readonly symbolFiles: SymbolFiles;
}
