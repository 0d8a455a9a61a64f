import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import koffi from 'koffi';
import { messageOf } from '../../common/errors/error';
import { layout, u32, u64 } from '../../common/layout';
import { POINTER_SIZE, wide } from '../com/call';
import { imported, INVALID_HANDLE, kernel32, library, type Handle } from './library';

export const engineFolder = process.env.FIRSTCHANCE_WORKER_ENGINE ?? '';

export const fromEngine = (file: string, declaration: string): ((...args: unknown[]) => number) =>
  imported(join(engineFolder, file), declaration);

export const debugCreate = fromEngine('dbgeng.dll', 'int32 DebugCreate(void *, void *)');

const ACTCTXW = layout(56, { cbSize: u32(0), lpSource: u64(8) });
const createContext = kernel32<Handle>('void *CreateActCtxW(void *)');
const activateContext = kernel32('int ActivateActCtx(void *, void *)');

/**
 * Node imports dbghelp.dll, so the system's copy is loaded already, and a newer engine would bind to that one.
 * An activation context makes the name mean the engine's own copy on this thread.
 */
function preferOwnDbghelp(): void {
  const manifest = join(tmpdir(), `firstchance-${process.pid}.manifest`);
  // Without `loadFrom`, the files would be looked for beside the manifest, and the engine's folder may be read-only.
  const folder = engineFolder.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const files = ['dbghelp.dll', 'dbgcore.dll'].map((name) => `<file name="${name}" loadFrom="${join(folder, name)}"/>`);
  const identity = '<assemblyIdentity type="win32" name="FirstChance.Engine" version="1.0.0.0"/>';
  writeFileSync(
    manifest,
    `<?xml version="1.0" encoding="UTF-8"?><assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">${identity}${files.join('')}</assembly>`,
  );
  const source = wide(manifest);
  const context = createContext(ACTCTXW.encode({ cbSize: ACTCTXW.size, lpSource: koffi.address(source) }));
  rmSync(manifest, { force: true });
  if (context !== INVALID_HANDLE) activateContext(context, Buffer.alloc(POINTER_SIZE));
}

export function loadEngine(): void {
  const folder = engineFolder.toLowerCase();
  if (dirname(process.execPath).toLowerCase() !== folder && !folder.endsWith('\\system32')) preferOwnDbghelp();
  // In this order, so that each finds the others by name among those loaded.
  for (const file of ['dbghelp.dll', 'dbgmodel.dll', 'dbgeng.dll']) {
    const path = join(engineFolder, file);
    try {
      library(path);
    } catch (error) {
      const why = existsSync(path)
        ? `cannot be loaded: it or a DLL that it needs is damaged or missing (${messageOf(error)})`
        : 'is missing';
      throw new Error(`The engine's ${file} in ${engineFolder} ${why}.`, { cause: error });
    }
  }
}
