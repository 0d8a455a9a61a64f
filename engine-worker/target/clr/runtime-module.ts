// Which module of a process is its .NET runtime, and which DAC reads that.
import { imageKey } from '../../../analysis/formats/pe';
import { chars, layout, u32 } from '../../../common/layout';
import { baseName } from '../../../common/text';
import type { DacIdentity } from '../../../protocol';
import type { Architecture } from '../../../reports/schema';
import { attempt } from '../../com/call';
import type { LoadedModule } from '../modules';
import type { TargetWithSymbols } from '../with-symbols';

/** .NET, .NET Framework 4, and .NET Framework 2 to 3.5. */
const DAC_NAMES = new Map([
  ['coreclr.dll', 'mscordaccore.dll'],
  ['clr.dll', 'mscordacwks.dll'],
  ['mscorwks.dll', 'mscordacwks.dll'],
]);
/** The IMAGE_FILE_MACHINE values of what a 64-bit worker can load. */
const MACHINES: Partial<Record<Architecture, number>> = { x64: 0x8664, arm64: 0xaa64 };

/** A single-file program has the runtime linked in, and exports this to name its DAC. From runtimeinfo.h. */
const RuntimeInfo = layout(72, { Signature: chars(0, 18), dacTimestamp: u32(49), dacSize: u32(53) });
const SINGLE_FILE_PDB = 'singlefilehost.pdb';
const HOST_PDBS = ['apphost.pdb', 'dotnet.pdb'];

export function runtimeModule(target: TargetWithSymbols): LoadedModule | undefined {
  const { modules, symbolFiles, minidump, isKernel, isImage, isLive } = target;
  if (isKernel || isImage) return undefined;
  return target.whileLoaded('.NET runtime', () => {
    const runtimes = [...DAC_NAMES.keys()].map((file) => modules.all.find(({ name }) => name.toLowerCase() === file));
    const { main } = modules;
    const pdb = main && (isLive ? symbolFiles.reference(main) : minidump?.pdbs.get(main.base));
    return runtimes.find(Boolean) ?? (pdb && baseName(pdb.path) === SINGLE_FILE_PDB ? main : undefined);
  });
}

/** The process has .NET, or its program is one of the hosts that will load it. */
export function runsDotnet(target: TargetWithSymbols): boolean {
  const { main } = target.modules;
  return runtimeModule(target) !== undefined || HOST_PDBS.includes(baseName((main && target.symbolFiles.reference(main)?.path) ?? ''));
}

function singleFileDacKey({ engine, memory, symbolFiles }: TargetWithSymbols, program: LoadedModule): string | undefined {
  symbolFiles.load(program);
  const address = attempt(() => engine.symbols.GetOffsetByNameWide(`${program.alias}!DotNetRuntimeInfo`));
  const bytes = address === undefined ? undefined : memory.exact(address, RuntimeInfo.size);
  const info = bytes && RuntimeInfo.decode(bytes);
  return info?.Signature === 'DotNetRuntimeInfo' ? imageKey(info.dacTimestamp, info.dacSize) : undefined;
}

/** A DAC reads only its own architecture, and has to be loaded into the worker. */
export const canLoadDacFor = ({ arch }: TargetWithSymbols): boolean => arch === process.arch;

/** `undefined` where the target does not say which build its runtime is. */
export function dacFor(target: TargetWithSymbols, runtime: LoadedModule): DacIdentity | undefined {
  const common = { machine: MACHINES[target.arch]!, runtime_path: runtime.path };
  const name = DAC_NAMES.get(runtime.name.toLowerCase());
  if (!name) {
    const key = singleFileDacKey(target, runtime);
    return key === undefined ? undefined : { ...common, name: 'mscordaccore.dll', key };
  }
  const version = target.modules.version(runtime);
  return version === undefined ? undefined : { ...common, name, key: runtime.key, version };
}
