// How editor windows say where their sessions can be reached, and how others find them.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join, sep } from 'node:path';
import { noWindow } from '../../common/errors/access';
import { writeAtomically } from '../../host/files/atomic';
import { homeFolder } from '../../host/home';
import { isAlive, scratchFolder } from '../../host/scratch';
import type { Access } from './actor';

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

export const newPipeName = (): string =>
  process.platform === 'win32' ? `\\\\.\\pipe\\firstchance-${randomUUID()}` : join(scratchFolder(), 'pipe');

/** Returns the note's path. */
export function announceWindow(details: Omit<WindowNote, 'format' | 'pid'>): string {
  const path = homeFolder('windows', `${process.pid}.json`);
  writeAtomically(path, JSON.stringify({ format: 1, pid: process.pid, ...details } satisfies WindowNote));
  return path;
}

function readNote(path: string): (WindowNote & { path: string; time: number })[] {
  try {
    const note = JSON.parse(readFileSync(path, 'utf8')) as WindowNote;
    if (isAlive(note.pid)) return note.format === 1 ? [{ ...note, path, time: statSync(path).mtimeMs }] : [];
    rmSync(path, { force: true });
  } catch {
    // Its window is closing.
  }
  return [];
}

/** The window that FIRSTCHANCE_WINDOW names, else the one whose folder we are in, else the newest. */
export async function joinWindow(greeting: Omit<Greeting, 'token'>): Promise<Socket> {
  const folder = homeFolder('windows');
  const named = process.env.FIRSTCHANCE_WINDOW ? readNote(process.env.FIRSTCHANCE_WINDOW) : [];
  const notes = (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => readNote(join(folder, name)));
  const isHere = ({ folders }: WindowNote): number =>
    Number(folders.some((root) => `${process.cwd()}${sep}`.toLowerCase().startsWith(`${root}${sep}`.toLowerCase())));
  for (const { pipe, token } of [...named, ...notes.sort((a, b) => isHere(b) - isHere(a) || b.time - a.time)]) {
    const socket = connect({ path: pipe, allowHalfOpen: true });
    if (
      await once(socket, 'connect').then(
        () => true,
        () => false,
      )
    )
      return (socket.write(`${JSON.stringify({ ...greeting, token })}\n`), socket);
  }
  throw noWindow();
}
