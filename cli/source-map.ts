import { resolve } from 'node:path';
import { badArgument } from '../common/errors/session';

/** Each entry is `FROM=TO`. A relative TO starts at `base`. */
export function parseSourceMap(entries: string[] = [], base = ''): [from: string, to: string][] {
  return entries.map((entry) => {
    const [, from, to] = /^([^=]+)=(.+)$/.exec(entry) ?? [];
    if (!from || !to)
      throw badArgument(
        `--source-map ${entry} does not name two folders.`,
        'Give the one in the PDB and the one here, as in D:\\build\\app=C:\\src\\app.',
      );
    return [from, resolve(base, to)];
  });
}
