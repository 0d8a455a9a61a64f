// Why the engine has passed over an image file that has a module's name.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseImage, type Image } from '../../analysis/formats/pe';
import { MACHINES } from '../../analysis/stack/context';
import { hex } from '../../common/hex';
import { openFile } from '../../common/open-file';
import type { Architecture } from '../../reports/schema';
import type { LoadedModule } from './modules';

function imageIn(folder: string, name: string): Image | undefined {
  try {
    if (!statSync(join(folder, name), { throwIfNoEntry: false })?.isFile()) return undefined;
    using file = openFile(join(folder, name));
    return parseImage(file.read, 'file');
  } catch {
    // A file that cannot be read explains nothing.
    return undefined;
  }
}

/** For a module whose image was not found. `undefined` when no folder has a file of its name. */
export function whyImageDiffers(module: LoadedModule, arch: Architecture, folders: string[]): string | undefined {
  // The name comes from the dump, and a colon would name a drive or a stream.
  if (module.name.includes(':')) return undefined;
  const image = folders.map((folder) => imageIn(folder, module.name)).find(Boolean);
  if (!image) return undefined;
  const machine = MACHINES[image.machine] ?? hex(image.machine);
  if (machine !== arch) return `The ${module.name} that was found is for another machine type: it is ${machine}, and the dump is ${arch}.`;
  if (image.key === module.key) return undefined;
  return `The ${module.name} that was found is from another build: it is ${image.key}, and ${module.key} is needed.`;
}
