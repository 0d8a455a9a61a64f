import { symlinkSync } from 'node:fs';
import { extname, join } from 'node:path';
import { scratchFolder } from './scratch';

/** Plain names for paths that the engine cannot take as they are. */
export class Aliases {
  private readonly byTarget = new Map<string, string>();

  for(target: string): string {
    let alias = this.byTarget.get(target);
    if (!alias) {
      // The engine tells some kinds of file by their extension, so a plain one is kept.
      const extension = /^\.\w{1,8}$/.test(extname(target)) ? extname(target) : '';
      alias = join(scratchFolder(), `alias${extension}`);
      // On Windows only folders get here, and a junction needs no privilege.
      symlinkSync(target, alias, 'junction');
      this.byTarget.set(target, alias);
    }
    return alias;
  }

  resolve(path: string): string {
    for (const [target, alias] of this.byTarget) if (path.startsWith(alias)) return target + path.slice(alias.length);
    return path;
  }
}
