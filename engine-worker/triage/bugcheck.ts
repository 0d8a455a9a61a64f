// What only the engine can tell about a bug check. analysis/facts/bugcheck.ts follows it from there.
import { bugcheckPointers } from '../../analysis/codes/bugchecks';
import type { BugcheckFacts } from '../../analysis/diagnosis/facts';
import { bugcheckCrash, namedDriver, type Bugcheck } from '../../analysis/facts/bugcheck';
import type { Crash } from '../../analysis/facts/crash';
import { Context, CONTEXTS } from '../../analysis/stack/context';
import { KTRAP_FRAME_X86 } from '../../analysis/stack/trap-frames';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import { frameAt, placeOf } from '../target/places';
import { readerOf } from '../target/reader';
import type { Target } from '../target/target';

const SMALLEST_TRAP_FRAME = KTRAP_FRAME_X86.size;

function readBugcheck({ engine, isKernel, memory }: Target): Bugcheck | undefined {
  const data = isKernel ? attempt(() => engine.control.ReadBugCheckData()) : undefined;
  if (!data?.[0]) return undefined;
  const [code, ...parameters] = data;
  return { code, parameters: parameters.map((value) => memory.fromEngine(value)) };
}

/** No interface reads a trap frame's registers. */
function trapContext({ engine, arch, memory }: Target, at: bigint): Context | undefined {
  if (!memory.exact(at, SMALLEST_TRAP_FRAME)) return undefined;
  if (attempt(() => engine.command(`.trap ${hex(memory.toEngine(at))}`)) === undefined) return undefined;
  const bytes = Buffer.alloc(CONTEXTS[arch].size);
  const read = attempt(() => engine.symbols.GetScopeEx(null, bytes, bytes.length));
  engine.symbols.ResetScope();
  return read === undefined ? undefined : new Context(arch, bytes);
}

export function kernelCrash(target: Target): Crash | undefined {
  const bugcheck = readBugcheck(target);
  return bugcheck && bugcheckCrash(readerOf(target), target.threads.current.id, bugcheck, (at) => trapContext(target, at));
}

function culpritOf(target: Target, { code, parameters }: Bugcheck): BugcheckFacts['culprit'] {
  const pointers = bugcheckPointers(code, parameters);
  const address = pointers.code ?? pointers.inDriver;
  const module = address && target.modules.at(address);
  if (!module) return namedDriver(readerOf(target), pointers);
  target.symbolFiles.fetch([module]);
  return { ...frameAt(target, address, placeOf(target, address)), system: module.system };
}

export function bugcheckFacts(target: Target): BugcheckFacts | undefined {
  const bugcheck = readBugcheck(target);
  return bugcheck && { code: bugcheck.code, parameters: bugcheck.parameters.map(hex), culprit: culpritOf(target, bugcheck) };
}
