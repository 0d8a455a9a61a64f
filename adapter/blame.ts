// A dump opens at the frame that its report blames, not at the crash handler above it.
import type { TaskOptions } from '../common/progress';
import type { Client, FramePlace } from './client';

async function findBlame({ handle }: Client, task: TaskOptions): Promise<FramePlace | undefined> {
  // A dump that defeats triage can still be debugged.
  const report = await handle.call('triage', { frames: 1 }, task).catch(() => undefined);
  const position = report?.blame?.frame;
  if (!report?.thread || position === undefined) return undefined;
  return { thread: report.thread.id, frame: report.frames[position]?.index ?? position };
}

export async function blamedFrame(client: Client, task: TaskOptions = {}): Promise<FramePlace | undefined> {
  if (client.handle.session.kind !== 'dump') return undefined;
  client.blame ??= findBlame(client, task);
  return client.blame;
}
