// Crashes of Unity and Unreal games, which are not ours to keep here. FIRSTCHANCE_BENCH_GAMES names a folder with one subfolder for each.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as L from '../../analysis/formats/minidump-layouts';
import { UNREAL_STREAM } from '../../analysis/formats/unreal';

/** Each dump lies beside its logs, or holds Unreal's crash context. */
export function gameDumps() {
  const top = process.env.FIRSTCHANCE_BENCH_GAMES;
  if (!top) return [];
  const names = ['crash.dmp', 'UE4Minidump.dmp', 'UEMinidump.dmp'];
  return readdirSync(top)
    .flatMap((folder) => names.map((name) => join(top, folder, name)))
    .filter((path) => existsSync(path));
}

/** The dump without the stack that Unreal has recorded in it. */
export function withoutCrashContext(path) {
  const bytes = readFileSync(path);
  const { location, streams } = L.readDirectory((offset, size) => bytes.subarray(offset, offset + size));
  const index = streams.findIndex(({ StreamType }) => StreamType === UNREAL_STREAM);
  if (index >= 0) L.MINIDUMP_DIRECTORY.StreamType.write(bytes, 0, location.Rva + index * L.MINIDUMP_DIRECTORY.size);
  return bytes;
}
