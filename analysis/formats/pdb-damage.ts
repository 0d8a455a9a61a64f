// What is wrong with a file that should be a PDB.
import { parsed, type ReadBytes } from './bytes';
import { MSF_MAGIC, SuperBlock } from './msf';
import { Pdb } from './pdb';

/** Room for a web page's first tag. */
const HEAD_SIZE = 512;

function whyNoPdb(head: string): string | undefined {
  // The formats before 7.00 and after it are not read here, but the engine may read them.
  if (head.startsWith('Microsoft C/C++ program database') || head.startsWith('Microsoft MSFZ')) return undefined;
  if (head.startsWith('BSJB')) return 'it is a portable PDB, which describes only managed code';
  if (head.startsWith('version https://git-lfs')) return 'it is a Git LFS pointer, not the file itself';
  if (/<(!doctype html|html|head|body)\b/i.test(head)) return 'it is a web page, which a download gave in its place';
  return 'it does not start as a PDB does';
}

/** `undefined` when its container and its identity can be read. */
export function pdbDamage(read: ReadBytes, size: number): string | undefined {
  if (size === 0) return 'it is empty';
  const head = read(0, HEAD_SIZE);
  const text = head.toString('latin1');
  if (!MSF_MAGIC.startsWith(text.slice(0, MSF_MAGIC.length))) return whyNoPdb(text);
  const header = parsed(() => SuperBlock.decode(head));
  if (!header) return `it is cut short, at ${size} bytes`;
  const expected = header.BlockSize * header.NumBlocks;
  if (size < expected) return `it is cut short, at ${size} of ${expected} bytes`;
  const key = Pdb.open(read)?.key;
  // Its GUID is never zero.
  return key && !/^0{32}/.test(key) ? undefined : 'its list of streams, or the stream that identifies it, cannot be read';
}
