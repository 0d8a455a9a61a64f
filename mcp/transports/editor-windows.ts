// How editor windows say where their sessions can be reached, and how others find them.
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join, sep } from 'node:path';
import { noWindow } from '../../common/errors/access';
import { writeAtomically } from '../../host/files/atomic';
import { homeFolder } from '../../host/home';
import { isAlive } from '../../host/scratch';
import type { Access } from '../../sessions/access/actor';

interface WindowNote {
  format: 1;
  pid: number;
  pipe: string;
  token: string;
  folders: string[];
}

/** A client's first line. */
export interface Greeting {
  token: string;
  access?: Access;
  tools?: string;
  operator?: boolean;
}

/** Returns the note's path. */
export function announceWindow(details: Omit<WindowNote, 'format' | 'pid'>): string {
  const path = homeFolder('windows', `${process.pid}.json`);
  writeAtomically(path, JSON.stringify({ format: 1, pid: process.pid, ...details } satisfies WindowNote));
  return path;
}

type FoundNote = WindowNote & { time: number };

/** The note of a window that has died is removed. */
function readNote(path: string): FoundNote | undefined {
  try {
    const note = JSON.parse(readFileSync(path, 'utf8')) as WindowNote;
    if (isAlive(note.pid)) return note.format === 1 ? { ...note, time: statSync(path).mtimeMs } : undefined;
    rmSync(path, { force: true });
  } catch {
    // Its window is closing.
  }
  return undefined;
}

function holdsWorkingFolder({ folders }: WindowNote): boolean {
  const here = `${process.cwd()}${sep}`.toLowerCase();
  return folders.some((root) => here.startsWith(`${root}${sep}`.toLowerCase()));
}

/** The window that FIRSTCHANCE_WINDOW names, then those whose folder we are in, then the others; the newest first. */
function windowsToTry(): WindowNote[] {
  const folder = homeFolder('windows');
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.json')) : [];
  const notes = names.flatMap((name) => readNote(join(folder, name)) ?? []);
  notes.sort((a, b) => Number(holdsWorkingFolder(b)) - Number(holdsWorkingFolder(a)) || b.time - a.time);
  const { FIRSTCHANCE_WINDOW } = process.env;
  const named = FIRSTCHANCE_WINDOW ? readNote(FIRSTCHANCE_WINDOW) : undefined;
  return named ? [named, ...notes] : notes;
}

export async function joinWindow(greeting: Omit<Greeting, 'token'>): Promise<Socket> {
  for (const { pipe, token } of windowsToTry()) {
    const socket = connect({ path: pipe, allowHalfOpen: true });
    try {
      await once(socket, 'connect');
    } catch {
      continue;
    }
    socket.write(`${JSON.stringify({ ...greeting, token })}\n`);
    return socket;
  }
  throw noWindow();
}
