// Breakpad's symbol files, for modules that have no PDB. The engine knows nothing of them.
import { join } from 'node:path';
import { SymFile } from '../../analysis/breakpad/sym-file';
import { indexSym, symKey, SymText, type SymIndex } from '../../analysis/breakpad/sym-index';
import { symName } from '../../analysis/breakpad/names';
import type { ReadBytes } from '../../analysis/formats/bytes';
import type { PdbReference } from '../../analysis/formats/pe';
import { baseName } from '../../common/text';
import type { Module } from '../../protocol';
import { link } from '../io/link';
import { versionOf } from './pdb-files';

/** A browser's file takes seconds to index, and folder triage gives a worker many dumps of one build. */
const indexes = new Map<string, SymIndex>();
/** A choice: the modules of one stack. */
const MOST_INDEXES = 16;

export interface SymLookup {
  file?: SymFile;
  status?: Pick<Module, 'symbols' | 'pdb_path' | 'reason'>;
}

function indexOf(version: string, text: SymText): SymIndex {
  const index = indexes.get(version) ?? indexSym(text, () => link.checkCancelled());
  indexes.delete(version);
  indexes.set(version, index);
  if (indexes.size > MOST_INDEXES) indexes.delete(indexes.keys().next().value!);
  return index;
}

/** `found` is where the supervisor has found the file, if it has. It does not look for one that lies loose in `folders`. */
export function lookUpSym(
  pdb: PdbReference,
  found: string | undefined,
  folders: string[],
  readerOf: (path: string) => ReadBytes,
): SymLookup {
  const name = symName(baseName(pdb.path));
  // A colon would name a drive or a stream.
  const loose = name.includes(':') ? [] : folders.map((folder) => join(folder, name));
  const lookup: SymLookup = {};
  for (const path of found ? [found] : loose) {
    const version = versionOf(path);
    if (!version) continue;
    const read = readerOf(path);
    const key = symKey(read);
    if (key === pdb.key) {
      const text = new SymText(read);
      const file = new SymFile(text, indexOf(`${path} ${version}`, text));
      if (file.isEmpty)
        return {
          status: { symbols: 'none', reason: `${name} is damaged: it has no records after its first line. Copy or make it again.` },
        };
      return { file, status: { symbols: 'sym', pdb_path: path } };
    }
    lookup.status ??= key
      ? {
          symbols: 'mismatched',
          pdb_path: path,
          reason: `The ${name} that was found is from another build: it is ${key}, and ${pdb.key} is needed.`,
        }
      : { symbols: 'none', reason: `${name} does not start with a Breakpad MODULE record. If it is a symbol file, save it as UTF-8.` };
  }
  return lookup;
}
