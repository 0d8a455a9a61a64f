// A moment of another worker's program. It comes as a dump, but is shown as the stop that it was.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { narrowed } from '../../analysis/formats/exception-record';
import { parseMinidump } from '../../analysis/formats/minidump';
import { inThePast } from '../../common/errors/history';
import { openFile } from '../../common/open-file';
import { baseName } from '../../common/text';
import type { MomentFacts } from '../../protocol';
import type { LoadedModule } from '../target/modules';
import type { Target } from '../target/target';
import { natvisSetOf } from '../values/natvis-set';
import { setReturned, unpackReturned } from '../values/returned';
import { loadFile } from './dump';

export function openMoment(target: Target, path: string, { stop, hiddenFrames, returned = [] }: MomentFacts): void {
  using file = openFile(path);
  const { exception, threadNames, pdbs } = parseMinidump(file.read)!;
  // Unlike a dump's, its paths are those of a program that the user has run here, so they are trusted.
  target.symbolFiles.path.trust();
  loadFile(target, path);
  // In a live process, the engine also looks beside each module. Here it has to be told.
  const hasMovedPdb = ({ base, path: image }: LoadedModule): boolean => {
    const recorded = pdbs.get(base)?.path;
    return (
      recorded !== undefined && existsSync(join(dirname(image), baseName(recorded))) && !(isAbsolute(recorded) && existsSync(recorded))
    );
  };
  target.symbolFiles.path.add(target.modules.all.filter(hasMovedPdb).map((module) => dirname(module.path)));
  target.symbolFiles.reload(target.symbolFiles.gather());
  for (const [id, name] of threadNames) target.threads.announcedNames.set(id, name);
  target.threads.focus = stop.thread;
  target.stoppedAt = { thread: stop.thread, hiddenFrames, exception: exception && narrowed(exception, target.memory.pointerSize) };
  target.pastStop = stop;
  // A natvis file holds on to the PDBs of the types that it has shown, and a build may want to replace those.
  const natvis = natvisSetOf(target);
  target.untilClosed('natvis released', () => ({ [Symbol.dispose]: () => natvis.unloadAll() }));
  setReturned(target, returned.map(unpackReturned));
  target.beforeWrite = (what) => {
    throw inThePast(what, stop.position!);
  };
}
