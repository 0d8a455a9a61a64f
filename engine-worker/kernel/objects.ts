// The object manager: names, types and directories.
import { needsKernelSymbols, noSuchObject } from '../../common/errors/target';
import { parseNumber, tryAddress } from '../target/operands';
import type { Datum } from '../values/datum';
import type { Walk } from './walk';

/** The bits of OBJECT_HEADER's InfoMask. */
const HAS_CREATOR = 1n;
const HAS_NAME = 2n;
/** Real paths have a handful of parts; this ends a loop in a corrupt directory. */
const DEEPEST_DIRECTORY = 16;

export const bodyOffset = (walk: Walk): bigint => walk.field(walk.at('_OBJECT_HEADER', 0n), 'Body').address!;

const headerOf = (walk: Walk, object: bigint): Datum => walk.at('_OBJECT_HEADER', object - bodyOffset(walk));

/** Optional headers lie before the main one, in a fixed order. */
function nameInfo(walk: Walk, object: bigint): Datum | undefined {
  const header = headerOf(walk, object);
  const mask = walk.number(header, 'InfoMask');
  const distance = walk.type('_OBJECT_HEADER_NAME_INFO').size + (mask & HAS_CREATOR ? walk.type('_OBJECT_HEADER_CREATOR_INFO').size : 0);
  return mask & HAS_NAME ? walk.at('_OBJECT_HEADER_NAME_INFO', header.address! - BigInt(distance)) : undefined;
}

export function objectName(walk: Walk, object: bigint, depth = 0): string | undefined {
  const info = nameInfo(walk, object);
  if (!info) return undefined;
  const name = walk.text(walk.field(info, 'Name'));
  const directory = walk.number(info, 'Directory');
  if (!directory || depth >= DEEPEST_DIRECTORY) return name;
  const parent = objectName(walk, directory, depth + 1) ?? '';
  // The root's own name is a backslash.
  return `${parent.replace(/\\$/, '')}\\${name}`;
}

export function objectType(walk: Walk, object: bigint): string | undefined {
  const table = walk.global('ObTypeIndexTable');
  if (!table) return undefined;
  const header = headerOf(walk, object);
  // Since Windows 10 the index is mixed with a cookie and the second byte of the header's address.
  const cookie = walk.global('ObHeaderCookie');
  const mask = cookie === undefined ? 0n : walk.pointer(cookie) ^ (header.address! >> 8n);
  const index = BigInt.asUintN(8, walk.number(header, 'TypeIndex') ^ mask);
  const type = walk.at('_OBJECT_TYPE', walk.pointer(table + index * BigInt(walk.target.memory.pointerSize)));
  return walk.text(walk.field(type, 'Name')) || undefined;
}

function isNamed(walk: Walk, object: bigint, name: string): boolean {
  const info = nameInfo(walk, object);
  return info !== undefined && walk.text(walk.field(info, 'Name')).toLowerCase() === name.toLowerCase();
}

/** Searches every bucket, so that it does not depend on the kernel's hash function. */
function lookUp(walk: Walk, directory: bigint, name: string): bigint | undefined {
  const buckets = walk.field(walk.at('_OBJECT_DIRECTORY', directory), 'HashBuckets');
  const fieldOf = (entry: bigint, field: string): bigint => walk.number(walk.at('_OBJECT_DIRECTORY_ENTRY', entry), field);
  const next = (entry: bigint): bigint => fieldOf(entry, 'ChainLink');
  for (let offset = 0; offset < buckets.type.size; offset += walk.target.memory.pointerSize) {
    const entries = walk.chain('a directory', () => walk.pointer(buckets.address! + BigInt(offset)), next);
    const found = entries.find((entry) => walk.part('An entry of a directory', () => isNamed(walk, fieldOf(entry, 'Object'), name)));
    if (found) return fieldOf(found, 'Object');
  }
  return undefined;
}

/** `root` is the address of the kernel's pointer to the root directory. */
function objectAtPath(walk: Walk, root: bigint, path: string): bigint | undefined {
  let object: bigint | undefined = walk.pointer(root);
  for (const name of path.split('\\').filter(Boolean)) object &&= lookUp(walk, object, name);
  return object;
}

/** An object by its address, its path, or its name in one of the given directories. */
export function findObject(walk: Walk, text: string, directories: string[]): bigint {
  const number = parseNumber(text.trim());
  if (number !== undefined) return number;
  const isPath = text.startsWith('\\');
  const root = /^[\w\\ .{}-]+$/.test(text) ? walk.global('ObpRootDirectoryObject') : undefined;
  if (root !== undefined) {
    for (const path of isPath ? [text] : directories.map((directory) => `${directory}\\${text}`)) {
      const found = walk.part('The root directory', () => objectAtPath(walk, root, path));
      if (found) return found;
    }
  }
  // As an expression, a driver's name would give the address of its image.
  const address = isPath || walk.target.modules.named(text) ? undefined : tryAddress(walk.target, text);
  if (address !== undefined) return address;
  if (root === undefined && !text.includes('!')) throw needsKernelSymbols('ObpRootDirectoryObject');
  throw noSuchObject(text, walk.remarks.partial ? 'Part of the object directory is not in the dump.' : undefined);
}
