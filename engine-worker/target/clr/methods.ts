// Names and source lines for managed code.
import { isFrameworkAssembly, isStub, methodName, variantOf } from '../../../analysis/dotnet/names';
import type { PortablePdb, SourceLine } from '../../../analysis/dotnet/portable-pdb';
import { jumpsToThrow } from '../../../analysis/dotnet/throw-blocks';
import { hex } from '../../../common/hex';
import { baseName } from '../../../common/text';
import type { ReportFrame } from '../../../reports/schema';
import { attempt, POINTER_SIZE } from '../../com/call';
import type { Clr } from './clr';
import type { AssemblyImage } from './files';
import { DacpCodeHeaderData, DacpMethodDescData, DacpModuleData } from './structures';

export interface ManagedPlace extends Partial<SourceLine> {
  function?: string;
  /** The assembly's file name. Code that was generated at run time has none. */
  module?: string;
  /** It is .NET's own code. */
  system: boolean;
}

/** In place of an IL offset, for code that the compiler added. That of an epilog is beyond any statement, which is as it should be. */
const NO_MAPPING = 0xffffffff;
const PROLOG = 0xfffffffe;
/** For damaged dumps. */
const LARGEST_METHOD = 1n << 20n;

export function assemblyOf(clr: Clr, module: bigint): (AssemblyImage & { name?: string }) | undefined {
  const { dac, target } = clr;
  return clr.cached(`assembly ${module}`, () => {
    const data = dac.struct(DacpModuleData, (bytes) => dac.sos.GetModuleData(module, bytes));
    if (!data) return undefined;
    const path = dac.text((count, text) => dac.sos.GetPEFileName(data.PEAssembly, count, text));
    const loaded = target.modules.at(data.ilBase);
    const name = path ? baseName(path) : undefined;
    return { name: name ?? (loaded?.base === data.ilBase ? loaded.name : undefined), base: data.ilBase, metadata: data.metadataStart };
  });
}

/** The MethodDesc of the managed code at an address. */
export const methodAt = (clr: Clr, address: bigint): bigint | undefined =>
  clr.cached(`method at ${address}`, () => attempt(() => clr.dac.sos.GetMethodDescPtrFromIP(address)) || undefined);

const runtimeName = (clr: Clr, method: bigint): string | undefined =>
  clr.cached(`method name ${method}`, () => clr.dac.text((count, text) => clr.dac.sos.GetMethodDescName(method, count, text)));

export function nameOfMethod(clr: Clr, method: bigint | undefined): string | undefined {
  const name = method && runtimeName(clr, method);
  return name ? methodName(name) : undefined;
}

export const variantOfMethod = (clr: Clr, method: bigint): string => variantOf(runtimeName(clr, method) ?? '');

export const isStubMethod = (clr: Clr, method: bigint): boolean => isStub(runtimeName(clr, method) ?? '');

function ilOffsetAt({ dac: { process } }: Clr, address: bigint): number | undefined {
  const handle = Buffer.alloc(POINTER_SIZE);
  // S_FALSE, when the address is in no method, opens no enumeration.
  if (attempt(() => process.StartEnumMethodInstancesByAddress(address, null, handle)) !== 0) return undefined;
  using instance = attempt(() => process.EnumMethodInstanceByAddress(handle));
  attempt(() => process.EndEnumMethodInstancesByAddress(handle.readBigUInt64LE()));
  const offset = attempt(() => instance?.GetILOffsetsByAddress(address, 1, Buffer.alloc(4)));
  if (offset === NO_MAPPING) return undefined;
  return offset === PROLOG ? 0 : offset;
}

/** The code of a method, from its start to the byte at `last`. */
function codeUpTo({ dac, target }: Clr, last: bigint): { start: bigint; code: Buffer } | undefined {
  const start = dac.struct(DacpCodeHeaderData, (data) => dac.sos.GetCodeHeaderData(last, data))?.MethodStart;
  if (!start || start > last || last - start > LARGEST_METHOD) return undefined;
  const code = target.memory.exact(start, Number(last - start) + 1);
  return code && { start, code };
}

/** One throw serves all the checks of a kind in a method, so it has a line only if they share one. */
function lineOfFailedCheck(clr: Clr, site: bigint, lineAt: (address: bigint) => SourceLine | undefined): SourceLine | undefined {
  const method = clr.target.arch === 'x64' ? codeUpTo(clr, site + 1n) : undefined;
  const [first, ...others] = method ? jumpsToThrow(method.code).map((offset) => lineAt(method.start + BigInt(offset))) : [];
  return others.every((other) => other?.line === first?.line) ? first : undefined;
}

function sourceLine(clr: Clr, pdb: PortablePdb, token: number, site: bigint): SourceLine | undefined {
  const lineAt = (address: bigint): SourceLine | undefined => {
    const offset = ilOffsetAt(clr, address);
    return offset === undefined ? undefined : pdb.lineAt(token, offset);
  };
  return lineAt(site) ?? lineOfFailedCheck(clr, site, lineAt);
}

/** Of the files that managed frames have named so far. Those that an exception recorded have no number to be asked for by. */
export const checksumsByFile = (clr: Clr): Map<string, SourceLine['checksum']> =>
  clr.cached('checksums', () => new Map<string, SourceLine['checksum']>());

/** `site` is inside the instruction that the frame is at. */
export function managedPlace(clr: Clr, method: bigint, site: bigint): ManagedPlace {
  const { dac, files } = clr;
  return clr.cached(`place ${method} ${site}`, () => {
    const data = dac.struct(DacpMethodDescData, (bytes) => dac.sos.GetMethodDescData(method, 0n, bytes, 0, null, null));
    const assembly = data && !data.bIsDynamic ? assemblyOf(clr, data.ModulePtr) : undefined;
    const name = nameOfMethod(clr, method);
    // A single-file program's assemblies have no files.
    const system = !assembly || (assembly.name ? isFrameworkAssembly(assembly.name) : /^(System|Microsoft)\./.test(name ?? ''));
    const pdb = system ? undefined : files.pdbOf(assembly);
    const line = pdb && sourceLine(clr, pdb, data!.MDToken, site);
    if (line) checksumsByFile(clr).set(line.file, line.checksum);
    return { function: name, module: assembly?.name, system, ...line };
  });
}

export function managedFrame(address: bigint, { module, function: name, file, line }: ManagedPlace): Omit<ReportFrame, 'trust'> {
  return { address: hex(address), module, function: name, file, line, inline: false, runtime: 'clr' };
}
