// Whose code a frame is: the system's, the runtime's, a crash handler's, or the program's own.
import type { ReportFrame } from '../../reports/schema';

const SYSTEM_NAMES =
  /^(ntdll|kernel32|kernelbase|user32|win32u|gdi32(full)?|advapi32|sechost|rpcrt4|combase|ole32|oleaut32|shell32|shlwapi|comctl32|uxtheme|ws2_32|mswsock|wow64\w*|verifier|vrfcore|vfbasics|dbghelp|dbgcore|faultrep|ucrtbased?|msvcrt|msvc[rp]\d+\w*|vcruntime\d+\w*|concrt\d+d?|vcomp\d+d?|mfc\d+\w*|libstdc\+\+-6|libc\+\+|libgcc_s\S*|libwinpthread-1|clang_rt\S*|clr|coreclr|mscorwks)\.dll$/i;
const WINDOWS_KERNEL =
  /^(nt(oskrnl|krnl\w+)?|hal\w*|kd\w*|win32k\w*|wdf01000|wdfldr|ndis|netio|tcpip|afd|fltmgr|ntfs|refs|fastfat|classpnp|storport|stornvme|storahci|ataport|disk|partmgr|volmgr|volsnap|fvevol|acpi|pci|dxgkrnl|dxgmms\d|watchdog|ks|ksecdd|cng|ci|clfs|portcls|usbport|usbxhci|usbhub3?|ucx01000|hidclass|kbdclass|kbdhid|i8042prt|mouclass|verifierext|pshed|crashdmp|intelppm|amdppm|wof|rdbss|mrxsmb\d*|mup|vmbus|vmbkmcl|msrpc|npfs|msfs|mountmgr|volume|volmgrx|rdyboost|iorate|exfat|fileinfo|luafv|wcifs|bindflt|cldflt|nsiproxy|tdx|fwpkclnt|wfplwfs|pacer|nwifi|vwififlt|usbccgp|hidusb|hidparse|mouhid|hdaudbus|wmilib|wpprecorder)\.(exe|dll|sys)$/i;

const RUNTIME_FUNCTIONS =
  /^(std::|stdext::|__gnu_cxx::|__cxxabiv1::|Concurrency::|ATL::|operator (new|delete)|_*(cxa_|Unwind_|gxx_|mingw_|scrt_|acrt_|crt_|vcrt_|stdio_common|std_|Cxx|CallSettingFrame|RTC_|chkstk|alloca_probe|security_|report_(gs|range|security)|raise_security|GSHandler|C_specific|except_handler|invalid_parameter|invoke_watson|purecall|callnewh|CrtDbg|VCrtDbg|delayLoadHelper|tailMerge|pformat|threadstart|callthreadstart)|_*(abort|raise|terminate|w?assert|failwithmessage|malloc|calloc|realloc|free|mem(cpy|move|set|cmp|chr)|(str|wcs)n?(len|cpy|cat|cmp|chr|str)|v?[fs]?n?w?printf|t?w?(Win)?[mM]ainCRTStartup|invoke_main|thread_start<.*)(_s|_l|_base|_dbg|_repmovs)?$)/;
const RUNTIME_SOURCES =
  /[\\/](vctools|minkernel[\\/]crts|mingw-w64-crt|crt_bld|include[\\/]c\+\+|libstdc\+\+-v3|Windows Kits|VC[\\/](Tools[\\/]MSVC|include|atlmfc))[\\/]/i;
const HANDLER_FUNCTIONS =
  /^(google_breakpad|crashpad|crash_reporter)::|^sentry_|^(logging::(LogMessage|CheckError)|base::(debug::|ImmediateCrash)|absl::.*log_internal|google::LogMessage)|(crash|exception|terminate|unexpected|pure_?call|invalid_?param\w*|sig(abrt|segv|ill|fpe|int|term|nal)|abort|new)_?(handler|filter)(::|$)|(write|create|generate)_?(mini|crash)_?dump|DumpWithoutCrash/i;

export function isSystemModule(name: string, path: string, kernel: boolean): boolean {
  if (kernel) return WINDOWS_KERNEL.test(name);
  // Graphics and printer drivers live under Windows too, but they are their makers' code.
  return (
    SYSTEM_NAMES.test(name) ||
    (/[\\/](windows|winnt)[\\/](system32|syswow64|sysarm32|winsxs)[\\/]/i.test(path) &&
      /\.(dll|drv)$/i.test(name) &&
      !/[\\/](DriverStore|spool)[\\/]/i.test(path))
  );
}

type Named = Pick<ReportFrame, 'function' | 'file'>;

export const isRuntime = (frame: Named): boolean => RUNTIME_FUNCTIONS.test(frame.function ?? '') || RUNTIME_SOURCES.test(frame.file ?? '');

export const isCrashHandler = (frame: Named): boolean => HANDLER_FUNCTIONS.test(frame.function ?? '');
