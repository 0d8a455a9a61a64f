// From wdm.h, by pointer size. The driver interface fixes these layouts, so no symbols are needed to read them.
import { array, layout, pointer32, u16, u32, u64 } from '../../common/layout';

export const IO_TYPE_IRP = 6;
export const IRP_MJ_DEVICE_CONTROL = 0xe;
const MAJOR_FUNCTION_COUNT = 0x1c;

export const IRP = {
  4: layout(0x70, { Type: u16(0), CurrentStackLocation: pointer32(0x60) }),
  8: layout(0xd0, { Type: u16(0), CurrentStackLocation: u64(0xb8) }),
};

/** With the fields of `Parameters.DeviceIoControl`. */
export const IO_STACK_LOCATION = {
  4: layout(0x24, { OutputBufferLength: u32(4), InputBufferLength: u32(8), IoControlCode: u32(0xc), DeviceObject: pointer32(0x14) }),
  8: layout(0x48, { OutputBufferLength: u32(8), InputBufferLength: u32(0x10), IoControlCode: u32(0x18), DeviceObject: u64(0x28) }),
};

export const DEVICE_OBJECT = {
  4: layout(0xb8, { DriverObject: pointer32(8) }),
  8: layout(0x150, { DriverObject: u64(8) }),
};

export const DRIVER_OBJECT = {
  4: layout(0xa8, { DriverStart: pointer32(0xc), MajorFunction: array(0x38, MAJOR_FUNCTION_COUNT, pointer32) }),
  8: layout(0x150, { DriverStart: u64(0x18), MajorFunction: array(0x70, MAJOR_FUNCTION_COUNT, u64) }),
};

export const UNICODE_STRING = {
  4: layout(8, { Length: u16(0), Buffer: pointer32(4) }),
  8: layout(16, { Length: u16(0), Buffer: u64(8) }),
};
