// Structures that the engine's methods take or fill, as dbgeng.h, dbgmodel.h and oaidl.h declare them.
import { layout, raw, u16, u32, u64 } from '../../common/layout';

export const GUID = layout(16, { Data1: u32(0), Data2: u16(4), Data3: u16(6), Data4: raw(8, 8) });

export const LOCATION = layout(16, { HostDefined: u64(0), Offset: u64(8) });

/** `Value` stands for the whole union, which `vt` selects from. */
export const VARIANT = layout(24, { vt: u16(0), Value: raw(8, 8), ullVal: u64(8) });

export const DEBUG_VALUE = layout(32, { I64: u64(0), RawBytes: raw(0, 24), Type: u32(28) });

export const DEBUG_REGISTER_DESCRIPTION = layout(32, { Type: u32(0), Flags: u32(4), SubregLength: u32(12) });

export const DEBUG_SYMBOL_PARAMETERS = layout(32, { Module: u64(0), TypeId: u32(8), Flags: u32(20) });

export const DEBUG_MODULE_PARAMETERS = layout(64, { Base: u64(0), Size: u32(8), TimeDateStamp: u32(12), SymbolType: u32(24) });

export const DEBUG_EXCEPTION_FILTER_PARAMETERS = layout(24, { ExecutionOption: u32(0), ContinueOption: u32(4), ExceptionCode: u32(20) });

export const MEMORY_BASIC_INFORMATION64 = layout(48, { BaseAddress: u64(0), RegionSize: u64(24), Protect: u32(36) });
