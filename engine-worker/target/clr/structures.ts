// What the DAC fills in, from dacprivate.h and sospriv.idl. An address has 64 bits in them, whatever the target.
import { array, layout, u16, u32, u64 } from '../../../common/layout';

export const DacpThreadStoreData = layout(56, { firstThread: u64(24) });
export const DacpThreadData = layout(104, {
  corThreadId: u32(0),
  osThreadId: u32(4),
  allocContextPtr: u64(16),
  allocContextLimit: u64(24),
  lastThrownObjectHandle: u64(88),
  nextThread: u64(96),
});
export const DacpModuleData = layout(160, { PEAssembly: u64(8), ilBase: u64(16), metadataStart: u64(24) });
export const DacpMethodDescData = layout(152, { bIsDynamic: u32(4), ModulePtr: u64(48), MDToken: u32(56) });
export const DacpCodeHeaderData = layout(56, { MethodStart: u64(24) });
export const DacpUsefulGlobalsData = layout(40, { StringMethodTable: u64(8) });
export const DacpObjectData = layout(96, {
  ElementTypeHandle: u64(24),
  ElementType: u32(32),
  dwNumComponents: u64(40),
  dwComponentSize: u64(48),
  ArrayDataPtr: u64(56),
});
export const DacpExceptionObjectData = layout(56, { Message: u64(0), InnerException: u64(8), StackTrace: u64(16), HResult: u32(48) });
export const DacpMethodTableData = layout(72, {
  bIsFree: u32(0),
  Module: u64(8),
  ParentMethodTable: u64(24),
  BaseSize: u32(40),
  ComponentSize: u32(44),
  cl: u32(48),
  bIsDynamic: u32(60),
  bContainsPointers: u32(64),
});
export const DacpMethodTableFieldData = layout(24, { wNumInstanceFields: u16(0), wNumStaticFields: u16(2), FirstField: u64(8) });
export const DacpFieldDescData = layout(64, {
  Type: u32(0),
  MTOfType: u64(8),
  ModuleOfType: u64(16),
  mb: u32(28),
  dwOffset: u32(40),
  bIsThreadLocal: u32(44),
  bIsStatic: u32(52),
  NextField: u64(56),
});
export const DacpDomainLocalModuleData = layout(48, { pGCStaticDataStart: u64(32) });
export const DacpSyncBlockData = layout(72, {
  Object: u64(0),
  bFree: u32(8),
  HoldingThread: u64(40),
  SyncBlockCount: u32(64),
});

export const DacpGcHeapData = layout(16, { bServerMode: u32(0), bGcStructuresValid: u32(4), HeapCount: u32(8) });
export const DacpGenerationData = layout(32, { start_segment: u64(0), allocContextPtr: u64(16), allocContextLimit: u64(24) });
export const DacpGcHeapDetails = layout(288, {
  alloc_allocated: u64(8),
  generation_table: array(72, 4, DacpGenerationData.at),
  ephemeral_heap_segment: u64(200),
});
export const DacpHeapSegmentData = layout(88, { allocated: u64(8), mem: u64(40), next: u64(48) });

export const SOSHandleData = layout(48, { Handle: u64(8), Secondary: u64(16), Type: u32(24), StrongReference: u32(28) });
export const SOSStackRefData = layout(56, { Object: u64(24), Flags: u32(32), SourceType: u32(36), Source: u64(40), StackPointer: u64(48) });
