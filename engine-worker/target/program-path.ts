// The file that a live process was started from. The engine calls it by the name that it was linked under, which for
// every .NET program is apphost.exe.
import { layout, u16, u64 } from '../../common/layout';
import { attempt } from '../com/call';
import type { Memory } from './memory';
import type { TargetState } from './state';

// From winternl.h, for 64 bits.
const PEB = layout(0x28, { ProcessParameters: u64(0x20) });
/** With the two fields of the UNICODE_STRING ImagePathName. */
const RTL_USER_PROCESS_PARAMETERS = layout(0x70, { ImagePathLength: u16(0x60), ImagePathBuffer: u64(0x68) });

export function programPath({ engine, memory, isLive, isKernel }: TargetState & { memory: Memory }): string | undefined {
  if (!isLive || isKernel || memory.pointerSize !== 8) return undefined;
  const address = attempt(() => engine.system.GetCurrentProcessPeb());
  const peb = address ? memory.exact(address, PEB.size) : undefined;
  const parameters = peb && memory.exact(PEB.ProcessParameters.read(peb), RTL_USER_PROCESS_PARAMETERS.size);
  if (!parameters) return undefined;
  const { ImagePathLength, ImagePathBuffer } = RTL_USER_PROCESS_PARAMETERS.decode(parameters);
  return memory.exact(ImagePathBuffer, ImagePathLength)?.toString('utf16le');
}
