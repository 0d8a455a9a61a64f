import { basename, dirname, join, resolve } from 'node:path';
import { Aliases } from '../aliases';
import type { PathMap } from '../launcher';

/** Characters that Windows forbids in a name, and `;`, which splits search paths. */
// eslint-disable-next-line no-control-regex
const FORBIDDEN_CHARACTER = /[\\:*?"<>|;\0-\x1f]/;
const TRAILING_DOT_OR_SPACE = /[. ](\/|$)/;
const DEVICE_NAME = /(^|\/)(con|prn|aux|nul|com\d|lpt\d)(\.|\/|$)/i;

/** MAX_PATH is 260. This leaves room for `NAME/KEY/NAME`, which the engine appends to a symbol folder. */
const LONGEST_PATH = 150;
/** What is left of that after an alias of the folder, which takes about 50. */
const LONGEST_NAME = 100;

const isInvalidOnWindows = (path: string): boolean =>
  [FORBIDDEN_CHARACTER, TRAILING_DOT_OR_SPACE, DEVICE_NAME].some((rule) => rule.test(path));

/** The Unix path behind `Z:\a`, `\\?\Z:\a` or `\a`. Any other path is not one of this computer's. */
function unixPath(path: string): string | undefined {
  const onDriveZ = /^(?:\\\\\?\\)?z:([\\/].*)$/is.exec(path)?.[1];
  const withoutDrive = /^\\[^\\]/.test(path) ? path : undefined;
  return (onDriveZ ?? withoutDrive)?.replaceAll('\\', '/');
}

/** Wine shows the Unix root as drive Z. */
export function winePaths(): PathMap {
  const aliases = new Aliases();
  const validOnWindows = (path: string): string => {
    if (!isInvalidOnWindows(path) && path.length <= LONGEST_PATH) return path;
    const name = basename(path);
    // The file's own name is kept where it can be: an image is known by it.
    return isInvalidOnWindows(name) || name.length > LONGEST_NAME ? aliases.for(path) : join(aliases.for(dirname(path)), name);
  };
  return {
    toEngine: (path) => (/^[a-z]:\\/i.test(path) ? path : `Z:${validOnWindows(resolve(path)).replaceAll('/', '\\')}`),
    fromEngine: (path) => {
      const local = unixPath(path);
      return local === undefined ? path : aliases.resolve(local);
    },
  };
}
