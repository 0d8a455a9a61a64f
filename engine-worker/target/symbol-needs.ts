// The symbols that a raw command needs. The engine has no symbol server, so they are fetched before the command runs.
import { link } from '../io/link';
import type { LoadedModule } from './modules';
import type { Stacks } from './stacks';
import type { Threads } from './threads';
import type { TargetWithSymbols } from './with-symbols';

type Parts = TargetWithSymbols & { readonly stacks: Stacks; readonly threads: Threads };

/** `!name` or `!library.name`, where a command can start. */
const EXTENSION_COMMAND = /(?:^|[;\s{"]|~\S*e)!([a-z_][\w.]*)/gi;
const LISTS_A_STACK = /(^|[;\s*~\d])(k|!(\w+\.)?analyze|dv|\.ecxr)/;
const LISTS_EVERY_STACK = /~\*\s*(e\s*)?k|!(\w+\.)?(uniqstack|findstack)\b/i;
/** Commands that take modules as bare words. */
const LOADS_SYMBOLS = /(^|[;\s])(ld|\.reload)\s/i;
/** Commands that show a type, which is the system's when it starts with `_`, as in `dt _PEB`. */
const SHOWS_SYSTEM_TYPE = /(^|[;\s])dt\s+(-\S+\s+)*_[A-Z]/;

/** The files whose types and globals an extension reads, beyond the system's core. */
const EXTENSION_SUBJECTS: [command: RegExp, files: RegExp][] = [
  [/^wdf/i, /^(wdf01000|wdfldr)\.sys$|^wudf/i],
  [/^ndiskd\./i, /^(ndis|netio|netadaptercx)\.sys$/i],
  [/^fltkd\./i, /^fltmgr\.sys$/i],
  [/^storagekd\./i, /^(storport|classpnp)\.sys$/i],
  [/^usb3?kd\./i, /^(usbport|usbhub3?|usbxhci|ucx01000)\.sys$/i],
  [/^hidkd\./i, /^hidclass\.sys$/i],
  [/^(acpi|amli)/i, /^acpi\.sys$/i],
  [/^(pci|devext)/i, /^pci\.sys$/i],
  [/^wow64exts\./i, /^wow64(cpu)?\.dll$/i],
  [/^avrf/i, /^(verifier|vrfcore|vfbasics)\.dll$/i],
];

/** More than `k` prints by default. */
const FRAMES = 256;
/** Judged: threads beyond these are a pool's, whose modules the first ones have shown. */
const MOST_THREADS = 200;

const extensionsIn = (command: string): string[] => [...command.matchAll(EXTENSION_COMMAND)].map((match) => match[1]!);

/** Nearly every extension reads the types of the kernel, or of ntdll. A WOW64 process has two of that. */
function systemCore({ isKernel, modules }: Parts): (LoadedModule | undefined)[] {
  return isKernel ? [modules.named('nt')] : modules.all.filter(({ name }) => name.toLowerCase() === 'ntdll.dll');
}

function subjectsOf(extensions: string[], { modules }: Parts): LoadedModule[] {
  const patterns = EXTENSION_SUBJECTS.filter(([command]) => extensions.some((name) => command.test(name))).map(([, files]) => files);
  return modules.all.filter(({ name }) => patterns.some((files) => files.test(name)));
}

/** As in `!lmi kernel32` and `!drvobj \Driver\disk`. */
function modulesNamedIn(command: string, { modules }: Parts): LoadedModule[] {
  const words = new Set(command.toLowerCase().split(/[^\w.-]+/));
  return modules.all.filter(({ name, alias }) => words.has(name.toLowerCase()) || words.has(alias.toLowerCase()));
}

function fetchForEveryStack({ threads, stacks }: Parts): void {
  const selected = threads.current.id;
  for (const { id } of threads.all.slice(0, MOST_THREADS)) {
    link.checkCancelled();
    threads.select(id);
    stacks.take(FRAMES);
  }
  threads.select(selected);
}

export function fetchBeforeCommand(target: Parts, command: string): void {
  const { symbolFiles } = target;
  if (/\.reload\b/i.test(command)) symbolFiles.gather();
  symbolFiles.fetchNamedIn(command);
  const extensions = extensionsIn(command);
  if (extensions.length || SHOWS_SYSTEM_TYPE.test(command)) symbolFiles.fetch([...systemCore(target), ...subjectsOf(extensions, target)]);
  if (extensions.length || LOADS_SYMBOLS.test(command)) symbolFiles.fetch(modulesNamedIn(command, target));
  if (target.isImage) return;
  // Taking a stack fetches the symbols of its modules.
  if (symbolFiles.canFetch && LISTS_EVERY_STACK.test(command)) fetchForEveryStack(target);
  if (LISTS_A_STACK.test(command)) target.stacks.take(FRAMES);
}

/**
 * No table knows all that an extension reads. So afterwards this fetches for the modules whose symbols the engine has looked for
 * in vain, and names those that got some. The command may have effects, so it is not run again.
 */
export function fetchAfterCommand({ modules, symbolFiles }: Parts, command: string): string[] {
  if (!symbolFiles.canFetch || extensionsIn(command).length === 0) return [];
  const missed = modules.all.filter((module) => !symbolFiles.isDeferred(module) && symbolFiles.load(module) !== 'pdb');
  symbolFiles.fetch(missed);
  return missed.filter((module) => symbolFiles.load(module) === 'pdb').map(({ name }) => name);
}
