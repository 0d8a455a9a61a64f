// Windows lets no linker replace a file that is open. So nothing may keep the PDB of an unloaded DLL or an exited program.
import { existsSync } from 'node:fs';
import { attempt } from '../com/call';
import { DEBUG_STATUS_NO_DEBUGGEE } from '../com/constants.generated';
import type { Engine } from '../engine';
import type { Target } from '../target/target';

/** A natvis file holds on to every type that it has been applied to, until it is unloaded. */
function unbindVisualizers(engine: Engine): void {
  const run = (command: string): string => attempt(() => engine.command(command)) ?? '';
  // They are listed in the order of loading, which decides which wins. Those in a PDB are no files, and go with their module.
  const files = run('.nvlist')
    .split('\n')
    .map((line) => line.trim())
    .filter((path) => existsSync(path));
  for (const path of files) run(`.nvunload "${path}"`);
  if (engine.status === DEBUG_STATUS_NO_DEBUGGEE) return;
  for (const path of files) run(`.nvload "${path}"`);
}

/** For when no value is being read: between requests, and between the events of a run. */
export function releaseFiles(target: Target): void {
  target.symbolFiles.closeFiles();
  // A debug server's visualizers and files are its own.
  if (target.dropReferences() && !target.isRemoteClient) unbindVisualizers(target.engine);
}
