/** winnt.h's FAST_FAIL_ codes, by value; `-` where a value has no name. */
const NAMES =
  `LEGACY_GS_VIOLATION VTGUARD_CHECK_FAILURE STACK_COOKIE_CHECK_FAILURE CORRUPT_LIST_ENTRY INCORRECT_STACK INVALID_ARG GS_COOKIE_INIT
FATAL_APP_EXIT RANGE_CHECK_FAILURE UNSAFE_REGISTRY_ACCESS GUARD_ICALL_CHECK_FAILURE GUARD_WRITE_CHECK_FAILURE INVALID_FIBER_SWITCH INVALID_SET_OF_CONTEXT
INVALID_REFERENCE_COUNT - - - INVALID_JUMP_BUFFER MRDATA_MODIFIED CERTIFICATION_FAILURE INVALID_EXCEPTION_CHAIN CRYPTO_LIBRARY INVALID_CALL_IN_DLL_CALLOUT
INVALID_IMAGE_BASE DLOAD_PROTECTION_FAILURE UNSAFE_EXTENSION_CALL DEPRECATED_SERVICE_INVOKED INVALID_BUFFER_ACCESS INVALID_BALANCED_TREE INVALID_NEXT_THREAD
GUARD_ICALL_CHECK_SUPPRESSED APCS_DISABLED INVALID_IDLE_STATE MRDATA_PROTECTION_FAILURE UNEXPECTED_HEAP_EXCEPTION INVALID_LOCK_STATE GUARD_JUMPTABLE
INVALID_LONGJUMP_TARGET INVALID_DISPATCH_CONTEXT INVALID_THREAD INVALID_SYSCALL_NUMBER INVALID_FILE_OPERATION LPAC_ACCESS_DENIED GUARD_SS_FAILURE
LOADER_CONTINUITY_FAILURE GUARD_EXPORT_SUPPRESSION_FAILURE INVALID_CONTROL_STACK SET_CONTEXT_DENIED INVALID_IAT HEAP_METADATA_CORRUPTION
PAYLOAD_RESTRICTION_VIOLATION LOW_LABEL_ACCESS_DENIED ENCLAVE_CALL_FAILURE UNHANDLED_LSS_EXCEPTON ADMINLESS_ACCESS_DENIED UNEXPECTED_CALL
CONTROL_INVALID_RETURN_ADDRESS UNEXPECTED_HOST_BEHAVIOR FLAGS_CORRUPTION VEH_CORRUPTION ETW_CORRUPTION RIO_ABORT INVALID_PFN
GUARD_ICALL_CHECK_FAILURE_XFG CAST_GUARD HOST_VISIBILITY_CHANGE KERNEL_CET_SHADOW_STACK_ASSIST PATCH_CALLBACK_FAILED NTDLL_PATCH_FAILED INVALID_FLS_DATA`.split(
    /\s+/,
  );

const MEANINGS: Record<number, string> = {
  0: 'a stack buffer was overrun',
  1: 'a virtual table was corrupted',
  2: 'a stack buffer was overrun',
  3: 'a linked list is corrupt, often from a double remove',
  4: 'the stack pointer is outside the stack',
  5: 'an invalid parameter was passed to the C runtime',
  7: 'abort or std::terminate was called',
  8: 'an array index is out of range',
  10: 'an indirect call went to an invalid target',
  14: 'a reference count overflowed or rose from zero',
  18: 'longjmp was given an invalid buffer',
  21: 'the exception handler chain is corrupt',
  29: 'a balanced tree is corrupt',
  35: 'the heap met an unexpected exception',
  50: "the heap's own data is corrupt",
  57: 'a return address does not match the shadow stack',
};

export const FAST_FAIL: Record<number, [name: string, meaning?: string]> = Object.fromEntries(
  NAMES.flatMap((name, code) => (name === '-' ? [] : [[code, [`FAST_FAIL_${name}`, MEANINGS[code]]]])),
);

/** Application Verifier's stop codes. */
export const VERIFIER_STOPS: Record<number, string> = {
  0x2: 'an access violation, usually past the end of a heap block',
  0x3: 'an unserialised heap was used by several threads',
  0x4: 'an extreme allocation size',
  0x6: 'a block was freed to the wrong heap',
  0x7: 'a heap block was freed twice',
  0x8: 'a heap block is corrupt',
  0xd: 'a heap block was changed after it was freed',
  0xf: 'the bytes after a heap block were overwritten',
  0x10: 'the header of a heap block was overwritten',
  0x13: 'an access violation, usually on freed or overrun heap memory',
  0x200: 'a thread ended while it held a critical section',
  0x202: 'memory that holds an active critical section was freed',
  0x209: 'a critical section was left too often',
  0x210: 'a critical section was used before it was initialised',
  0x300: 'an invalid handle was used',
  0x301: 'an invalid TLS index was used',
  0x303: 'a null handle was used',
};
