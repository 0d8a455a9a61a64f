// Windows lets no linker replace a file that is open. So nothing may keep the PDB of an unloaded DLL or an exited program.
import { existsSync } from 'node:fs';
import { attempt } from '../com/call';
import { DEBUG_STATUS_NO_DEBUGGEE } from '../com/constants.generated';
import type { Target } from '../target/target';
import { natvisSetOf } from './natvis-set';

/** A natvis file holds on to every type that it has been applied to, until it is unloaded. */
function unbindVisualizers(target: Target): void {
  const { engine } = target;
  // They are loaded again when a value needs them, from the modules that are there then.
  natvisSetOf(target).remove('embedded');
  natvisSetOf(target).unloadAll();
  const run = (command: string): string => attempt(() => engine.command(command)) ?? '';
  // The rest came by raw commands, and are listed in the order of loading, which decides which wins.
  // Those in a PDB are no files, and go with their module.
  const files = run('.nvlist')
    .split('\n')
    .map((line) => line.trim())
    .filter((path) => existsSync(path));
  for (const path of files) run(`.nvunload "${path}"`);
  if (engine.status === DEBUG_STATUS_NO_DEBUGGEE) return;
  natvisSetOf(target).loadAll();
  for (const path of files) run(`.nvload "${path}"`);
}

/** For when no value is being read: between requests, and between the events of a run. */
export function releaseFiles(target: Target): void {
  target.symbolFiles.closeFiles();
  // A debug server's visualizers and files are its own.
  if (target.dropReferences() && !target.isRemoteClient) unbindVisualizers(target);
}
