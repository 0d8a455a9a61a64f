// The symbol files that we read ourselves. Windows lets no linker replace a file that is open, so each is open only while it is being read.
import { statSync } from 'node:fs';
import { Pdb } from '../../analysis/formats/pdb';
import { openFile, type OpenFile } from '../../common/open-file';

export class PdbFiles {
  private readonly parsed = new Map<string, { version: string; pdb?: Pdb }>();
  private readonly open = new Map<string, OpenFile>();

  /** A file that has gone reads as empty. */
  read(path: string, offset: number, size: number): Buffer {
    try {
      const file = this.open.get(path) ?? openFile(path);
      this.open.set(path, file);
      return file.read(offset, size);
    } catch {
      return Buffer.alloc(0);
    }
  }

  /** What has been parsed is kept until the file is rebuilt. */
  get(path: string): Pdb | undefined {
    const version = versionOf(path);
    if (!version) return undefined;
    if (this.parsed.get(path)?.version !== version)
      this.parsed.set(path, { version, pdb: Pdb.open((offset, size) => this.read(path, offset, size)) });
    return this.parsed.get(path)?.pdb;
  }

  /** The next read opens its file again. */
  close(): void {
    for (const file of this.open.values()) file[Symbol.dispose]();
    this.open.clear();
  }
}

export function versionOf(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? `${stats.size} ${stats.mtimeMs}` : undefined;
  } catch {
    return undefined;
  }
}
