// Keeps V8's bytecode for a script between runs. Node's own compile cache is taken before the script has run, so it lacks
// every function that is compiled at its first call, and those cost a cold triage the most.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

/** Each build goes to one of this many files, of 2 MB each. So two that are in use seldom share one, and old ones need no sweeping. */
const FILES = 16;
/** A file is a CRC-32 and then V8's data. V8 itself would run damaged bytecode, or that of another source of the same length. */
const CHECKSUM_SIZE = 4;

export interface CachedModule<Exports> {
  exports: Exports;
  /** Stores what has been compiled by now, unless the module came from the cache. */
  save(): void;
}

function readBytecode(file: string, build: number): Buffer | undefined {
  try {
    const stored = readFileSync(file);
    const bytecode = stored.subarray(CHECKSUM_SIZE);
    return stored.readUInt32LE() === crc32(bytecode, build) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

function writeBytecode(file: string, build: number, bytecode: Buffer): void {
  const checksum = Buffer.alloc(CHECKSUM_SIZE);
  checksum.writeUInt32LE(crc32(bytecode, build));
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, Buffer.concat([checksum, bytecode]));
  } catch {
    // A folder that is full or read-only only makes the next start slower.
  }
}

/** As `require`, for a bundle in CommonJS, with its bytecode kept in `folder`. */
export function requireWithCache<Exports>(path: string, folder: string): CachedModule<Exports> {
  const source = readFileSync(path);
  const build = crc32(source, crc32(`${process.arch} ${process.versions.v8}`));
  const file = join(folder, `${build % FILES}.bin`);
  const cachedData = readBytecode(file, build);
  const script = new Script(`(function (module, require, __dirname, __filename) {${source.toString()}\n})`, { filename: path, cachedData });
  const module = { exports: {} as Exports };
  (script.runInThisContext() as (...args: unknown[]) => void)(module, createRequire(path), dirname(path), path);

  let isStored = cachedData !== undefined && !script.cachedDataRejected;
  return {
    exports: module.exports,
    save: () => {
      if (!isStored) writeBytecode(file, build, script.createCachedData());
      isStored = true;
    },
  };
}
