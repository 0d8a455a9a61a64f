// The firmware's description of a computer, from DMTF's SMBIOS specification, with the header that Windows puts before it.
import { layout, u32, u8 } from '../../common/layout';

export const RawSMBIOSData = layout(8, { SMBIOSMajorVersion: u8(1), SMBIOSMinorVersion: u8(2), Length: u32(4) });
/** `Length` bytes of fields, this header among them, then strings, then an empty string. A field gives a string's number from 1. */
const STRUCTURE_HEADER = layout(4, { Type: u8(0), Length: u8(1) });

const BIOS_INFORMATION = { type: 0, Version: u8(5), ReleaseDate: u8(8) };
const SYSTEM_INFORMATION = { type: 1, Manufacturer: u8(4), ProductName: u8(5) };
const BASEBOARD_INFORMATION = { type: 2, Manufacturer: u8(4), Product: u8(5) };
const END_OF_TABLE = 127;

/** What the makers of boards leave for a builder of computers to replace. */
const PLACEHOLDER =
  /^(to be filled by o\.?e\.?m\.?|system (manufacturer|product name)|default string|not (specified|applicable)|o\.?e\.?m\.?)$/i;
/** The specification's own limit, before version 2.7. */
const LONGEST_STRING = 64;

interface Structure {
  fields: Buffer;
  strings: string[];
}

export interface Firmware {
  /** The computer's maker and product; of one that was built from parts, its main board's. */
  model?: string;
  /** The BIOS's version and date. */
  firmware?: string;
  isDamaged: boolean;
}

function textOf(structure: Structure | undefined, { offset }: { offset: number }): string | undefined {
  const text = structure?.strings[(structure.fields[offset] ?? 0) - 1]?.trim().slice(0, LONGEST_STRING);
  return text && !PLACEHOLDER.test(text) ? text : undefined;
}

function productOf(maker: string | undefined, product: string | undefined): string | undefined {
  return maker && product && !product.startsWith(maker) ? `${maker} ${product}` : product;
}

/** Serial numbers are not read: a report is often passed on. */
export function parseSmbios(bytes: Buffer): Firmware {
  const [header] = RawSMBIOSData.decodeAll(bytes, 1);
  const table = bytes.subarray(RawSMBIOSData.size, RawSMBIOSData.size + (header?.Length ?? 0));
  const firstOfType = new Map<number, Structure>();
  let isDamaged = table.length === 0 || table.length !== header?.Length;
  for (let at = 0; at + STRUCTURE_HEADER.size <= table.length && !firstOfType.has(END_OF_TABLE);) {
    const { Type, Length } = STRUCTURE_HEADER.decode(table, at);
    const end = table.indexOf('\0\0', at + Length);
    if (Length < STRUCTURE_HEADER.size || end < 0) {
      isDamaged = true;
      break;
    }
    const strings = table.toString('utf8', at + Length, end).split('\0');
    if (!firstOfType.has(Type)) firstOfType.set(Type, { fields: table.subarray(at, at + Length), strings });
    at = end + 2;
  }

  const bios = firstOfType.get(BIOS_INFORMATION.type);
  const system = firstOfType.get(SYSTEM_INFORMATION.type);
  const board = firstOfType.get(BASEBOARD_INFORMATION.type);
  const model =
    productOf(textOf(system, SYSTEM_INFORMATION.Manufacturer), textOf(system, SYSTEM_INFORMATION.ProductName)) ??
    productOf(textOf(board, BASEBOARD_INFORMATION.Manufacturer), textOf(board, BASEBOARD_INFORMATION.Product));
  const firmware = [textOf(bios, BIOS_INFORMATION.Version), textOf(bios, BIOS_INFORMATION.ReleaseDate)].filter(Boolean).join(' of ');
  return { model, firmware: firmware || undefined, isDamaged };
}
