// Source for reports and stops, always compared with the checksum in the PDB.
import { asFirstChanceError } from '../../common/errors/error';
import type { Wording } from '../../common/errors/remedy';
import type { SourceOrigin, Where } from '../../protocol';
import type { SourceExcerpt, TriageReport } from '../../reports/schema';
import { excerpt, findSource, type FoundSource, type SourcePlaces } from '../../symbols/source';
import type { Handle } from '../handle';
import type { SessionView } from '../view';
import type { CallOptions } from '../worker/job';

/** Lines on each side of a report's blamed one. */
const BLAME_CONTEXT = 6;

/** What the PDB says of `file`, which is that of the frame at `where`. If the engine cannot tell, it has no checksum. */
export async function originOf(handle: Handle, file: string, where: Where, options: CallOptions = {}): Promise<SourceOrigin> {
  const origin = await handle.call('source_origin', { ...where, file }, options).catch(() => undefined);
  return origin?.file === file ? origin : { file };
}

/** So that a step within one file costs no further call. */
const knownOrigins = new WeakMap<SessionView, Map<string, SourceOrigin>>();

/** The file of the frame at `where`, if it is on this computer. */
export async function sourceAt(handle: Handle, file: string, where: Where): Promise<FoundSource | undefined> {
  const { session } = handle;
  const known = knownOrigins.get(session) ?? new Map<string, SourceOrigin>();
  knownOrigins.set(session, known);
  const key = `${session.runId} ${file}`;
  const find = (origin: SourceOrigin): Promise<FoundSource | undefined> => findSource(origin, session.sources).catch(() => undefined);
  if (known.has(key)) {
    const found = await find(known.get(key)!);
    // If it differs, the program may have loaded a new build of the module.
    if (found?.matches !== false) return found;
  }
  const origin = await originOf(handle, file, where);
  known.set(key, origin);
  return find(origin);
}

/** What a page needs of the source, once the session has ended. */
export interface ReportSources {
  /** The lines around the blamed one. Absent if the file is not here, or is another than the one that was compiled. */
  excerpt?: SourceExcerpt;
  /** Why no file was found. */
  missing?: string;
  /** By the files that the frames name. */
  origins: Map<string, SourceOrigin>;
  places: SourcePlaces;
}

export async function sourcesOf(handle: Handle, report: TriageReport, options: CallOptions, wording: Wording = {}): Promise<ReportSources> {
  const { blame, frames, thread } = report;
  const origins = new Map<string, SourceOrigin>();
  for (const [position, { file, index = position }] of frames.entries())
    if (file && !origins.has(file)) origins.set(file, await originOf(handle, file, { thread: thread?.id, frame: index }, options));
  const sources = { origins, places: handle.session.sources };
  if (!blame?.file || blame.line === undefined) return sources;
  try {
    const found = await findSource(origins.get(blame.file) ?? blame, sources.places);
    return found.matches === false ? sources : { ...sources, excerpt: excerpt(found, blame.line, BLAME_CONTEXT, wording) };
  } catch (thrown) {
    return { ...sources, missing: asFirstChanceError(thrown).messageIn(wording) };
  }
}
