// The IOCTL analyses, on whatever code the target holds.
import { findDispatch } from '../../analysis/code/find-dispatch';
import { mapIoctls, type IoctlMap } from '../../analysis/code/ioctl-map';
import { programOf, type Program } from '../../analysis/code/program';
import { reach, type Reachability } from '../../analysis/code/reachability';
import { IO_STACK_LOCATION, IRP } from '../../analysis/kernel/structures';
import { readField } from '../../analysis/target-reader';
import { remedy } from '../../common/errors/remedy';
import { badArgument } from '../../common/errors/session';
import { noSuchModule, unreadable, wrongTarget } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { link } from '../io/link';
import type { Args } from '../../protocol';
import { addressOf } from '../target/operands';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';

function codeOf(target: Target): Program {
  const { arch } = target;
  if (arch !== 'x86' && arch !== 'x64') throw wrongTarget('Following code', `x86 or x64, and this is ${arch}`, remedy('inspect-image'));
  return programOf(readerOf(target), arch);
}

/** A driver's module name stands for the routine that its entry point installs. */
function routineOf(target: Target, operand: string): bigint {
  const module = target.modules.named(operand.trim());
  target.symbolFiles.fetch([module]);
  // This maps the image file, which holds the entry point.
  if (module) target.symbolFiles.load(module);
  const address = module
    ? findDispatch(codeOf(target), module.base + BigInt(target.symbolFiles.image(module)?.entry ?? 0))
    : addressOf(target, operand);
  if (address === undefined)
    throw badArgument(`The entry point of ${operand} was not seen to install an IRP_MJ_DEVICE_CONTROL routine.`, [
      "Give the routine's name or address.",
      remedy('find-dispatch-routine'),
    ]);
  target.symbolFiles.fetch([target.modules.at(address)]);
  if (!codeOf(target).isExecutable(address) && !target.memory.exact(address, 1)) throw unreadable(hex(address));
  return address;
}

export const ioctlMap = (target: Target, { dispatch }: Args<'ioctl_map'>): IoctlMap =>
  mapIoctls(codeOf(target), routineOf(target, dispatch));

export function reachability(
  target: Target,
  { from: operand, address, module: name, rva, maxFunctions, maxDepth }: Args<'reachability'>,
): Reachability {
  if ((address === undefined) === (name === undefined || rva === undefined))
    throw badArgument('Either `address`, or `module` and `rva`, is needed.', 'Give the goal in one of these forms.');
  const module = name === undefined ? undefined : target.modules.named(name);
  if (address === undefined && !module) throw noSuchModule(name!);
  const from = routineOf(target, operand);
  const to = address === undefined ? module!.base + addressOf(target, rva!) : addressOf(target, address);
  if (!target.modules.at(to)) throw badArgument(`${hex(to)} is in no module.`, 'Check the goal; bare numbers are decimal.');
  return reach(codeOf(target), { from, to, maxFunctions, maxDepth, followImports: target.modules.at(from) !== target.modules.at(to) });
}

/** The second argument, at a dispatch routine's first instruction. On x86 it lies above the return address and the first. */
export function irpArgument({ arch, memory, threads }: Target): bigint | undefined {
  const context = threads.context();
  return arch === 'x86' ? memory.pointer(context.sp + 8n) : context.general.get({ x64: 'rdx', arm64: 'x1', arm: 'r1' }[arch]);
}

export function logIoctl(target: Target): void {
  const reader = readerOf(target);
  const { pointerSize } = target.memory;
  const { IoControlCode, InputBufferLength, OutputBufferLength } = IO_STACK_LOCATION[pointerSize];
  const irp = irpArgument(target) ?? 0n;
  const location = readField(reader, irp, IRP[pointerSize].CurrentStackLocation);
  const [code, input = 0, output = 0] = [IoControlCode, InputBufferLength, OutputBufferLength].map((field) =>
    location ? readField(reader, location, field) : undefined,
  );
  if (code !== undefined) link.emit({ type: 'ioctl', code: hex(code), input_length: input, output_length: output, irp: hex(irp) });
  else link.emit({ type: 'output', category: 'log', text: `The request at ${hex(irp)} cannot be read.\n` });
}
