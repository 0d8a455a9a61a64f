// Functions that are known by name. A name is matched whole, so that `RenewHandler` is never taken for a new-handler.

/** `a::b<c::d>::e` has the parts `a`, `b` and `e`. */
export function partsOf(name: string): string[] {
  let plain = name;
  for (let before = ''; plain !== before;) {
    before = plain;
    plain = plain.replace(/<[^<>]*>/g, '');
  }
  return plain.split('::');
}

/** Leading underscores differ between compilers and between public and private symbols, and x86 adds `@` marks. */
export const undecorated = (name: string): string => name.replace(/^[_@]+|@\d+$/g, '');

/** `PureCallHandler` and `purecall_handler` are one name, with or without the `my` or `C` that samples and MFC put before it. */
export function isConventional(part: string, names: readonly string[]): boolean {
  const folded = part.toLowerCase().replaceAll('_', '');
  return ['', 'my', 'c'].some((prefix) => folded.startsWith(prefix) && names.includes(folded.slice(prefix.length)));
}

const words = (text: string): string[] => text.trim().split(/\s+/);

// The C and C++ runtimes

export const RUNTIME_NAMESPACES = words('std stdext __gnu_cxx __cxxabiv1 Concurrency ATL');

/** Families of internal functions. They count only after an underscore, which C reserves for the implementation. */
export const RESERVED_FAMILIES = words(`
  cxa_ Unwind_ gxx_ mingw_ scrt_ acrt_ crt_ vcrt_ stdio_common_ std_ Cxx RTC_ CrtDbg pformat tailMerge GSHandler CallSettingFrame
  dyn_tls_`);

/** As `undecorated` gives them. */
export const RUNTIME_FUNCTIONS = new Set([
  ...['operator new', 'operator new[]', 'operator delete', 'operator delete[]'],
  // Starting a program or a thread
  ...words(`mainCRTStartup wmainCRTStartup tmainCRTStartup WinMainCRTStartup wWinMainCRTStartup invoke_main security_init_cookie
    thread_start threadstart threadstartex callthreadstart callthreadstartex delayLoadHelper delayLoadHelper2`),
  // Throwing and unwinding
  ...words(`CxxThrowException CxxFrameHandler CxxFrameHandler3 CxxFrameHandler4 CxxCallCatchBlock CxxUnhandledExceptionFilter
    CallSettingFrame C_specific_handler C_specific_handler_noexcept except_handler3 except_handler4 except_handler4_common
    Unwind_RaiseException Unwind_Resume Unwind_Resume_or_Rethrow Unwind_ForcedUnwind clang_call_terminate`),
  // Checks, and giving up
  ...words(`abort raise terminate assert wassert assert_fail purecall callnewh failwithmessage invoke_watson stack_chk_fail
    invalid_parameter invalid_parameter_internal invalid_parameter_noinfo invalid_parameter_noinfo_noreturn
    chkstk chkstk_ms alloca_probe alloca_probe_8 alloca_probe_16 security_check_cookie raise_securityfailure
    report_gsfailure report_rangecheckfailure report_securityfailure report_securityfailureEx
    RTC_CheckEsp RTC_CheckStackVars RTC_CheckStackVars2 RTC_Failure RTC_StackFailure RTC_AllocaFailure RTC_UninitUse
    CrtDbgBreak CrtDbgReport CrtDbgReportW CrtDbgReportV CrtDbgReportWV VCrtDbgReportA VCrtDbgReportW`),
]);

const LIBRARY_FUNCTIONS = words(`malloc calloc realloc free memcpy memmove memset memcmp memchr
  strlen strnlen strcpy strncpy strcat strncat strcmp strncmp strchr strstr
  wcslen wcsnlen wcscpy wcsncpy wcscat wcsncat wcscmp wcsncmp wcschr wcsstr
  printf fprintf sprintf snprintf wprintf fwprintf swprintf snwprintf
  vprintf vfprintf vsprintf vsnprintf vwprintf vfwprintf vswprintf vsnwprintf`);
/** Microsoft's runtime has several forms of each. */
for (const name of LIBRARY_FUNCTIONS) {
  for (const suffix of ['', '_s', '_l', '_s_l', '_base', '_dbg', '_repmovs']) RUNTIME_FUNCTIONS.add(name + suffix);
}

// Crash reporting

/** Namespaces, classes and functions of well-known libraries. Everything inside one counts. */
export const CRASH_REPORTER_SCOPES = words(`google_breakpad crashpad crash_reporter base::debug base::ImmediateCrash
  logging::LogMessage logging::LogMessageFatal logging::CheckError logging::CheckNoreturnError
  google::LogMessage google::LogMessageFatal absl::log_internal absl::raw_log_internal
  FDebug FOutputDevice::Logf FOutputDevice::LogfImpl FWindowsErrorOutputDevice FMsg::Logf_Internal FMsg::Logf_InternalImpl
  AssertFailedImplV CheckVerifyImpl DispatchCheckVerify LowLevelFatalErrorHandler ReportAssert ReportEnsure ReportEventOnCallingThread
  UE::Assert::Private UE::Logging::Private FGenericPlatformMemory::OnOutOfMemory
  sentry_handle_exception sentry_capture_event sentry_capture_minidump`);

/** What programs call the functions that they give to the runtime. As `isConventional` takes them. */
export const HANDLER_NAMES = {
  pureCall: words('purecallhandler purevirtualcallhandler handlepurecall handlepurevirtualcall onpurecall onpurevirtualcall'),
  invalidParameter: words('invalidparameterhandler invalidparamhandler handleinvalidparameter oninvalidparameter'),
  outOfMemory: words('newhandler outofmemoryhandler handleoutofmemory onoutofmemory onnomemory onnomemoryinternal'),
  terminate: words('terminatehandler unexpectedhandler'),
  abort: words('aborthandler sigabrthandler'),
  other: words(`crashhandler crashfilter exceptionhandler exceptionfilter
    unhandledexceptionhandler unhandledexceptionfilter toplevelexceptionhandler toplevelexceptionfilter vectoredexceptionhandler
    signalhandler sigsegvhandler sigillhandler sigfpehandler siginthandler sigtermhandler
    writeminidump createminidump generateminidump writecrashdump createcrashdump generatecrashdump dumpwithoutcrashing`),
};

// The system

/** A debugger's break-in runs in a thread of its own, and the loader breaks once for a debugger that has just started. */
export const BREAK_IN_FUNCTIONS = words(`DbgUiRemoteBreakin LdrpDoDebuggerBreak
  LdrInitializeThunk LdrpInitialize LdrpInitializeInternal LdrpInitializeProcess`);
