// The methods that we use of .NET's data access library, the DAC. Slots and parameters are those of clrdata.idl, xclrdata.idl,
// sospriv.idl and cor.h in dotnet/runtime. call.ts explains the codes.
import type { ComObject, Pointer } from './types';

export const dacSlots = {
  ICLRDataTarget: [
    '3e11ccee-d08b-43e5-af01-32717a64da03',
    'IUnknown',
    'GetMachineType:3:p GetPointerSize:4:p GetImageBase:5:w,p ReadVirtual:6:q,p,u,p WriteVirtual:7: GetTLSValue:8: SetTLSValue:9: ' +
      'GetCurrentThreadID:10: GetThreadContext:11:u,u,u,p SetThreadContext:12: Request:13:',
  ],
  IXCLRDataProcess: [
    '5c552ab6-fc09-4cb3-8e36-22fa03c798b7',
    'IUnknown',
    'Flush:3: GetTaskByOSThreadID:7:u,OIXCLRDataTask StartEnumMethodInstancesByAddress:27:q,p,p ' +
      'EnumMethodInstanceByAddress:28:p,OIXCLRDataMethodInstance EndEnumMethodInstancesByAddress:29:q',
  ],
  IXCLRDataTask: [
    'a5b0beea-ec62-4618-8012-a24ffc23934c',
    'IUnknown',
    'CreateStackWalk:11:u,OIXCLRDataStackWalk GetCurrentExceptionState:15:OIXCLRDataExceptionState',
  ],
  IXCLRDataExceptionState: ['75da9e4c-bd33-43c8-8f5c-96e8a5241f57', 'IUnknown', ''],
  IXCLRDataStackWalk: ['e59d8d22-ada7-49a2-89b5-a415afcfc95f', 'IUnknown', 'GetContext:3:u,u,p,p Next:5: Request:9:u,u,p,u,Q'],
  IXCLRDataMethodInstance: ['ecd73800-22ca-4b0d-ab55-e9ba7e6318a5', 'IUnknown', 'GetILOffsetsByAddress:12:q,u,p,U'],
  IXCLRDataModule: ['88e32849-0a0a-4cb0-9022-7cd2e9e139e2', 'IUnknown', ''],
  IMetaDataImport: [
    '7dac8207-d3ae-4c75-9b67-92801a497d44',
    'IUnknown',
    'CloseEnum:3:q EnumFields:20:p,u,p,u,U GetFieldProps:57:u,p,W,p,p,p,U,Q,p',
  ],
  ISOSDacInterface: [
    '436f00f2-b42a-4b9f-870c-e73db66ae930',
    'IUnknown',
    'GetThreadStoreData:3:p GetAppDomainList:5:u,p,U GetAssemblyList:9:q,u,p,U GetModule:12:q,OIXCLRDataModule GetModuleData:13:q,p ' +
      'TraverseModuleMap:14:u,q,p,p GetAssemblyModuleList:15:q,u,p,U GetThreadData:17:q,p ' +
      'GetMethodDescData:20:q,q,p,u,p,p GetMethodDescPtrFromIP:21:q,Q GetMethodDescName:22:q,u,p,U GetMethodDescPtrFromFrame:23:q,Q ' +
      'GetCodeHeaderData:26:q,p ' +
      'GetObjectData:33:q,p GetMethodTableName:36:q,u,p,U GetMethodTableData:37:q,p GetMethodTableFieldData:39:q,p ' +
      'GetFieldDescData:42:q,p GetFrameName:43:q,u,p,U ' +
      'GetPEFileName:45:q,u,p,U GetGCHeapData:46:p GetGCHeapList:47:u,p,U GetGCHeapDetails:48:q,p ' +
      'GetGCHeapStaticData:49:p GetHeapSegmentData:50:q,p GetDomainLocalModuleDataFromModule:57:q,p GetSyncBlockData:59:u,p ' +
      'GetHandleEnum:61:OISOSHandleEnum GetUsefulGlobals:70:p GetStackReferences:79:u,OISOSStackRefEnum',
  ],
  ISOSDacInterface2: ['a16026ec-96f4-40ba-87fb-5575986fb7af', 'IUnknown', 'GetObjectExceptionData:3:q,p'],
  ISOSDacInterface8: ['c12f35a9-e55c-4520-a894-b3dc5165dfce', 'IUnknown', 'GetGenerationTable:4:u,p,U GetGenerationTableSvr:6:q,u,p,U'],
  ISOSDacInterface12: ['1b93bacc-8ca4-432d-943a-3e6e7ec0b0a3', 'IUnknown', 'GetGlobalAllocationContext:3:Q,Q'],
  ISOSDacInterface14: ['9aa22aca-6dc6-4a0c-b4e0-70d2416b9837', 'IUnknown', 'GetStaticBaseAddress:3:q,Q,Q'],
  ISOSHandleEnum: ['3e269830-4a2b-4301-8ee2-d6805b29b2fa', 'IUnknown', 'Next:6:u,p,U'],
  ISOSStackRefEnum: ['8fa642bd-9f10-4799-9aa3-512ae78c77ee', 'IUnknown', 'Next:6:u,p,U'],
} as const;

