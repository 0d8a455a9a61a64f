// Gathers the facts of a crash or hang; analysis/diagnosis draws the conclusions.
import { diagnose } from '../../analysis/diagnosis/diagnose';
import { isBreakIn } from '../../analysis/diagnosis/exceptions';
import type { Facts, FactFrame, ThreadFacts } from '../../analysis/diagnosis/facts';
import { remedy } from '../../common/errors/remedy';
import type { TriageReport, Warning } from '../../reports/schema';
import { foldRecursion } from '../../analysis/stack/fold';
import { wrongTarget } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import type { Args } from '../../protocol';
import type { LoadedModule } from '../target/modules';
import type { Frame } from '../target/stacks';
import { processOf, systemVersion } from '../target/summary';
import type { Target } from '../target/target';
import { bugcheckFacts } from './bugcheck';
import { exceptionFacts } from './exception';
import { waitOf } from './waits';

const DEEPEST_FOLDED = 30_000;
const MOST_SHOWN = 1000;
const DEPTH_OF_OTHER_THREADS = 48;
const MOST_THREADS = 2000;

function folded(target: Target, frames: Frame[]): FactFrame[] {
  const shown = foldRecursion(frames.map(({ site, level }) => `${site} ${level}`)).slice(0, MOST_SHOWN);
  return shown.map(({ index, recursion }, position) => ({
    ...target.stacks.describe(frames[index]!),
    ...(index !== position && { index }),
    recursion,
    system: target.modules.at(frames[index]!.site)?.system ?? false,
  }));
}

function threadFacts(target: Target): ThreadFacts[] {
  return target.threads.all.slice(0, MOST_THREADS).map((thread) => {
    target.threads.select(thread.id);
    const frames = target.stacks.take(DEPTH_OF_OTHER_THREADS);
    return {
      id: thread.id,
      name: target.threads.name(thread),
      frames: folded(target, frames),
      wait: target.isKernel ? undefined : waitOf(target, thread.id, frames),
    };
  });
}

function symbolWarnings(target: Target, frames: Frame[]): Warning[] {
  const modules = [...new Set([...frames.map(({ site }) => target.modules.at(site)), target.modules.main])].filter(
    (module): module is LoadedModule => module !== undefined && !module.unloaded,
  );
  const states = modules.map((module) => ({ module, ...target.symbolFiles.status(module) }));
  const warning = (code: string, about: typeof states, message: (names: string) => string): Warning[] => {
    const names = about.map(({ module }) => module.name).slice(0, 12);
    return names.length ? [{ code, message: message(names.join(', ')), modules: names }] : [];
  };
  const mismatched = states.filter(({ symbols }) => symbols === 'mismatched');
  const missing = states
    .filter(({ symbols }) => symbols !== 'pdb' && symbols !== 'mismatched')
    .sort((a, b) => Number(a.module.system) - Number(b.module.system));
  const bare = target.arch === 'x86' ? [] : states.filter(({ module }) => !target.symbolFiles.hasUnwindData(module));
  return [
    ...warning('symbols-mismatched', mismatched, (names) => `The symbols for ${names} do not match. ${mismatched[0]?.reason}`),
    ...warning('symbols-missing', missing, (names) => `No symbols for ${names}. ${missing[0]?.reason}`),
    ...warning('image-missing', bare, (names) => `No image file for ${names}, so the frames below theirs were recovered, not unwound.`),
  ];
}

function registerWarnings({ crash, arch }: Target, [first]: Frame[]): Warning[] {
  if (!crash?.fromTrapFrame || arch === 'x86' || !first || first.physical.context !== crash.context) return [];
  const message =
    "The registers come from a trap frame, which lacks those that functions preserve, so locals kept in them may be wrong. With the kernel's image they are recovered.";
  return [{ code: 'trap-frame', message }];
}

function stackWarnings({ memory }: Target, [first, second]: Frame[]): Warning[] {
  if (second || (first && memory.exact(first.physical.context.sp, 4))) return [];
  return [{ code: 'stack-missing', message: "The thread's stack is not in the dump, so its callers cannot be found." }];
}

function analyzeOutput({ engine }: Target): string {
  for (const command of ['!analyze -v', '!ext.analyze -v']) {
    const output = attempt(() => engine.command(command));
    if (output && !/No export analyze found|LoadLibrary\(ext\) failed/.test(output)) return output;
  }
  return "This engine has no !analyze. WinDbg's engine has it.";
}

export function triage(target: Target, { frames: limit, analyze, everything }: Args<'triage'>): TriageReport {
  if (target.isImage) throw wrongTarget('Triage', 'a dump or a process, and this is a program file', remedy('inspect-image'));
  const { crash, minidump, modules, threads, stacks } = target;
  const record = crash?.record ?? target.stoppedAt?.exception;
  const thread = threads.current;
  const bugcheck = bugcheckFacts(target);
  const stack = stacks.take(DEEPEST_FOLDED);
  const quiet = !target.isKernel && !minidump?.assertion && (!record || isBreakIn(record));
  const facts: Facts = {
    kind: target.isKernel ? 'kernel' : 'user',
    arch: target.arch,
    os: systemVersion(target),
    time: minidump?.time || (target.isLive ? undefined : attempt(() => target.engine.control.GetCurrentTimeDate())),
    process: processOf(target),
    thread: { id: thread.id, name: threads.name(thread) },
    threadCount: threads.all.length,
    moduleCount: modules.all.length,
    frames: folded(target, stack),
    depth: stack.length,
    exception: record && exceptionFacts(target, record, stack[0]?.physical.context),
    outer: crash?.outer,
    assertion: minidump?.assertion,
    bugcheck,
    breakInThread: stack.length <= 4 && stack.every(({ site }) => modules.at(site)?.system),
    warnings: [...target.warnings, ...symbolWarnings(target, stack), ...registerWarnings(target, stack), ...stackWarnings(target, stack)],
    threads: quiet || everything ? threadFacts(target) : undefined,
  };
  const report = diagnose(facts, limit);
  if (everything) {
    report.modules = modules.all.map((module) => ({
      name: module.name,
      base: hex(module.base),
      size: module.size,
      version: modules.version(module),
      symbols: target.symbolFiles.isDeferred(module) ? 'deferred' : target.symbolFiles.status(module).symbols,
    }));
  }
  if (analyze) report.analyze = analyzeOutput(target);
  return report;
}
