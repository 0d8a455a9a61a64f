// From the path that a user gave to a file that the engine can open.
import { chmod, copyFile, open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { truncationPatches } from '../../analysis/formats/truncation';
import type { Warning } from '../../reports/schema';
import { openFile } from '../../common/open-file';
import type { TaskOptions } from '../../common/progress';
import { prepareInput, type Input } from '../../host/files/input';
import { removeQuietly, scratchFolder } from '../../host/scratch';

/** Enough to show what the archive holds, in one line. */
const OTHERS_NAMED = 5;

function patchesFor(path: string): ReturnType<typeof truncationPatches> {
  using file = openFile(path);
  return truncationPatches(file.read, file.size);
}

async function whyMemoryIsLacking(path: string): Promise<Warning> {
  // Few dumps come here, and a cold start pays for every module.
  const { parseMinidump } = await import('../../analysis/formats/minidump');
  using file = openFile(path);
  const effect = 'some of the memory that it lists is not in the file, so stacks may stop short.';
  if (parseMinidump(file.read, file.size)!.expectedSize > file.size)
    return { code: 'truncated', message: `The dump is truncated: ${effect}` };
  return { code: 'damaged-stream', message: `The dump's memory list is damaged: ${effect}` };
}

async function copyWithPatches(path: string, copyPath: string, patches: ReturnType<typeof truncationPatches>): Promise<void> {
  await copyFile(path, copyPath);
  // The copy has the original's mode, which may be read-only.
  await chmod(copyPath, 0o600);
  const copy = await open(copyPath, 'r+');
  try {
    for (const { offset, bytes } of patches) await copy.write(bytes, 0, bytes.length, offset);
  } finally {
    await copy.close();
  }
}

/** An archive is unpacked. A truncated dump is copied, and the copy is made to list only what it holds. */
export async function fileTarget(path: string, task: TaskOptions, prepared?: Input): Promise<Input & { warnings: Warning[] }> {
  const input = prepared ?? (await prepareInput(path, task));
  const warnings: Warning[] = [];
  if (input.passedOver.length > 0) {
    const others = input.passedOver.slice(0, OTHERS_NAMED).join(', ');
    const message = `The archive holds other dumps, which this report is not about: ${others}. To open one, give its path as if the archive were a folder.`;
    warnings.push({ code: 'more-dumps', message });
  }
  const patches = patchesFor(input.file);
  if (patches.length === 0) return { ...input, warnings };
  const folder = scratchFolder();
  const file = join(folder, basename(input.file));
  await copyWithPatches(input.file, file, patches);
  warnings.push(await whyMemoryIsLacking(input.file));
  return {
    ...input,
    file,
    warnings,
    [Symbol.dispose]() {
      removeQuietly(folder);
      input[Symbol.dispose]();
    },
  };
}
