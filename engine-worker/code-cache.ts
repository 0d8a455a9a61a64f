// Keeps V8's bytecode for a script between runs. Node's own compile cache is taken before the script has run, so it lacks
// every function that is compiled at its first call, and those cost a cold triage the most.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

/** The file is a CRC-32 and then V8's data. Its name has this format's version, and the program: node.exe, or an editor. */
const FILE_NAME = `1-${basename(process.execPath)}.bin`;
const CHECKSUM_SIZE = 4;

export interface CachedModule<Exports> {
  exports: Exports;
  /** Stores what has been compiled by now, unless the module came from the cache. */
  save(): void;
}

/** V8 checks its own version, but only the length of the source, and would run damaged bytecode or another build's. */
const checksumOf = (source: Buffer, bytecode: Buffer): number => crc32(bytecode, crc32(source, crc32(process.arch)));

function readBytecode(file: string, source: Buffer): Buffer | undefined {
  try {
    const stored = readFileSync(file);
    const bytecode = stored.subarray(CHECKSUM_SIZE);
    return stored.readUInt32LE() === checksumOf(source, bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

function writeBytecode(file: string, source: Buffer, bytecode: Buffer): void {
  const checksum = Buffer.alloc(CHECKSUM_SIZE);
  checksum.writeUInt32LE(checksumOf(source, bytecode));
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, Buffer.concat([checksum, bytecode]));
  } catch {
    // A folder that is full or read-only only makes the next start slower.
  }
}

/** As `require`, for a bundle in CommonJS. `folder` holds the cache of that one bundle. */
export function requireWithCache<Exports>(path: string, folder: string): CachedModule<Exports> {
  const file = join(folder, FILE_NAME);
  const source = readFileSync(path);
  const cachedData = readBytecode(file, source);
  const script = new Script(`(function (module, require, __dirname, __filename) {${source.toString()}\n})`, { filename: path, cachedData });
  const module = { exports: {} as Exports };
  (script.runInThisContext() as (...args: unknown[]) => void)(module, createRequire(path), dirname(path), path);

  let isStored = cachedData !== undefined && !script.cachedDataRejected;
  return {
    exports: module.exports,
    save() {
      if (!isStored) writeBytecode(file, source, script.createCachedData());
      isStored = true;
    },
  };
}
