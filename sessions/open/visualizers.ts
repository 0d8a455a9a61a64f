import { resolve } from 'node:path';
import { messageOf } from '../../common/errors/error';
import { readText } from '../../host/files/text';
import type { Args, Result, VisualizerProblem } from '../../protocol';
import type { Session } from '../session';

type Send = (files: Args<'set_visualizers'>['files']) => Promise<Result<'set_visualizers'>>;

/** Gives the engine the session's natvis files as they are now. A file with a mistake is left out; the others still load. */
export async function loadVisualizers(session: Session, send: Send): Promise<VisualizerProblem[]> {
  const paths = [...(session.opening.request.visualizers ?? []), ...((await session.options.visualizers?.()) ?? [])];
  const problems: VisualizerProblem[] = [];
  const files: { file: string; text: string }[] = [];
  for (const file of new Set(paths.map((path) => resolve(path)))) {
    try {
      files.push({ file, text: await readText(file) });
    } catch (error) {
      problems.push({ file, message: messageOf(error) });
    }
    if (session.failure) throw session.failure;
  }
  if (files.length > 0 || session.visualizers.loaded) problems.push(...(await send(files)).problems);
  session.visualizers = { loaded: files.length > 0, problems };
  return problems;
}