/** Fills `items` with at most `count`, and returns how many it gave. */
export interface ISOSEnum extends ComObject {
  Next(count: number, items: Buffer): number;
}

export interface ISOSDacInterface extends ComObject {
  GetThreadStoreData(data: Buffer): number;
  GetAppDomainList(count: number, values: Buffer): number;
  GetAssemblyList(appDomain: bigint, count: number, values: Buffer): number;
  GetModule(module: bigint): ComObject | undefined;
  GetModuleData(module: bigint, data: Buffer): number;
  TraverseModuleMap(type: number, module: bigint, callback: Pointer, token: Pointer): number;
  GetAssemblyModuleList(assembly: bigint, count: number, values: Buffer): number;
  GetThreadData(thread: bigint, data: Buffer): number;
  GetMethodDescData(method: bigint, ip: bigint, data: Buffer, rejitCount: 0, rejitData: null, rejitNeeded: null): number;
  GetMethodDescPtrFromIP(ip: bigint): bigint;
  GetMethodDescName(method: bigint, count: number, name: Buffer): number;
  GetMethodDescPtrFromFrame(frame: bigint): bigint;
  GetFrameName(type: bigint, count: number, name: Buffer): number;
  GetCodeHeaderData(ip: bigint, data: Buffer): number;
  GetObjectData(object: bigint, data: Buffer): number;
  GetMethodTableName(methodTable: bigint, count: number, name: Buffer): number;
  GetMethodTableData(methodTable: bigint, data: Buffer): number;
  GetMethodTableFieldData(methodTable: bigint, data: Buffer): number;
  GetFieldDescData(field: bigint, data: Buffer): number;
  GetPEFileName(file: bigint, count: number, name: Buffer): number;
  GetGCHeapData(data: Buffer): number;
  GetGCHeapList(count: number, heaps: Buffer): number;
  GetGCHeapDetails(heap: bigint, details: Buffer): number;
  GetGCHeapStaticData(details: Buffer): number;
  GetHeapSegmentData(segment: bigint, data: Buffer): number;
  GetDomainLocalModuleDataFromModule(module: bigint, data: Buffer): number;
  GetSyncBlockData(number: number, data: Buffer): number;
  GetHandleEnum(): ISOSEnum | undefined;
  GetUsefulGlobals(data: Buffer): number;
  GetStackReferences(thread: number): ISOSEnum | undefined;
}

export interface IXCLRDataStackWalk extends ComObject {
  GetContext(flags: number, size: number, sizeNeeded: null, context: Buffer): number;
  Next(): number;
  Request(code: number, inputSize: 0, input: null, outputSize: 8): bigint;
}

export interface DacInterfaces {
  /** We implement this one. */
  ICLRDataTarget: ComObject;
  IXCLRDataProcess: ComObject & {
    Flush(): number;
    GetTaskByOSThreadID(thread: number): DacInterfaces['IXCLRDataTask'] | undefined;
    StartEnumMethodInstancesByAddress(address: bigint, appDomain: null, handle: Buffer): number;
    EnumMethodInstanceByAddress(handle: Buffer): DacInterfaces['IXCLRDataMethodInstance'] | undefined;
    EndEnumMethodInstancesByAddress(handle: bigint): number;
  };
  IXCLRDataTask: ComObject & {
    CreateStackWalk(flags: number): IXCLRDataStackWalk | undefined;
    GetCurrentExceptionState(): ComObject | undefined;
  };
  IXCLRDataExceptionState: ComObject;
  IXCLRDataStackWalk: IXCLRDataStackWalk;
  IXCLRDataMethodInstance: ComObject & { GetILOffsetsByAddress(address: bigint, count: 1, countNeeded: Buffer): number };
  IXCLRDataModule: ComObject;
  IMetaDataImport: ComObject & {
    CloseEnum(handle: bigint): number;
    EnumFields(handle: Buffer, type: number, tokens: Buffer, count: number): number;
    GetFieldProps(
      field: number,
      type: null,
      attributes: null,
      signature: null,
      signatureSize: null,
      constantLength: null,
    ): [name: string, constantType: number, constant: bigint];
  };
  ISOSDacInterface: ISOSDacInterface;
  ISOSDacInterface2: ComObject & { GetObjectExceptionData(object: bigint, data: Buffer): number };
  ISOSDacInterface8: ComObject & {
    GetGenerationTable(count: number, table: Buffer): number;
    GetGenerationTableSvr(heap: bigint, count: number, table: Buffer): number;
  };
  ISOSDacInterface12: ComObject & { GetGlobalAllocationContext(): [pointer: bigint, limit: bigint] };
  ISOSDacInterface14: ComObject & { GetStaticBaseAddress(methodTable: bigint): [values: bigint, references: bigint] };
  ISOSHandleEnum: ISOSEnum;
  ISOSStackRefEnum: ISOSEnum;
}
