// Crashpad's annotations of a process and of its modules. The structures are those of its minidump_extensions.h.
import { layout, u16, u32 } from '../../common/layout';
import { cString, parses, type ReadBytes } from './bytes';
import { LIST_COUNT, MINIDUMP_LOCATION_DESCRIPTOR, MINIDUMP_STRING, type Location } from './minidump-layouts';

export const kMinidumpStreamTypeCrashpadInfo = 0x43500001;

const location = MINIDUMP_LOCATION_DESCRIPTOR.at;
export const MinidumpCrashpadInfo = layout(52, { version: u32(0), simple_annotations: location(36), module_list: location(44) });
export const MinidumpModuleCrashpadInfoLink = layout(12, { minidump_module_list_index: u32(0), location: location(4) });
export const MinidumpModuleCrashpadInfo = layout(28, {
  version: u32(0),
  list_annotations: location(4),
  simple_annotations: location(12),
  annotation_objects: location(20),
});
export const MinidumpSimpleStringDictionaryEntry = layout(8, { key: u32(0), value: u32(4) });
export const MinidumpAnnotation = layout(12, { name: u32(0), type: u16(4), value: u32(8) });
const MinidumpRVA = layout(4, { rva: u32(0) });
/** Annotations of other types are bytes in a form of the program's own. */
export const kString = 1;

// These bound what a damaged stream can make us read. Chrome writes under a hundred annotations, for two or three modules.
const MOST_ENTRIES = 1000;
const LONGEST_TEXT = 4096;
/** Crashpad's largest annotation has 20 KiB. */
const LONGEST_HONEST_TEXT = 1 << 20;

export type Annotation = [key: string, value: string];

class AnnotationReader {
  readonly found: Annotation[] = [];
  isDamaged = false;
  private entriesLeft = MOST_ENTRIES;

  constructor(private readonly read: ReadBytes) {}

  /** Damage in one part leaves the others to be read. */
  part(parse: () => unknown): void {
    if (!parses(parse)) this.isDamaged = true;
  }

  private exactly(offset: number, size: number): Buffer {
    const bytes = this.read(offset, size);
    if (offset === 0 || bytes.length < size) throw new RangeError('It lies outside the file.');
    return bytes;
  }

  /** A string and an array of bytes both start with their length. */
  private text(rva: number): string {
    const length = MINIDUMP_STRING.Length.read(this.exactly(rva, MINIDUMP_STRING.size));
    if (length > LONGEST_HONEST_TEXT) throw new RangeError('No annotation is so long.');
    return cString(this.exactly(rva + MINIDUMP_STRING.size, Math.min(length, LONGEST_TEXT)));
  }

  private each<T>({ Rva, DataSize }: Location, entry: { size: number; decodeAll(bytes: Buffer): T[] }, use: (item: T) => void): void {
    if (DataSize === 0) return;
    this.part(() => {
      const stated = LIST_COUNT.read(this.exactly(Rva, LIST_COUNT.size));
      const room = Math.max(0, Math.floor((DataSize - LIST_COUNT.size) / entry.size));
      if (stated > room) this.isDamaged = true;
      const count = Math.min(stated, room, this.entriesLeft);
      this.entriesLeft -= count;
      for (const item of entry.decodeAll(this.exactly(Rva + LIST_COUNT.size, count * entry.size))) this.part(() => use(item));
    });
  }

  private dictionary(at: Location): void {
    this.each(at, MinidumpSimpleStringDictionaryEntry, ({ key, value }) => this.found.push([this.text(key), this.text(value)]));
  }

  private module({ Rva, DataSize }: Location): void {
    // Early writers end the structure before its annotation objects.
    const bytes = this.exactly(Rva, Math.min(DataSize, MinidumpModuleCrashpadInfo.size));
    const info = MinidumpModuleCrashpadInfo.decode(Buffer.concat([bytes], MinidumpModuleCrashpadInfo.size));
    this.dictionary(info.simple_annotations);
    this.each(info.annotation_objects, MinidumpAnnotation, ({ name, type, value }) => {
      if (type === kString) this.found.push([this.text(name), this.text(value)]);
    });
    // These have no keys.
    this.each(info.list_annotations, MinidumpRVA, ({ rva }) => this.found.push([`note-${this.found.length}`, this.text(rva)]));
  }

  process(stream: Buffer): void {
    const { simple_annotations, module_list } = MinidumpCrashpadInfo.decode(stream);
    this.dictionary(simple_annotations);
    this.each(module_list, MinidumpModuleCrashpadInfoLink, (link) => this.module(link.location));
  }
}

/** The process's annotations, then its modules'. */
export function parseCrashpadInfo(stream: Buffer, read: ReadBytes): { annotations: Annotation[]; isDamaged: boolean } {
  const reader = new AnnotationReader(read);
  reader.part(() => reader.process(stream));
  return { annotations: reader.found, isDamaged: reader.isDamaged };
}
