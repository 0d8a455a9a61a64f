// Why Windows' loader has refused a program. It gives only a status, so the program's imports are followed here as it follows them.
import { basename, dirname, join } from 'node:path';
import { parseImage } from '../../analysis/formats/pe';
import { parseExports, parseImports, readingByRva, type Export, type ImportedDll } from '../../analysis/formats/pe-imports';
import { openFile } from '../../common/open-file';
import type { LaunchSpec } from '../../protocol';
import { EXCEPTION_WINE_STUB } from '../wine';

/** What each status says by itself. */
const LOADER_FAILURES = new Map([
  [0xc0000135, 'a DLL that it needs was not found (STATUS_DLL_NOT_FOUND)'],
  [0xc0000138, 'a DLL lacks an ordinal that it needs (STATUS_ORDINAL_NOT_FOUND)'],
  [0xc0000139, 'a DLL lacks a function that it needs (STATUS_ENTRYPOINT_NOT_FOUND)'],
  [0xc000007b, 'it, or a DLL that it needs, is damaged or built for another processor (STATUS_INVALID_IMAGE_FORMAT)'],
]);
const IMAGE_FILE_MACHINE_I386 = 0x14c;
/** Names of API sets, which are no files. */
const API_SET = /^(api|ext)-ms-/i;
/** More would bury the first, which is mostly the cause of the rest. */
const MOST_LISTED = 5;

interface Folder {
  path: string;
  /** Follows "in". */
  description: string;
  isSystem?: boolean;
}

interface ImageFile {
  machine: number;
  imports: ImportedDll[];
  exports?: Set<Export>;
}

/** `undefined` if there is no such file. */
function readImage(path: string): ImageFile | 'damaged' | undefined {
  let file;
  try {
    file = openFile(path);
  } catch {
    return undefined;
  }
  using _open = file;
  const image = parseImage(file.read, 'file');
  if (!image) return 'damaged';
  const read = readingByRva(file.read, image);
  return { machine: image.machine, imports: parseImports(read, image) ?? [], exports: parseExports(read, image) };
}

/** In the order of Windows' standard search. */
function searchFolders(program: string, machine: number, { cwd = process.cwd(), env = {} }: LaunchSpec): Folder[] {
  const windows = process.env.SystemRoot ?? 'C:\\Windows';
  const given = Object.entries(env).find(([name]) => name.toUpperCase() === 'PATH');
  const onPath = ((given ? given[1] : process.env.PATH) ?? '').split(';').filter(Boolean);
  const system = [machine === IMAGE_FILE_MACHINE_I386 ? 'SysWOW64' : 'System32', 'System', '.'];
  return [
    { path: dirname(program), description: "the program's folder" },
    ...system.map((name) => ({ path: join(windows, name), description: "Windows' folder", isSystem: true })),
    { path: cwd, description: 'the working folder' },
    ...onPath.map((path) => ({ path, description: `${path}, on PATH,` })),
  ];
}

class DependencyWalk {
  readonly problems: string[] = [];
  private readonly found = new Map<string, { dll: ImageFile; folder: Folder } | undefined>();

  constructor(
    private readonly machine: number,
    private readonly folders: Folder[],
  ) {}

  /** The loader passes over a file for another processor, and looks further. */
  private find(name: string, neededBy: string): { dll: ImageFile; folder: Folder } | undefined {
    let why = "is not in the program's folder, Windows' folders, the working folder or a folder on PATH";
    for (const folder of this.folders) {
      const dll = readImage(join(folder.path, name));
      if (!dll) continue;
      if (dll === 'damaged') {
        why = `is in ${folder.description} but is not a valid DLL`;
        break;
      }
      if (folder.isSystem || dll.machine === this.machine) return { dll, folder };
      why = `is in ${folder.description} but is built for another processor`;
    }
    this.problems.push(`${neededBy} needs ${name}, which ${why}`);
    return undefined;
  }

  visit(importer: string, { imports }: ImageFile): void {
    for (const { name, functions } of imports.filter((dll) => !API_SET.test(dll.name))) {
      const key = name.toLowerCase();
      const isNew = !this.found.has(key);
      if (isNew) this.found.set(key, this.find(name, importer));
      const { dll, folder } = this.found.get(key) ?? {};
      if (!dll || !folder) continue;
      for (const { wanted } of functions) {
        if (!dll.exports || dll.exports.has(wanted)) continue;
        const what = typeof wanted === 'number' ? `ordinal ${wanted}` : wanted;
        this.problems.push(`${importer} needs ${what} from ${name}, and the ${name} in ${folder.description} does not export it`);
      }
      if (isNew && !folder.isSystem) this.visit(name, dll);
    }
  }
}

export function is32Bit(program: string): boolean {
  const image = readImage(program);
  return typeof image === 'object' && image.machine === IMAGE_FILE_MACHINE_I386;
}

/** For an exit code or an exception's code. `undefined` if it is not one of the loader's. */
export function explainLoaderFailure(status: number, program: string | undefined, spec: LaunchSpec): string | undefined {
  if (!LOADER_FAILURES.has(status) && status !== EXCEPTION_WINE_STUB) return undefined;
  const image = program === undefined ? undefined : readImage(program);
  if (program === undefined || typeof image !== 'object') return LOADER_FAILURES.get(status);
  const walk = new DependencyWalk(image.machine, searchFolders(program, image.machine, spec));
  walk.visit(basename(program), image);
  const { problems } = walk;
  const rest = problems.length > MOST_LISTED ? [`and ${problems.length - MOST_LISTED} more are missing`] : [];
  return [...problems.slice(0, MOST_LISTED), ...rest].join('; ') || LOADER_FAILURES.get(status);
}
