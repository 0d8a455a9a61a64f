// The roles of a bug check's parameters that are followed or named further. Each is also the text that a report shows.
export const CODE = 'address of the instruction';
export const CONTEXT = 'context record';
export const RECORD = 'exception record';
export const TRAP = 'trap frame';
export const DRIVER_NAME = 'name of the driver';
export const IN_DRIVER = 'address in the responsible driver';
export const EXCEPTION = 'exception code';
export const FAIL_TYPE = 'kind of corruption';
export const IRQL = 'IRQL';
export const ACCESS = 'kind of access';
export const MEMORY = 'memory referenced';
export const BLOCKED_IRP = 'blocked IRP';
export const POOL_TAG = 'pool tag';
