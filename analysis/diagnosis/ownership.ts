// Whose code a frame is: the system's, the runtime's, a crash handler's, or the program's own.
import type { ReportFrame } from '../../reports/schema';
import { isFrameworkAssembly } from '../dotnet/names';
import { isRustLibrary } from '../rust/names';
import type { FactFrame } from './facts';
import {
  CRASH_REPORTER_SCOPES,
  HANDLER_NAMES,
  isConventional,
  partsOf,
  RESERVED_FAMILIES,
  RUNTIME_FUNCTIONS,
  RUNTIME_NAMESPACES,
  undecorated,
} from './function-names';

const SYSTEM_NAMES =
  /^(ntdll|kernel32|kernelbase|user32|win32u|gdi32(full)?|advapi32|sechost|rpcrt4|combase|ole32|oleaut32|shell32|shlwapi|comctl32|uxtheme|ws2_32|mswsock|wow64\w*|verifier|vrfcore|vfbasics|dbghelp|dbgcore|faultrep|ucrtbased?|msvcrt|msvc[rp]\d+\w*|vcruntime\d+\w*|concrt\d+d?|vcomp\d+d?|mfc\d+\w*|libstdc\+\+-6|libc\+\+|libgcc_s\S*|libwinpthread-1|clang_rt\S*|clr|coreclr|clrjit|hostfxr|hostpolicy|mscoreei?|mscorwks)\.dll$/i;
const WINDOWS_KERNEL =
  /^(nt(oskrnl|krnl\w+)?|hal\w*|kd\w*|win32k\w*|wdf01000|wdfldr|ndis|netio|tcpip|afd|fltmgr|ntfs|refs|fastfat|classpnp|storport|stornvme|storahci|ataport|disk|partmgr|volmgr|volsnap|fvevol|acpi|pci|dxgkrnl|dxgmms\d|watchdog|ks|ksecdd|cng|ci|clfs|portcls|usbport|usbxhci|usbhub3?|ucx01000|hidclass|kbdclass|kbdhid|i8042prt|mouclass|verifierext|pshed|crashdmp|intelppm|amdppm|wof|rdbss|mrxsmb\d*|mup|vmbus|vmbkmcl|msrpc|npfs|msfs|mountmgr|volume|volmgrx|rdyboost|iorate|exfat|fileinfo|luafv|wcifs|bindflt|cldflt|nsiproxy|tdx|fwpkclnt|wfplwfs|pacer|nwifi|vwififlt|usbccgp|hidusb|hidparse|mouhid|hdaudbus|wmilib|wpprecorder)\.(exe|dll|sys)$/i;

const RUNTIME_SOURCES =
  /(^|[\\/])(vctools|minkernel[\\/]crts|mingw-w64-crt|\w+-w64-mingw32[\\/]include|lib[\\/]clang[\\/][\d.]+[\\/]include|crt_bld|include[\\/]c\+\+|libstdc\+\+-v3|Windows Kits|VC[\\/](Tools[\\/]MSVC|include|atlmfc))[\\/]/i;

export function isSystemModule(name: string, path: string, kernel: boolean): boolean {
  if (kernel) return WINDOWS_KERNEL.test(name);
  // Graphics and printer drivers live under Windows too, but they are their makers' code.
  return (
    SYSTEM_NAMES.test(name) ||
    isFrameworkAssembly(name) ||
    (/[\\/](windows|winnt)[\\/](system32|syswow64|sysarm32|winsxs)[\\/]/i.test(path) &&
      /\.(dll|drv)$/i.test(name) &&
      !/[\\/](DriverStore|spool)[\\/]/i.test(path))
  );
}

type Named = Pick<ReportFrame, 'function' | 'file'>;

function isRuntimeName(name: string): boolean {
  const [outermost = '', ...inner] = partsOf(name);
  const plain = undecorated(outermost);
  if (outermost.startsWith('_') && RESERVED_FAMILIES.some((family) => plain.startsWith(family))) return true;
  return inner.length ? RUNTIME_NAMESPACES.includes(outermost) : RUNTIME_FUNCTIONS.has(plain);
}

/**
 * The language does not reserve these, so they are the runtime's only where they have no source.
 * The static helpers of MinGW's printf have no symbols, and go by the name of the function before them, `unlock_file`.
 */
const UNRESERVED_NAMES = ['terminate', 'unlock_file'];

export function isRuntime({ function: name = '', file }: Named): boolean {
  if ((file && RUNTIME_SOURCES.test(file)) || isRustLibrary(name, file)) return true;
  return UNRESERVED_NAMES.includes(name) ? file === undefined : isRuntimeName(name);
}

/** The static helpers of MinGW's printf may get any name, or none. They are known by lying above it, in its module, with no source. */
export function withPrintfHelpers(frames: FactFrame[]): FactFrame[] {
  const printf = frames.findIndex((frame) => /^_+(mingw_)?w?pformat$/.test(frame.function ?? ''));
  if (printf < 0) return frames;
  const other = frames.slice(0, printf).findLastIndex(({ module, file }) => module !== frames[printf]!.module || file !== undefined);
  return frames.map((frame, index) => (index > other && index < printf ? { ...frame, system: true } : frame));
}

/** Part of a library that is known to report crashes. */
function isCrashReporter(frame: Named): boolean {
  // Abseil's releases put their date between its namespaces.
  const name = partsOf(frame.function ?? '')
    .filter((part) => !/^lts_\d+$/.test(part))
    .join('::');
  return CRASH_REPORTER_SCOPES.some((scope) => name === scope || name.startsWith(`${scope}::`));
}

const ALL_HANDLER_NAMES = Object.values(HANDLER_NAMES).flat();

/**
 * The function or its class is named as crash handlers are. That is weak evidence: a web server has a `NewHandler` too.
 * The runtime's handlers are plain functions, so a class counts only by a general name, such as `CrashHandler`.
 */
export function isNamedLikeHandler(frame: Named): boolean {
  const parts = partsOf(frame.function ?? '');
  return isConventional(parts.at(-1)!, ALL_HANDLER_NAMES) || parts.some((part) => isConventional(part, HANDLER_NAMES.other));
}

/** Written by the program's authors, their own crash handlers included. */
export const isProgram = (frame: FactFrame): boolean =>
  (frame.module ?? frame.runtime) !== undefined && !frame.system && !isRuntime(frame) && !isCrashReporter(frame);

/** The program, without its crash handlers. */
export const isOwn = (frame: FactFrame): boolean => isProgram(frame) && !isNamedLikeHandler(frame);
