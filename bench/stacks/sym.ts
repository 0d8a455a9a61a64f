// Writes the unwind rules of an x64 image as a Breakpad symbol file, in the form that Mozilla's dump_syms gives them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { symName } from '../../analysis/breakpad/names';
import { RUNTIME_FUNCTION } from '../../analysis/formats/function-tables';
import { Directory, parseImage, sectionAt } from '../../analysis/formats/pe';
import { frameShape } from '../../analysis/stack/unwind-info';
import { baseName } from '../../common/text';

/** Past any prologue. */
const IN_BODY = 0x100n;

export function writeSym(imagePath, folder) {
  const bytes = readFileSync(imagePath);
  const image = parseImage((offset, size) => bytes.subarray(offset, offset + size), 'file');
  function read(address, size) {
    const section = sectionAt(image.sections, Number(address));
    return bytes.subarray(Number(address) - section.rva + section.fileOffset).subarray(0, size);
  }
  const table = image.directory(Directory.exception);
  const functions = [];
  const rules = [];
  for (const { BeginAddress, EndAddress, UnwindData } of RUNTIME_FUNCTION.decodeAll(read(table.rva, table.size))) {
    const range = `${BeginAddress.toString(16)} ${(EndAddress - BeginAddress).toString(16)}`;
    functions.push(`FUNC ${range} 0 function_${BeginAddress.toString(16)}`);
    const shape = frameShape({ arch: 'x64', read }, { start: 0n, base: 0n, unwindInfo: BigInt(UnwindData) }, IN_BODY);
    if (!shape) continue;
    const cfa = shape.fromFramePointer === undefined ? `$rsp ${shape.size + 8}` : `$rbp ${shape.fromFramePointer + 8}`;
    const rbp = shape.fromSavedFramePointer === undefined ? '' : ` $rbp: .cfa ${shape.fromSavedFramePointer + 8} - ^`;
    rules.push(`STACK CFI INIT ${range} .cfa: ${cfa} + .ra: .cfa 8 - ^${rbp}`);
  }
  const pdb = baseName(image.pdb.path);
  writeFileSync(join(folder, symName(pdb)), [`MODULE windows x86_64 ${image.pdb.key} ${pdb}`, ...functions, ...rules, ''].join('\n'));
}
