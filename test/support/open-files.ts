import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';

function orNothing(read) {
  try {
    return read();
  } catch {
    // The process has ended, or the descriptor has been closed.
    return '';
  }
}

/** Windows refuses to open for writing what another process has mapped, or has opened without sharing. */
function isLocked(path) {
  try {
    closeSync(openSync(path, 'r+'));
    return false;
  } catch {
    return true;
  }
}

/** Linux locks nothing, so the descriptors and mappings are read: the server's, its workers', and those that wineserver keeps for them. */
function heldOnLinux(serverPid) {
  const pids = readdirSync('/proc').filter((pid) => {
    const [, name = '', parent] = /^\d+ \((.*)\) \S (\d+)/.exec(orNothing(() => readFileSync(`/proc/${pid}/stat`, 'utf8'))) ?? [];
    return name.startsWith('wineserver') || [pid, parent].includes(String(serverPid));
  });
  const links = (pid) =>
    [...orNothing(() => readdirSync(`/proc/${pid}/fd`))].map((fd) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)));
  return pids.flatMap((pid) => [...links(pid), orNothing(() => readFileSync(`/proc/${pid}/maps`, 'utf8'))]).join('\n');
}

/** The names of the programs, DLLs and PDBs in `folder` that a linker on Windows could not replace. */
export function heldFiles(folder, serverPid) {
  const files = readdirSync(folder)
    .filter((name) => /\.(exe|dll|pdb)$/.test(name))
    .map((name) => join(realpathSync(folder), name));
  const held = process.platform === 'win32' ? undefined : heldOnLinux(serverPid);
  return files.filter((path) => (held === undefined ? isLocked(path) : held.includes(path))).map((path) => basename(path));
}
