import { linkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { removeQuietly, scratchFolder } from '../host/scratch';

/** On Windows a symbolic link needs a privilege, so a hard one comes first there, although it must stay on its volume. */
const LINKERS = process.platform === 'win32' ? [linkSync, symlinkSync] : [symlinkSync, linkSync];

/** A private folder of links to the files that one dump needs. The engine is shown it in place of crowded folders. */
export class SymbolView implements Disposable {
  readonly folder = scratchFolder();
  /** The key of the file that has each name. */
  private readonly keys = new Map<string, string>();

  /** False when the name is taken by another build, or no link can be made. */
  add({ name, key }: { name: string; key: string }, path: string): boolean {
    const link = join(this.folder, name);
    const lower = name.toLowerCase();
    if ((this.keys.get(lower) ?? key) !== key) return false;
    const linked = LINKERS.some((make) => {
      try {
        rmSync(link, { force: true });
        make(path, link);
        return true;
      } catch {
        return false;
      }
    });
    if (linked) this.keys.set(lower, key);
    // On Windows a link that the engine has open cannot be replaced, and need not be.
    return this.keys.has(lower);
  }

  [Symbol.dispose](): void {
    removeQuietly(this.folder);
  }
}
