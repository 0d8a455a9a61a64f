import { attempt } from '../com/call';
import type { Opened } from '../../protocol';
import type { TriageReport } from '../../reports/schema';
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

function uptimeOf({ engine, minidump, isLive }: Target): number | undefined {
  if (isLive) return attempt(() => engine.system.GetCurrentProcessUpTime());
  return minidump?.processStart && minidump.time >= minidump.processStart ? minidump.time - minidump.processStart : undefined;
}

export function processOf(target: Target): TriageReport['process'] {
  if (target.isKernel) return undefined;
  const { main } = target.modules;
  return { name: main?.name, version: main && target.modules.version(main), id: processId(target), uptime_seconds: uptimeOf(target) };
}

export function summaryOf(target: Target): Omit<Opened, 'state'> {
  return {
    mode: target.isKernel ? 'kernel' : 'user',
    arch: target.arch,
    os: systemVersion(target),
    process: target.isKernel ? undefined : { name: target.modules.main?.name, id: processId(target) },
    thread_count: target.threads.all.length,
    module_count: target.modules.all.length,
  };
}
