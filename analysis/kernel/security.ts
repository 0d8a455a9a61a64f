// A security descriptor, as an answer to "who may open this?".
import { hex, type Hex } from '../../common/hex';
import { array, layout, pointer32, raw, u16, u32, u64, u8 } from '../../common/layout';
import { parsed } from '../formats/bytes';

export interface SecurityDescriptor {
  owner?: string;
  entries: { type: string; who: string; sid: string; mask: Hex; rights: string[] }[];
  summary: string;
}

const WELL_KNOWN_SIDS: Record<string, string> = {
  'S-1-1-0': 'Everyone',
  'S-1-3-0': 'Creator Owner',
  'S-1-5-4': 'Interactive',
  'S-1-5-6': 'Service',
  'S-1-5-7': 'Anonymous',
  'S-1-5-11': 'Authenticated Users',
  'S-1-5-12': 'Restricted Code',
  'S-1-5-18': 'SYSTEM',
  'S-1-5-19': 'Local Service',
  'S-1-5-20': 'Network Service',
  'S-1-5-32-544': 'Administrators',
  'S-1-5-32-545': 'Users',
  'S-1-5-32-546': 'Guests',
  'S-1-15-2-1': 'All Application Packages',
};

// From winnt.h.
const SECURITY_DESCRIPTOR_RELATIVE = layout(20, { Control: u16(2), Owner: pointer32(4), Dacl: pointer32(16) });
const SECURITY_DESCRIPTOR_64 = layout(40, { Control: u16(2), Owner: u64(8), Dacl: u64(32) });
const ACL = layout(8, { AclSize: u16(2), AceCount: u16(4) });
/** The SID follows. A denying entry has the same layout. */
const ACCESS_ALLOWED_ACE = layout(8, { AceType: u8(0), AceSize: u16(2), Mask: u32(4) });
/** The subauthorities follow. */
const SID = layout(8, { Revision: u8(0), SubAuthorityCount: u8(1), IdentifierAuthority: raw(2, 6) });
const SECURITY_MAX_SID_SIZE = 68;
const SE_DACL_PRESENT = 4;
const SE_SELF_RELATIVE = 0x8000;
const ACE_TYPES = ['allow', 'deny'];

const GENERIC = { READ: 0x80000000, WRITE: 0x40000000, EXECUTE: 0x20000000, ALL: 0x10000000 };
const FILE = { READ_DATA: 1, WRITE_DATA: 2, EXECUTE: 0x20 };
const WRITE_DAC = 0x40000;
/** Any one of the bits grants the right. */
const RIGHTS = [
  { name: 'read', bits: FILE.READ_DATA | GENERIC.READ | GENERIC.ALL },
  { name: 'write', bits: FILE.WRITE_DATA | GENERIC.WRITE | GENERIC.ALL },
  { name: 'execute', bits: FILE.EXECUTE | GENERIC.EXECUTE | GENERIC.ALL },
  { name: 'change permissions', bits: WRITE_DAC | GENERIC.ALL },
];

/** A device's list has a handful. This keeps the answer short when the memory is not a list at all. */
const MOST_ENTRIES = 32;

type Read = (address: bigint, size: number) => Buffer;
type Entry = SecurityDescriptor['entries'][number];

function sidIn(bytes: Buffer): string {
  const { Revision, SubAuthorityCount, IdentifierAuthority } = SID.decode(bytes);
  const authority = IdentifierAuthority.readUIntBE(0, IdentifierAuthority.length);
  return ['S', Revision, authority, ...array(SID.size, SubAuthorityCount, u32).read(bytes)].join('-');
}

const nameOf = (sid: string): string => WELL_KNOWN_SIDS[sid] ?? sid;

/** The addresses of a descriptor's parts; 0 for one that it lacks. */
function partsOf(read: Read, address: bigint, pointerSize: number): { owner: bigint; dacl: bigint } {
  const bytes = read(address, SECURITY_DESCRIPTOR_64.size);
  const control = SECURITY_DESCRIPTOR_RELATIVE.Control.read(bytes);
  const isRelative = (control & SE_SELF_RELATIVE) !== 0;
  // With 32-bit pointers, both forms have the same layout.
  const { Owner, Dacl } = (isRelative || pointerSize === 4 ? SECURITY_DESCRIPTOR_RELATIVE : SECURITY_DESCRIPTOR_64).decode(bytes);
  const locate = (field: bigint): bigint => (isRelative && field ? address + field : field);
  return { owner: locate(Owner), dacl: control & SE_DACL_PRESENT ? locate(Dacl) : 0n };
}

function entriesOf(read: Read, dacl: bigint): Entry[] {
  const { AclSize, AceCount } = ACL.decode(read(dacl, ACL.size));
  const bytes = read(dacl, AclSize);
  const entries: Entry[] = [];
  let at = ACL.size;
  while (entries.length < Math.min(AceCount, MOST_ENTRIES)) {
    const { AceType, AceSize, Mask } = ACCESS_ALLOWED_ACE.decode(bytes, at);
    const sid = sidIn(bytes.subarray(at + ACCESS_ALLOWED_ACE.size));
    const rights = RIGHTS.filter(({ bits }) => Mask & bits).map(({ name }) => name);
    entries.push({ type: ACE_TYPES[AceType] ?? 'conditional', who: nameOf(sid), sid, mask: hex(Mask), rights });
    at += Math.max(AceSize, ACCESS_ALLOWED_ACE.size);
  }
  return entries;
}

function summarize(entries: Entry[]): string {
  const list = (type: string): string =>
    entries
      .filter((entry) => entry.type === type)
      .map(({ who, rights }) => `${who} (${rights.join(', ') || 'no data access'})`)
      .join('; ');
  const allowed = `It may be opened by: ${list('allow') || 'nobody'}.`;
  return list('deny') ? `${allowed} Denied: ${list('deny')}.` : allowed;
}

/** `undefined` when part of it cannot be read. */
export function decodeSecurity(read: Read, address: bigint, pointerSize: number): SecurityDescriptor | undefined {
  return parsed(() => {
    const parts = partsOf(read, address, pointerSize);
    const owner = parts.owner ? nameOf(sidIn(read(parts.owner, SECURITY_MAX_SID_SIZE))) : undefined;
    if (!parts.dacl) return { owner, entries: [], summary: 'It has no access list, so anyone may do anything with it.' };
    const entries = entriesOf(read, parts.dacl);
    return { owner, entries, summary: summarize(entries) };
  });
}
