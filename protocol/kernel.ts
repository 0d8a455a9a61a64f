import type { IoctlMap } from '../analysis/code/ioctl-map';
import type { Reachability } from '../analysis/code/reachability';
import type { SecurityDescriptor } from '../analysis/kernel/security';
import type { Hex } from '../common/hex';
import type { Page, Where } from './arguments';

/** A walk that met missing memory gives what it could read, and says so. */
export interface Walked {
  partial?: boolean;
  warnings?: string[];
}

export interface CodeAddress {
  address: Hex;
  symbol?: string;
}

export interface Device {
  address: Hex;
  name?: string;
  driver?: string;
}

export interface DriverObject extends Walked {
  address: Hex;
  name?: string;
  start?: Hex;
  size?: number;
  entry?: CodeAddress;
  unload?: CodeAddress;
  dispatch: (CodeAddress & { index: number; major: string })[];
  devices: Device[];
  device_count: number;
}

export interface DeviceObject extends Device, Walked {
  device_type?: Hex;
  device_type_name?: string;
  flags?: string[];
  characteristics?: string[];
  /** From the top down. */
  stack: Device[];
  security?: SecurityDescriptor;
}

export interface IrpStack extends Walked {
  address: Hex;
  status?: Hex;
  stack_count?: number;
  current_location?: number;
  locations: {
    index: number;
    current?: boolean;
    major: string;
    minor: number;
    device?: Device;
    file_object?: Hex;
    completion?: CodeAddress;
    code?: Hex;
    input_length?: number;
    output_length?: number;
  }[];
}

export interface EtwEvent {
  time: string;
  provider: string;
  id: number;
  name?: string;
  level: number;
  pid: number;
  tid: number;
  properties?: Record<string, string | string[]>;
  /** In hex, for an event whose layout is not known. */
  data?: string;
}

export interface KernelOperations {
  driver_object(args: { name: string }): DriverObject;
  device_object(args: { device: string }): DeviceObject;
  irp_stack(args: Where & { irp?: string }): IrpStack;
  kernel_drivers(args: Page): { drivers: { name: string; base: Hex; size: number; version?: string }[]; total: number };
  kernel_handles(
    args: Page & { pid: number },
  ): Walked & { handles: { handle: Hex; object: Hex; type?: string; name?: string; access: Hex }[]; total: number };
  /** Memory is then read in that process's address space. */
  switch_process(args: { process: string }): { address: Hex };
  /** Files on this computer that the guest loads in place of its own. */
  replace_drivers(args: { map: [guest: string, host: string][] }): object;
  ioctl_map(args: { dispatch: string }): IoctlMap;
  reachability(args: {
    from: string;
    address?: string;
    module?: string;
    rva?: string;
    maxFunctions: number;
    maxDepth: number;
  }): Reachability;
  /** Stops the traces that dead workers left behind. */
  etw_sweep(args: object): { stopped: number };
  /** Takes events from the trace's buffer. */
  etw_events(args: { limit: number; bytes?: number }): { events: EtwEvent[]; remaining: number; lost: number };
}
