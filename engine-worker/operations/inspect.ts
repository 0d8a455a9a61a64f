import { sourceUrl } from '../../analysis/formats/source-index';
import { hex } from '../../common/hex';
import { matchesWildcard } from '../../common/text';
import { attempt } from '../com/call';
import { kernelProcesses } from '../kernel/processes';
import type { InspectOperations, Module, Result } from '../../protocol';
import { clrOf } from '../target/clr/clr';
import { checksumsByFile } from '../target/clr/methods';
import type { LoadedModule } from '../target/modules';
import { addressOf } from '../target/operands';
import { isOwnCode } from '../target/places';
import { soughtFiles } from '../target/sought-files';
import { DEEPEST_STACK } from '../target/stacks';
import { processOf } from '../target/summary';
import type { Target } from '../target/target';
import { wholeStack } from '../target/whole-stack';
import { triage } from '../triage/triage';
import { complete } from '../values/complete';
import { disassemble } from './disassemble';
import { pageOf } from '../../common/page';
import { onTarget, type Handlers } from './handler';
import { lookupSymbol } from './lookup-symbol';
import { ownFrameOf } from './own-frame';
import { readRegisters } from '../target/registers';

/** Judged: the editor lists them all in one view, which is of no use with more. */
const MOST_SOURCE_FILES = 20_000;

/** A choice: deeper than nearly every stack that is no recursion, and soon unwound. */
const MOST_UNWOUND_FOR_A_TOTAL = 300;
/** Measured: reading all of a live stack of 100,000 frames made its first page take three times as long. */
const MOST_COUNTED_LIVE = 2000;

function depthOf(target: Target): number | undefined {
  const { depth, isWhole } = wholeStack(target, MOST_UNWOUND_FOR_A_TOTAL, target.isLive ? MOST_COUNTED_LIVE : undefined);
  return isWhole ? depth : undefined;
}

/** A byte that cannot be read is `??`. */
function readMemory({ memory }: Target, start: bigint, size: number): Result<'read_memory'> {
  const gaps: { address: string; size: number }[] = [];
  let digits = '';
  let done = 0;
  while (done < size) {
    const address = start + BigInt(done);
    const bytes = memory.read(address, size - done);
    if (bytes.length) {
      digits += bytes.toString('hex');
      done += bytes.length;
      continue;
    }
    const missing = Math.min(size - done, Number(memory.nextReadable(address) - address));
    const last = gaps.at(-1);
    if (last && BigInt(last.address) + BigInt(last.size) === address) last.size += missing;
    else gaps.push({ address: hex(address), size: missing });
    digits += '??'.repeat(missing);
    done += missing;
  }
  return { address: hex(start), size, hex: digits, unreadable: gaps.length ? gaps : undefined };
}

function describeModule(target: Target, module: LoadedModule, load: boolean): Module {
  const deferred = !load && module.system && target.symbolFiles.isDeferred(module);
  const status = deferred ? { symbols: 'deferred' as const } : target.symbolFiles.status(module);
  return {
    name: module.name,
    base: hex(module.base),
    size: module.size,
    image_path: module.path,
    version: target.modules.version(module),
    ...status,
  };
}

export const inspectHandlers: Handlers<InspectOperations> = {
  triage: onTarget((target, args, runner) => triage(target, args, runner ?? { stop: target.pastStop })),
  sought_files: onTarget((target) => ({ files: soughtFiles(target) })),
  lookup_symbol: onTarget(lookupSymbol),
  registers: onTarget(readRegisters),
  disassemble: onTarget((target, args) => ({ instructions: disassemble(target, args) })),
  read_memory: onTarget((target, { address, size, frame }) => readMemory(target, addressOf(target, address, frame), size)),
  complete: onTarget((target, { text, frame }) => ({ names: complete(target, text, frame) })),

  backtrace: onTarget((target, { start = 0, limit = DEEPEST_STACK, lazy }) => {
    const { stacks } = target;
    const { frames: walked, depth } = target.isImage ? { frames: [], depth: 0 } : stacks.range(start, limit + 1);
    const more = walked.length > limit;
    const isCut = !more && depth === DEEPEST_STACK;
    const counted = (more || isCut) && !lazy ? depthOf(target) : undefined;
    const frames = walked.slice(0, limit).map((frame) => ({
      ...stacks.describe(frame),
      ...(lazy && { external: !isOwnCode(target, frame.site, stacks.place(frame)) }),
    }));
    const warning = isCut ? `Only the first ${DEEPEST_STACK} frames are listed. Triage shows what lies below a recursion.` : undefined;
    return { thread: target.threads.current.id, frames, total: more || isCut ? counted : depth, more, warning };
  }),

  threads: onTarget((target, { frames, ...page }) => {
    const { threads } = target;
    const { all, current } = threads;
    const several = all.some(({ process }) => process.id !== current.process.id);
    const described = pageOf(all, page).map((thread) => ({
      id: thread.id,
      index: thread.index,
      name: threads.name(thread),
      current: thread.id === current.id || undefined,
      process: several ? thread.process.id : undefined,
      frame: frames ? ownFrameOf(target, thread.id) : undefined,
    }));
    return { threads: described, total: all.length };
  }),

  modules: onTarget((target, { name, load = false, ...page }) => {
    const matching = (): LoadedModule[] =>
      target.modules.all.filter((module) => !name || matchesWildcard(name, module.name) || matchesWildcard(name, module.alias));
    if (load) target.symbolFiles.fetch(pageOf(matching(), page));
    return { modules: pageOf(matching(), page).map((module) => describeModule(target, module, load)), total: matching().length };
  }),

  processes: onTarget((target, page) => {
    if (target.isKernel || target.modules.named('nt')) return kernelProcesses(target, page);
    const current = target.threads.current.process.id;
    const processes = target.threads.processes.map(({ id }) => {
      attempt(() => target.threads.select(target.threads.all.find((thread) => thread.process.id === id)?.id));
      return { id: processOf(target)?.id ?? id, name: processOf(target)?.name, current: id === current };
    });
    return { processes: pageOf(processes, page), total: processes.length };
  }),

  source_origin: onTarget((target, { frame, file: asked }) => {
    const clr = asked === undefined ? undefined : clrOf(target);
    const checksum = clr && checksumsByFile(clr).get(asked!);
    if (checksum) return { file: asked, checksum };
    const found = target.stacks.at(frame);
    const { file, line, function: name } = target.stacks.place(found);
    const managed = target.stacks.managedPlace(found);
    if (managed) return { file, line, function: name, checksum: managed.checksum };
    const module = target.modules.at(found.site);
    const pdb = module && target.symbolFiles.pdb(module);
    return {
      file,
      line,
      function: name,
      ...(file && pdb && { checksum: pdb.checksum(Number(found.site - module.base), file), url: sourceUrl(pdb, file) }),
    };
  }),

  source_files: onTarget((target) => {
    const files = target.modules.all.flatMap((module) => (module.system ? [] : (target.symbolFiles.pdb(module)?.sourceFiles() ?? [])));
    return { sources: [...new Set(files)].slice(0, MOST_SOURCE_FILES).map((file) => ({ file })) };
  }),
};
