// What the writer of a minidump noted in it: comments, Crashpad's annotations and Unreal's crash context.
import type { Warning } from '../../reports/schema';
import { cString, wideString, type ReadBytes } from './bytes';
import { kMinidumpStreamTypeCrashpadInfo, parseCrashpadInfo, type Annotation } from './crashpad';
import { DUMP_COMMENTS, givingUpIn } from './minidump';
import { CommentStreamA, CommentStreamW, readDirectory } from './minidump-layouts';
import { parseUnrealStream, UNREAL_FILE, UNREAL_STREAM, type UnrealContext } from './unreal';

/** An editor's crash context, with a hundred threads and as many plugins, has a quarter of a MiB. */
const LARGEST_STREAM = 4 << 20;
/** A choice: ProcDump's and ADPlus's have a few lines. */
const LARGEST_COMMENT = 32 << 10;

export interface DumpNotes {
  /** The most general first. A key may occur twice. */
  annotations: Annotation[];
  unreal?: UnrealContext;
  warnings: Warning[];
}

export const damagedStream = (stream: string, why: string): Warning => ({
  code: 'damaged-stream',
  message: `The dump's ${stream} is damaged: ${why}. What it says may be missing from this report.`,
});

class NotesReader {
  readonly notes: DumpNotes = { annotations: [], warnings: [] };
  private readonly streams;

  constructor(private readonly read: ReadBytes) {
    this.streams = readDirectory(read)?.streams ?? [];
  }

  private stream(type: number, name: string, limit: number): Buffer | undefined {
    const location = this.streams.find(({ StreamType }) => StreamType === type)?.Location;
    if (!location) return undefined;
    const { Rva, DataSize } = location;
    if (DataSize === 0 || this.read(Rva + DataSize - 1, 1).length) return this.read(Rva, Math.min(DataSize, limit));
    this.notes.warnings.push(damagedStream(name, 'it ends past the end of the file'));
    return undefined;
  }

  comments(): void {
    const narrow = this.stream(CommentStreamA, 'comment', LARGEST_COMMENT);
    const wide = this.stream(CommentStreamW, 'comment', LARGEST_COMMENT);
    const comments = new Set([narrow && cString(narrow).trim(), wide && wideString(wide).trim()]);
    // Our own are marks for the diagnosis, which says the same.
    for (const mark of Object.values(DUMP_COMMENTS)) comments.delete(mark);
    const comment = [...comments].filter((text) => text && !givingUpIn(text)).join('\n');
    if (comment) this.notes.annotations.push(['comment', comment]);
  }

  crashpad(): void {
    const name = 'Crashpad stream';
    const stream = this.stream(kMinidumpStreamTypeCrashpadInfo, name, LARGEST_STREAM);
    if (!stream) return;
    const { annotations, isDamaged } = parseCrashpadInfo(stream, this.read);
    this.notes.annotations.push(...annotations);
    if (isDamaged) this.notes.warnings.push(damagedStream(name, 'some of its annotations cannot be read'));
  }

  unreal(): void {
    const stream = this.stream(UNREAL_STREAM, 'stream 0x10000', LARGEST_STREAM);
    const { context, damage } = (stream && parseUnrealStream(stream)) ?? {};
    this.notes.unreal = context;
    if (damage) this.notes.warnings.push(damagedStream('Unreal crash context', damage));
  }
}

export function readDumpNotes(read: ReadBytes): DumpNotes {
  const reader = new NotesReader(read);
  reader.comments();
  reader.crashpad();
  reader.unreal();
  return reader.notes;
}

/** A folder may hold the dumps of many runs, so the file counts only for the process that it names, and the dump's own copy wins. */
export function withContextFile(notes: DumpNotes, beside: UnrealContext | undefined, pid: number | undefined): DumpNotes {
  if (!beside || (notes.unreal && notes.warnings.length === 0)) return notes;
  if (pid === undefined || beside.processId === undefined || beside.processId === pid) return { ...notes, unreal: beside };
  const message = `The ${UNREAL_FILE} beside the dump was not used: it is about process ${beside.processId}, and the dump is of ${pid}.`;
  return { ...notes, warnings: [...notes.warnings, { code: 'context-mismatched', message }] };
}
