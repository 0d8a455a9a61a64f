// The version in an image's resources.
import { layout, u32 } from '../../common/layout';
import { parsed, type ReadBytes } from './bytes';
import { sectionAt, type Image } from './pe';

export const VS_FIXEDFILEINFO = layout(52, { dwFileVersionMS: u32(8), dwFileVersionLS: u32(12) });
/** Its first two fields, which never vary. */
const FIXED_INFO_START = Buffer.from('bd04effe00000100', 'hex');
const IMAGE_DIRECTORY_ENTRY_RESOURCE = 2;
/** The files that this is used on have a few kilobytes of resources. */
const LONGEST_SEARCH = 1 << 20;

/** `1.4.0.0`, from a VS_FIXEDFILEINFO. */
export function versionIn(info: Buffer): string | undefined {
  const { dwFileVersionMS, dwFileVersionLS } = VS_FIXEDFILEINFO.decode(info);
  const parts = [dwFileVersionMS, dwFileVersionLS].flatMap((pair) => [pair >>> 16, pair & 0xffff]);
  return parts.some(Boolean) ? parts.join('.') : undefined;
}

/** `read` takes offsets in the file. */
export function fileVersion(image: Image, read: ReadBytes): string | undefined {
  return parsed(() => {
    const { rva, size } = image.directory(IMAGE_DIRECTORY_ENTRY_RESOURCE);
    const section = sectionAt(image.sections, rva);
    if (!section) return undefined;
    const resources = read(rva - section.rva + section.fileOffset, Math.min(size, LONGEST_SEARCH));
    const at = resources.indexOf(FIXED_INFO_START);
    return at < 0 ? undefined : versionIn(resources.subarray(at));
  });
}
