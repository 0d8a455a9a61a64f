// Cabinets, as [MS-CAB] describes them. A "folder" there is a run of files that were compressed as one stream.
import { inflateRawSync } from 'node:zlib';
import { layout, u16, u32, u8, type Decoded } from '../../common/layout';
import { openFile, type OpenFile } from '../../common/open-file';
import type { ArchiveEntry } from './entry';
import { lzxFrames, type PackedFrame } from './lzx';

const CFHEADER = layout(36, { coffFiles: u32(16), cFiles: u16(28), flags: u16(30) });
/** Follows CFHEADER when cfhdrRESERVE_PRESENT is set: how many bytes each structure has for an application's own use. */
const CFRESERVE = layout(4, { cbCFHeader: u16(0), cbCFFolder: u8(2), cbCFData: u8(3) });
const CFFOLDER = layout(8, { coffCabStart: u32(0), cCFData: u16(4), typeCompress: u16(6) });
/** Its name follows, and ends with a NUL. */
const CFFILE = layout(16, { cbFile: u32(0), uoffFolderStart: u32(4), iFolder: u16(8), attribs: u16(14) });
const CFDATA = layout(8, { csum: u32(0), cbData: u16(4), cbUncomp: u16(6) });

const cfhdrPREV_CABINET = 1;
const cfhdrNEXT_CABINET = 2;
const cfhdrRESERVE_PRESENT = 4;
const _A_NAME_IS_UTF = 0x80;
const tcompMASK_TYPE = 0xf;
const tcompTYPE_NONE = 0;
const tcompTYPE_MSZIP = 1;
const tcompTYPE_LZX = 3;
const tcompMASK_LZX_WINDOW = 0x1f00;
const tcompSHIFT_LZX_WINDOW = 8;
const CB_MAX_CHUNK = 0x8000;
/** The format allows 256 characters, each of up to four bytes. */
const LONGEST_NAME = 1024;
const MSZIP_SIGNATURE = 'CK';

const cutShort = (): Error => new Error('it is cut short');

/** The XOR of all 32-bit words. Bytes that are left over count as one more, in big-endian order. */
function checksum(bytes: Buffer): number {
  const rest = bytes.length % 4;
  const end = bytes.length - rest;
  let sum = rest ? bytes.readUIntBE(end, rest) : 0;
  for (let at = 0; at < end; at += 4) sum ^= bytes.readInt32LE(at);
  return sum;
}

function* unpacked(blocks: Iterable<PackedFrame>, typeCompress: number): Generator<Buffer, void> {
  switch (typeCompress & tcompMASK_TYPE) {
    case tcompTYPE_NONE:
      for (const { data } of blocks) yield data;
      return;
    case tcompTYPE_MSZIP: {
      // Each block is a deflate stream that may refer to the block before it.
      let dictionary: Buffer | undefined;
      for (const { data } of blocks) {
        dictionary = inflateRawSync(data.subarray(MSZIP_SIGNATURE.length), { dictionary, maxOutputLength: CB_MAX_CHUNK });
        yield dictionary;
      }
      return;
    }
    case tcompTYPE_LZX:
      yield* lzxFrames(blocks, (typeCompress & tcompMASK_LZX_WINDOW) >> tcompSHIFT_LZX_WINDOW);
      return;
    default:
      throw new Error('it uses Quantum compression, which is not supported');
  }
}

/** One folder's unpacked bytes. They can be read only forwards. */
class FolderStream {
  position = 0;
  private unread: Buffer = Buffer.alloc(0);

  constructor(
    readonly index: number,
    private readonly chunks: Generator<Buffer, void>,
  ) {}

  *read(start: number, end: number): Generator<Buffer> {
    while (this.position < end) {
      const chunk = this.unread.length ? this.unread : this.chunks.next().value;
      if (!chunk) throw cutShort();
      const taken = chunk.subarray(0, end - this.position);
      const skipped = Math.max(0, start - this.position);
      this.position += taken.length;
      this.unread = chunk.subarray(taken.length);
      yield taken.subarray(skipped);
    }
  }
}

class Cabinet {
  private readonly header: Decoded<typeof CFHEADER>;
  private readonly reserved: Decoded<typeof CFRESERVE> = { cbCFHeader: 0, cbCFFolder: 0, cbCFData: 0 };
  private readonly firstFolderAt: number = CFHEADER.size;
  private stream?: FolderStream;

  constructor(private readonly file: OpenFile) {
    this.header = CFHEADER.decode(this.read(0, CFHEADER.size));
    if (this.header.flags & (cfhdrPREV_CABINET | cfhdrNEXT_CABINET)) throw new Error('it is one part of a set of cabinets');
    if (this.header.flags & cfhdrRESERVE_PRESENT) {
      this.reserved = CFRESERVE.decode(this.read(CFHEADER.size, CFRESERVE.size));
      this.firstFolderAt += CFRESERVE.size + this.reserved.cbCFHeader;
    }
  }

  private read(offset: number, size: number): Buffer {
    const bytes = this.file.read(offset, size);
    if (bytes.length < size) throw cutShort();
    return bytes;
  }

  private *blocksOf({ coffCabStart, cCFData }: Decoded<typeof CFFOLDER>): Generator<PackedFrame> {
    const { cbCFData } = this.reserved;
    let at = coffCabStart;
    for (let index = 0; index < cCFData; index++) {
      const header = this.read(at, CFDATA.size);
      const { csum, cbData, cbUncomp } = CFDATA.decode(header);
      const data = this.read(at + CFDATA.size + cbCFData, cbData);
      // 0 means that there is no checksum. Writers disagree on whether it covers reserved bytes.
      const isDamaged = csum !== 0 && cbCFData === 0 && csum !== (checksum(data) ^ checksum(header.subarray(CFDATA.cbData.offset))) >>> 0;
      if (isDamaged) throw new Error('its data does not match its checksum');
      at += CFDATA.size + cbCFData + cbData;
      yield { data, size: cbUncomp };
    }
  }

  private async *contentOf({ cbFile, uoffFolderStart: start, iFolder }: Decoded<typeof CFFILE>): AsyncGenerator<Buffer> {
    if (this.stream?.index !== iFolder || this.stream.position > start) {
      const at = this.firstFolderAt + iFolder * (CFFOLDER.size + this.reserved.cbCFFolder);
      const folder = CFFOLDER.decode(this.read(at, CFFOLDER.size));
      this.stream = new FolderStream(iFolder, unpacked(this.blocksOf(folder), folder.typeCompress));
    }
    yield* this.stream.read(start, start + cbFile);
  }

  *entries(): Generator<ArchiveEntry> {
    let at = this.header.coffFiles;
    for (let index = 0; index < this.header.cFiles; index++) {
      const record = CFFILE.decode(this.read(at, CFFILE.size));
      const following = this.file.read(at + CFFILE.size, LONGEST_NAME);
      const nameLength = Math.max(0, following.indexOf(0));
      at += CFFILE.size + nameLength + 1;
      yield {
        name: following.toString(record.attribs & _A_NAME_IS_UTF ? 'utf8' : 'latin1', 0, nameLength),
        size: record.cbFile,
        content: () => Promise.resolve(this.contentOf(record)),
      };
    }
  }
}

/** The files of a cabinet, in the order in which they are stored. */
export function* cabEntries(path: string): Generator<ArchiveEntry> {
  using file = openFile(path);
  yield* new Cabinet(file).entries();
}
