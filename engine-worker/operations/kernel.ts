import { remedy } from '../../common/errors/remedy';
import { wrongTarget } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import { sweepTraces } from '../etw/session';
import { deviceObject, driverObject, irpStack } from '../kernel/devices';
import { ioctlMap, irpArgument, reachability } from '../kernel/ioctl';
import { kernelHandles } from '../kernel/handles';
import { findProcess } from '../kernel/processes';
import { Walk } from '../kernel/walk';
import type { KernelOperations } from '../../protocol';
import { addressOf, quoted } from '../target/operands';
import type { Target } from '../target/target';
import { pageOf } from '../../common/page';
import { onTarget, type Handlers } from './handler';

function requireKernel({ isKernel }: Target, what: string): void {
  if (!isKernel) throw wrongTarget(what, 'a kernel or a kernel dump', remedy('open-kernel'));
}

export const kernelHandlers: Handlers<KernelOperations> = {
  driver_object: onTarget((target, { name }) => driverObject(new Walk(target), name)),
  device_object: onTarget((target, { device }) => deviceObject(new Walk(target), device)),
  irp_stack: onTarget((target, { irp, frame }) =>
    irpStack(new Walk(target), irp === undefined ? (irpArgument(target) ?? 0n) : addressOf(target, irp, frame)),
  ),
  kernel_handles: onTarget(kernelHandles),
  ioctl_map: onTarget(ioctlMap),
  reachability: onTarget(reachability),

  kernel_drivers: onTarget((target, page) => {
    requireKernel(target, 'Listing drivers');
    // The kernel's half of the address space is the upper one.
    const kernelSpace = 1n << BigInt(target.memory.pointerSize * 8 - 1);
    const all = target.modules.all.filter(({ base }) => base >= kernelSpace);
    return {
      drivers: pageOf(all, page).map((module) => ({
        name: module.name,
        base: hex(module.base),
        size: module.size,
        version: target.modules.version(module),
      })),
      total: all.length,
    };
  }),

  switch_process: onTarget((target, { process }) => {
    requireKernel(target, 'Switching the process context');
    const address = findProcess(new Walk(target), Number(process)).address!;
    target.engine.system.SetImplicitProcessDataOffset(target.memory.toEngine(address));
    // Without this, a live kernel goes on translating addresses in the process that was running.
    attempt(() => target.engine.command(`.process /p /r ${hex(address)}`));
    target.symbolsChanged();
    return { address: hex(address) };
  }),

  replace_drivers: onTarget((target, { map }) => {
    requireKernel(target, 'Replacing driver files');
    for (const paths of map) target.engine.command(`.kdfiles -m ${paths.map((path) => quoted(path, { escapes: false })).join(' ')}`);
    return {};
  }),

  etw_sweep: () => ({ stopped: sweepTraces() }),
  etw_events({ limit, bytes }, { etw }) {
    if (!etw) throw wrongTarget('Reading events', 'an ETW trace', remedy('open-etw'));
    return etw.take(limit, bytes);
  },
};
