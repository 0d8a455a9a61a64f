// Run by fuzz.test.ts, in a process with a small heap. Prints, for each parser, how many damaged inputs changed its result.
import { readFileSync } from 'node:fs';
import { readDumpNotes } from '../../analysis/formats/dump-notes';
import { DUMP_HEADER64, DUMP_TYPE_TRIAGE, kernelDumpSize, TRIAGE_DUMP } from '../../analysis/formats/kernel-dump';
import { parseMinidump } from '../../analysis/formats/minidump';
import { CommentStreamA, CommentStreamW } from '../../analysis/formats/minidump-layouts';
import { Pdb } from '../../analysis/formats/pdb';
import { pdbDamage } from '../../analysis/formats/pdb-damage';
import { parseImage } from '../../analysis/formats/pe';
import { parseExports, parseImports, readingByRva } from '../../analysis/formats/pe-imports';
import { parseSmbios, RawSMBIOSData } from '../../analysis/formats/smbios';
import { sourceUrl } from '../../analysis/formats/source-index';
import { truncationPatches } from '../../analysis/formats/truncation';
import { parseUnrealContext, UNREAL_STREAM } from '../../analysis/formats/unreal';
import { userDumpSize } from '../../analysis/formats/user-dump';
import { fuzz } from '../support/fuzz';
import { APP, crashpadDump, raisedDump, unrealFrame, unrealStream, unrealXml } from '../support/notes';
import { userDump } from '../support/user-dump';

const ROUNDS = Number(process.env.ROUNDS ?? 400);
const [dumpPath, pdbPath, imagePath] = process.argv.slice(2);

const UNREAL = {
  ProcessId: 7,
  CrashType: 'Assert',
  ErrorMessage: 'a &lt; b',
  PCallStack: [APP + 1n, APP + 2n].map(unrealFrame).join('\n'),
};
const smbiosTable = Buffer.from('\x01\x08\0\0\x01\x02\0\0Maker\0Product\0\0\x7f\x04\0\0\0\0', 'latin1');

function wholeDump(read, bytes) {
  return [parseMinidump(read), readDumpNotes(read), truncationPatches(read, bytes.length).length];
}

function wholeImage(read) {
  const image = parseImage(read, 'file');
  return image && [image, parseImports(readingByRva(read, image), image), parseExports(readingByRva(read, image), image)];
}

function wholePdb(read, bytes) {
  const pdb = Pdb.open(read);
  const [file = ''] = pdb?.sourceFiles() ?? [];
  const code = [0x1010, 0x1400, 0x1600].map((rva) => [pdb?.procedureAt(rva), pdb?.checksum(rva, file)]);
  return [pdbDamage(read, bytes.length), pdb?.key, file, code, pdb && sourceUrl(pdb, file)];
}

const INPUTS = {
  minidump: [readFileSync(dumpPath), wholeDump, 4],
  annotations: [crashpadDump(1, { process: { prod: 'Chrome' }, module: { ptype: 'gpu' }, objects: { url: 'größe' } }), readDumpNotes],
  comments: [
    raisedDump(1, { streams: { [CommentStreamA]: Buffer.from('one\0'), [CommentStreamW]: Buffer.from('two', 'utf16le') } }),
    readDumpNotes,
  ],
  "Unreal's stream": [raisedDump(1, { streams: { [UNREAL_STREAM]: unrealStream(UNREAL) } }), readDumpNotes],
  "Unreal's file": [Buffer.from(unrealXml(UNREAL)), (_, bytes) => parseUnrealContext(bytes.toString())],
  'kernel dump': [
    Buffer.concat([
      DUMP_HEADER64.encode({ Signature: 'PAGE', ValidDump: 'DU64', DumpType: DUMP_TYPE_TRIAGE }),
      TRIAGE_DUMP.encode({ SizeOfDump: 0x4000 }),
    ]),
    kernelDumpSize,
    8,
  ],
  'user dump': [userDump(), userDumpSize, 8],
  SMBIOS: [Buffer.concat([RawSMBIOSData.encode({ Length: smbiosTable.length }), smbiosTable]), (_, bytes) => parseSmbios(bytes)],
  image: [readFileSync(imagePath), wholeImage, 2],
  PDB: [readFileSync(pdbPath), wholePdb, 32],
};

const changed = Object.entries(INPUTS).map(([name, [original, parse, spared]]) => [name, fuzz(name, original, ROUNDS, parse, spared)]);
console.log(JSON.stringify(Object.fromEntries(changed)));
