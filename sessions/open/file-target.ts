// From the path that a user gave to a file that the engine can open.
import { chmod, copyFile, open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { truncationPatches } from '../../analysis/formats/truncation';
import type { Warning } from '../../reports/schema';
import { openFile } from '../../common/open-file';
import type { TaskOptions } from '../../common/progress';
import { prepareInput, type Input } from '../../host/files/input';
import { removeQuietly, scratchFolder } from '../../host/scratch';

function patchesFor(path: string): ReturnType<typeof truncationPatches> {
  using file = openFile(path);
  return truncationPatches(file.read, file.size);
}

export async function fileTarget(path: string, task: TaskOptions): Promise<Input & { warnings: Warning[] }> {
  const input = await prepareInput(path, task);
  const others = input.passedOver.slice(0, 5).join(', ');
  const warnings = others
    ? [
        {
          code: 'more-dumps',
          message: `The archive holds other dumps, which were passed over: ${others}. Unpack it and triage the folder.`,
        },
      ]
    : [];
  const patches = patchesFor(input.file);
  if (patches.length === 0) return { ...input, warnings };
  const folder = scratchFolder();
  const file = join(folder, basename(input.file));
  await copyFile(input.file, file).then(() => chmod(file, 0o600));
  const copy = await open(file, 'r+');
  await Promise.all(patches.map(({ offset, bytes }) => copy.write(bytes, 0, bytes.length, offset))).finally(() => copy.close());
  warnings.push({
    code: 'truncated',
    message: 'The dump is truncated: some of the memory that it lists is not in the file, so stacks may stop short.',
  });
  return { ...input, file, warnings, [Symbol.dispose]: () => (removeQuietly(folder), input[Symbol.dispose]()) };
}
