import {
  IMAGE_DATA_DIRECTORY,
  IMAGE_DOS_HEADER,
  IMAGE_NT_HEADERS,
  IMAGE_OPTIONAL_HEADER64,
  IMAGE_SECTION_HEADER,
} from '../../common/image-layouts';

const PAGE_SIZE = 0x1000;
const IMAGE_DIRECTORY_ENTRY_SECURITY = 4;

const paddedToPage = (bytes: Buffer): Buffer => Buffer.concat([bytes], Math.ceil(bytes.length / PAGE_SIZE) * PAGE_SIZE);

/**
 * The same x64 program with its sections on page boundaries in the file. Wine can map those, and shares them between
 * processes; any others it copies at every start. The signature cannot be kept.
 */
export function pageAligned(image: Buffer): Buffer {
  const ntHeaders = IMAGE_DOS_HEADER.e_lfanew.read(image);
  const { NumberOfSections, SizeOfOptionalHeader } = IMAGE_NT_HEADERS.FileHeader.read(image, ntHeaders);
  const optionalHeader = ntHeaders + IMAGE_NT_HEADERS.size;

  const headers = paddedToPage(image.subarray(0, IMAGE_OPTIONAL_HEADER64.SizeOfHeaders.read(image, optionalHeader)));
  IMAGE_OPTIONAL_HEADER64.FileAlignment.write(headers, PAGE_SIZE, optionalHeader);
  IMAGE_OPTIONAL_HEADER64.SizeOfHeaders.write(headers, headers.length, optionalHeader);
  const signatureEntry = optionalHeader + IMAGE_OPTIONAL_HEADER64.size + IMAGE_DIRECTORY_ENTRY_SECURITY * IMAGE_DATA_DIRECTORY.size;
  headers.fill(0, signatureEntry, signatureEntry + IMAGE_DATA_DIRECTORY.size);

  const parts = [headers];
  let fileSize = headers.length;
  for (let index = 0; index < NumberOfSections; index++) {
    const section = optionalHeader + SizeOfOptionalHeader + index * IMAGE_SECTION_HEADER.size;
    const { PointerToRawData, SizeOfRawData } = IMAGE_SECTION_HEADER.decode(image, section);
    const data = paddedToPage(image.subarray(PointerToRawData, PointerToRawData + SizeOfRawData));
    IMAGE_SECTION_HEADER.SizeOfRawData.write(headers, data.length, section);
    IMAGE_SECTION_HEADER.PointerToRawData.write(headers, data.length > 0 ? fileSize : 0, section);
    parts.push(data);
    fileSize += data.length;
  }
  return Buffer.concat(parts);
}
