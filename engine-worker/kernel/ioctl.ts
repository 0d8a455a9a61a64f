// The IOCTL analyses, on whatever code the target holds.
import { findDispatch, mapIoctls, type IoctlMap } from '../../analysis/code/ioctl-map';
import type { Program } from '../../analysis/code/program';
import { reach, type Reachability } from '../../analysis/code/reachability';
import { Directory, type Section } from '../../analysis/formats/pe';
import { IRP_OFFSETS } from '../../analysis/kernel/ioctl';
import { remedy } from '../../common/errors/remedy';
import { badArgument } from '../../common/errors/session';
import { noSuchModule, unreadable, wrongTarget } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import { link } from '../io/link';
import type { Args } from '../../protocol';
import { addressOf } from '../target/operands';
import { symbolAt } from '../target/places';
import { functionAt } from '../target/stack-world';
import type { Target } from '../target/target';

function programOf(target: Target): Program {
  const { arch, memory, modules, symbolFiles } = target;
  if (arch !== 'x86' && arch !== 'x64') throw wrongTarget('Following code', `x86 or x64, and this is ${arch}`, 'Use disassemble.');
  const inImage = <T>(
    address: bigint,
    use: (image: NonNullable<ReturnType<typeof symbolFiles.image>>, rva: number, base: bigint) => T,
  ): T | undefined => {
    const module = modules.at(address);
    const image = module && (symbolFiles.load(module), symbolFiles.image(module));
    return image && use(image, Number(address - module.base), module.base);
  };
  const section = (address: bigint): Section | undefined =>
    inImage(address, ({ sections }, rva) => sections.find((candidate) => rva >= candidate.rva && rva < candidate.rva + candidate.size));
  const isImport = (address: bigint): boolean =>
    inImage(
      address,
      ({ directory }, rva) =>
        rva >= directory(Directory.importAddresses).rva &&
        rva < directory(Directory.importAddresses).rva + directory(Directory.importAddresses).size,
    ) ?? false;
  const byUnwindData = (address: bigint): bigint | undefined => {
    const entry = Buffer.alloc(64);
    // A function in several pieces has several entries; the engine follows their chain to the first.
    return arch === 'x64' && attempt(() => target.engine.symbols.GetFunctionEntryByOffset(address, 0, entry, entry.length))
      ? entry.readBigUInt64LE()
      : undefined;
  };
  return {
    arch,
    read: (address, size) => memory.read(address, size),
    isExecutable: (address) => section(address)?.executable ?? false,
    isConstant: (address) => section(address)?.writable === false && !isImport(address),
    isImport,
    functionStart: (address) => functionAt(target, address)?.start ?? byUnwindData(address),
    name: (address) => symbolAt(target, address),
    checkCancelled: link.checkCancelled,
  };
}

/** A driver's module name stands for the routine that its entry point installs. */
function routineOf(target: Target, operand: string): bigint {
  const module = target.modules.named(operand.trim());
  target.symbolFiles.fetch([module]);
  // This maps the image file, which holds the entry point.
  if (module) target.symbolFiles.load(module);
  const address = module
    ? findDispatch(programOf(target), module.base + BigInt(target.symbolFiles.image(module)?.entry ?? 0))
    : addressOf(target, operand);
  if (address === undefined)
    throw badArgument(`The entry point of ${operand} was not seen to install an IRP_MJ_DEVICE_CONTROL routine.`, [
      "Give the routine's name or address.",
      remedy('find-dispatch-routine'),
    ]);
  target.symbolFiles.fetch([target.modules.at(address)]);
  if (!programOf(target).isExecutable(address) && !target.memory.exact(address, 1)) throw unreadable(hex(address));
  return address;
}

export const ioctlMap = (target: Target, { dispatch }: Args<'ioctl_map'>): IoctlMap =>
  mapIoctls(programOf(target), routineOf(target, dispatch));

export function reachability(
  target: Target,
  { from: operand, address, module: name, rva, maxFunctions, maxDepth }: Args<'reachability'>,
): Reachability {
  if ((address === undefined) === (name === undefined || rva === undefined))
    throw badArgument('Either `address`, or `module` and `rva`, is needed.', 'Give the goal in one of these forms.');
  const module = name === undefined ? undefined : target.modules.named(name);
  if (address === undefined && !module) throw noSuchModule(name!);
  const [from, to] = [
    routineOf(target, operand),
    address === undefined ? module!.base + addressOf(target, rva!) : addressOf(target, address),
  ];
  if (!target.modules.at(to)) throw badArgument(`${hex(to)} is in no module.`, 'Check the goal; bare numbers are decimal.');
  return reach(programOf(target), { from, to, maxFunctions, maxDepth, followImports: target.modules.at(from) !== target.modules.at(to) });
}

/** At a dispatch routine's first instruction. */
export function irpArgument({ arch, memory, threads }: Target): bigint | undefined {
  const context = threads.context();
  return arch === 'x86' ? memory.pointer(context.sp + 8n) : context.general.get({ x64: 'rdx', arm64: 'x1', arm: 'r1' }[arch]);
}

export function logIoctl(target: Target): void {
  const { memory } = target;
  const [offsets, irp = 0n] = [IRP_OFFSETS[memory.pointerSize], irpArgument(target)];
  const location = memory.pointer(irp + BigInt(offsets.location));
  const [code, input = 0, output = 0] = [offsets.code, offsets.inputLength, offsets.outputLength].map((offset) =>
    location ? memory.uint32(location + BigInt(offset)) : undefined,
  );
  if (code !== undefined) link.emit({ type: 'ioctl', code: hex(code), input_length: input, output_length: output, irp: hex(irp) });
  else link.emit({ type: 'output', category: 'log', text: `The request at ${hex(irp)} cannot be read.\n` });
}
