import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf } from '../../common/errors/error';
import { readText } from '../../host/files/text';
import { scratchFolder } from '../../host/scratch';
import type { Args, Result, VisualizerProblem } from '../../protocol';
import { checkNatvis } from '../../symbols/natvis';
import type { Session } from '../session';

type Send = (files: Args<'set_visualizers'>['files']) => Promise<Result<'set_visualizers'>>;

/** Gives the engine the session's natvis files as they are now. A file with a mistake is left out; the others still load. */
export async function loadVisualizers(session: Session, send: Send): Promise<VisualizerProblem[]> {
  const paths = [...(session.opening.request.visualizers ?? []), ...((await session.options.visualizers?.()) ?? [])];
  const problems: VisualizerProblem[] = [];
  const files: { copy: string; file: string }[] = [];
  for (const file of new Set(paths.map((path) => resolve(path)))) {
    const checked = await readText(file).then(checkNatvis, (error: unknown) => ({ line: undefined, message: messageOf(error) }));
    if (session.failure) throw session.failure;
    if (typeof checked !== 'string') {
      problems.push({ file, ...checked });
      continue;
    }
    session.scratch ??= scratchFolder();
    const copy = join(session.scratch, `${Date.now()}-${files.length}.natvis`);
    writeFileSync(copy, checked);
    files.push({ copy: session.paths.toEngine(copy), file });
  }
  if (files.length > 0 || session.visualizers.loaded) problems.push(...(await send(files)).problems);
  session.visualizers = { loaded: files.length > 0, problems };
  return problems;
}
