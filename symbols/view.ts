import { linkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { removeQuietly, scratchFolder } from '../host/scratch';

/** A private folder of links to the files that one dump needs. The engine is shown it in place of crowded folders. */
export class SymbolView implements Disposable {
  readonly folder = scratchFolder();
  /** The key of the file that has each name. */
  private readonly keys = new Map<string, string>();

  /**
   * False when the name is taken by another build, or no link can be made. On Windows a symbolic link needs a privilege,
   * and a hard one stays on its volume.
   */
  add({ name, key }: { name: string; key: string }, path: string): boolean {
    const [link, lower] = [join(this.folder, name), name.toLowerCase()];
    if ((this.keys.get(lower) ?? key) !== key) return false;
    const linked = [symlinkSync, linkSync].some((make) => {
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
