import { reportOf } from '../../analysis/diagnosis/report';
import { diagnose } from '../../analysis/diagnosis/rules';
import { remedy } from '../../common/errors/remedy';
import { wrongTarget } from '../../common/errors/target';
import { hex } from '../../common/hex';
import type { Args, Stop } from '../../protocol';
import type { ReportModule, UnwordedReport } from '../../reports/schema';
import { attempt } from '../com/call';
import type { Target } from '../target/target';
import { gatherFacts } from './facts';

function moduleList({ modules, symbolFiles }: Target): ReportModule[] {
  return modules.all.map((module) => ({
    name: module.name,
    base: hex(module.base),
    size: module.size,
    version: modules.version(module),
    symbols: symbolFiles.isDeferred(module) ? 'deferred' : symbolFiles.status(module).symbols,
  }));
}

/** A process may have two modules of one name, so the frame's address picks it where there is one. */
function blamedVersion({ modules }: Target, { blame, frames }: UnwordedReport): string | undefined {
  const frame = frames[blame?.frame ?? -1];
  const module = frame ? modules.at(BigInt(frame.address)) : modules.named(blame?.module ?? '');
  return module && !module.unloaded ? modules.version(module) : undefined;
}

function analyzeOutput({ engine }: Target): string {
  for (const command of ['!analyze -v', '!ext.analyze -v']) {
    const output = attempt(() => engine.command(command));
    if (output && !/No export analyze found|LoadLibrary\(ext\) failed/.test(output)) return output;
  }
  return "This engine has no !analyze. WinDbg's engine has it.";
}

export function triage(target: Target, { frames, analyze, everything }: Args<'triage'>, running?: { stop?: Stop }): UnwordedReport {
  if (target.isImage) throw wrongTarget('Triage', 'a dump or a process, and this is a program file', remedy('inspect-image'));
  const exception = running?.stop?.exception;
  // A trace has no chances, but like a first one it stops before the program's handlers have run.
  const firstChance = exception && (exception.first_chance ?? true);
  const facts = gatherFacts(target, { allThreads: everything, firstChance });
  const report = reportOf(facts, diagnose(facts), frames, everything);
  if (report.blame) report.blame.version = blamedVersion(target, report);
  if (everything) report.modules = moduleList(target);
  // A breakpoint may be a debugger's look at a hang, so every thread was read. It has turned out to be a crash.
  else if (report.crashed) report.thread_groups = undefined;
  if (analyze) report.analyze = analyzeOutput(target);
  return report;
}
