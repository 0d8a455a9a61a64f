// The public report, made from the facts and their diagnosis.
import { fitAnnotations } from '../../reports/annotations';
import type { ReportFrame, ThreadGroup, UnwordedReport } from '../../reports/schema';
import type { FactFrame, Facts, ThreadFacts } from './facts';
import { nextSteps } from './next-steps';
import type { Diagnosis } from './rule';

// Choices that keep a default report within 8 KiB.
const DEFAULT_FRAMES = 24;
const ANNOTATION_ROOM = 2500;
const MOST_THREADS_NAMED = 16;

const publicFrame = ({ system: _system, ...frame }: FactFrame): ReportFrame => frame;

function threadGroup(members: ThreadFacts[], current: number, mostNamed: number): ThreadGroup {
  const names = [...new Set(members.flatMap(({ name }) => (name ? [name] : [])))].slice(0, mostNamed);
  return {
    count: members.length,
    threads: members.slice(0, mostNamed).map(({ id }) => id),
    ...(names.length && { names }),
    ...(members.some(({ id }) => id === current) && { current: true }),
    frames: members[0]!.frames.map(publicFrame),
  };
}

/** Threads with the same stack; the given thread's group first, then the largest. */
function groupThreads(threads: ThreadFacts[], current: number, mostNamed: number): ThreadGroup[] {
  const byStack = new Map<string, ThreadFacts[]>();
  for (const thread of threads) {
    const key = thread.frames.map(({ address }) => address).join();
    if (!byStack.has(key)) byStack.set(key, []);
    byStack.get(key)!.push(thread);
  }
  const groups = [...byStack.values()].map((members) => threadGroup(members, current, mostNamed));
  return groups.sort((a, b) => Number(b.current ?? false) - Number(a.current ?? false) || b.count - a.count);
}

/** `frameLimit` frames are given, and more if the blamed one lies deeper. `everything` lifts the limits on annotations and thread ids. */
export function reportOf(facts: Facts, diagnosis: Diagnosis, frameLimit = DEFAULT_FRAMES, everything = false): UnwordedReport {
  const { stuckThread, blame } = diagnosis;
  const thread = stuckThread ?? facts.thread;
  const stack = stuckThread?.frames ?? facts.frames;
  return {
    schema: 1,
    file: '',
    kind: facts.kind,
    arch: facts.arch,
    os: facts.os,
    time: facts.time ? new Date(facts.time * 1000).toISOString() : undefined,
    process: facts.process,
    machine: facts.machine,
    thread: { id: thread.id, name: thread.name },
    frame_count: stuckThread ? stack.length : facts.depth,
    crashed: diagnosis.crashed,
    category: diagnosis.category,
    bugcheck: diagnosis.bugcheck,
    exception: diagnosis.exception,
    cause: diagnosis.cause,
    registers: diagnosis.category === 'none' || stuckThread ? undefined : facts.registers,
    ...fitAnnotations(facts.annotations ?? [], everything ? Infinity : ANNOTATION_ROOM),
    waits: diagnosis.waits,
    deadlock: diagnosis.deadlock,
    blame,
    summary: diagnosis.summary,
    bucket: diagnosis.bucket,
    frames: stack.slice(0, Math.max(frameLimit, (blame?.frame ?? 0) + 1)).map(publicFrame),
    thread_count: facts.threadCount,
    module_count: facts.moduleCount,
    thread_groups: facts.threads && groupThreads(facts.threads, thread.id, everything ? Infinity : MOST_THREADS_NAMED),
    warnings: facts.warnings,
    next_steps: nextSteps(facts, diagnosis),
  };
}
