import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import { open, type Entry, type Options, type ZipFile } from 'yauzl';
import type { ArchiveEntry } from './entry';

const openZip = promisify<string, Options, ZipFile>(open);

function nextEntry(zip: ZipFile): Promise<Entry | undefined> {
  return new Promise((resolve, reject) => {
    zip.removeAllListeners('entry').removeAllListeners('end').removeAllListeners('error');
    zip.once('entry', resolve);
    zip.once('end', () => resolve(undefined));
    zip.once('error', reject);
    zip.readEntry();
  });
}

function contentOf(zip: ZipFile, entry: Entry): Promise<AsyncIterable<Buffer>> {
  return new Promise((resolve, reject) => {
    if (entry.isEncrypted()) throw new Error('it is protected by a password');
    zip.openReadStream(entry, (error, stream) => (error ? reject(error) : resolve(stream)));
  });
}

/** The library leaves the checksum to its caller. */
async function* checked(content: AsyncIterable<Buffer>, entry: Entry): AsyncGenerator<Buffer> {
  let checksum = 0;
  for await (const chunk of content) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new Error(`${String(entry.fileName)} is damaged, and does not match its checksum`);
}

/** The files of a zip archive. Each must be read, or passed over, before the next is asked for. */
export async function* zipEntries(path: string): AsyncGenerator<ArchiveEntry> {
  // With `decodeStrings`, the library would refuse a whole archive for one absolute path, and we make each name safe ourselves.
  const zip = await openZip(path, { lazyEntries: true, autoClose: false, decodeStrings: false });
  try {
    for (;;) {
      const entry = await nextEntry(zip);
      if (!entry) return;
      const name = String(entry.fileName);
      const isFolder = /[\\/]$/.test(name);
      if (!isFolder) yield { name, size: entry.uncompressedSize, content: async () => checked(await contentOf(zip, entry), entry) };
    }
  } finally {
    zip.close();
  }
}
