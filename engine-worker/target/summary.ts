import { attempt } from '../com/call';
import type { Opened } from '../../protocol';
import type { Target } from './target';

export function systemVersion({ engine, isImage }: Target): string | undefined {
  if (isImage) return undefined;
  const [_platform, major, minor, _kdMajor, build] = attempt(() => engine.control.GetSystemVersionValues()) ?? [];
  return major ? `${major}.${minor}.${build}` : undefined;
}

function processId({ engine, minidump, isImage }: Target): number | undefined {
  if (minidump) return minidump.pid;
  return isImage ? undefined : attempt(() => engine.system.GetCurrentProcessSystemId());
}

export function processOf(target: Target): { name?: string; id?: number; uptime_seconds?: number } | undefined {
  if (target.isKernel) return undefined;
  const { minidump } = target;
  const id = processId(target);
  const uptime = minidump?.processStart && minidump.time >= minidump.processStart ? minidump.time - minidump.processStart : undefined;
  return { name: target.modules.main?.name, id, uptime_seconds: uptime };
}

export function summaryOf(target: Target): Omit<Opened, 'state'> {
  const process = processOf(target);
  return {
    mode: target.isKernel ? 'kernel' : 'user',
    arch: target.arch,
    os: systemVersion(target),
    process: process && { name: process.name, id: process.id },
    thread_count: target.threads.all.length,
    module_count: target.modules.all.length,
  };
}
