// The marks that a game leaves in its dump and its logs.
import {
  MINIDUMP_FUNCTION_TABLE_DESCRIPTOR,
  MINIDUMP_FUNCTION_TABLE_STREAM,
  RUNTIME_FUNCTION,
} from '../../analysis/formats/function-tables';

/** Mono's unwind information for `push rbp; mov rbp, rsp`. It says nothing of the frame's size. */
export const MONO_UNWIND_INFO = '01040205 0403 0150';

/** A function table stream. Each table is `{ base, size, functions }`, and each function `[start, end, unwindInfo]`, from `base`. */
export function functionTableStream(tables) {
  const NATIVE_DESCRIPTOR = Buffer.alloc(88);
  const PAD = Buffer.alloc(4);
  const header = MINIDUMP_FUNCTION_TABLE_STREAM.encode({
    SizeOfHeader: MINIDUMP_FUNCTION_TABLE_STREAM.size,
    SizeOfDescriptor: MINIDUMP_FUNCTION_TABLE_DESCRIPTOR.size,
    SizeOfNativeDescriptor: NATIVE_DESCRIPTOR.length,
    SizeOfFunctionEntry: RUNTIME_FUNCTION.size,
    NumberOfDescriptors: tables.length,
    SizeOfAlignPad: PAD.length,
  });
  const descriptors = tables.flatMap(({ base, size, functions }) => [
    MINIDUMP_FUNCTION_TABLE_DESCRIPTOR.encode({
      MinimumAddress: base,
      MaximumAddress: base + BigInt(size),
      BaseAddress: base,
      EntryCount: functions.length,
      SizeOfAlignPad: PAD.length,
    }),
    NATIVE_DESCRIPTOR,
    ...functions.map(([BeginAddress, EndAddress, UnwindData]) => RUNTIME_FUNCTION.encode({ BeginAddress, EndAddress, UnwindData })),
    PAD,
  ]);
  return Buffer.concat([header, PAD, ...descriptors]);
}

/** Each frame is `[address, what follows it]`. */
export const unityFrames = (frames) => frames.map(([address, text]) => `0x${address.toString(16).toUpperCase().padStart(16, '0')} ${text}`);

export const playerLog = (frames) =>
  [
    'Initialize engine version: 2019.2.2f1',
    '0x00007FF900001234 (UnityPlayer) StackWalker::ShowCallstack',
    'Crash!!!',
    '========== OUTPUTTING STACK TRACE ==================',
    '',
    ...unityFrames(frames),
    '',
    '========== END OF STACKTRACE ===========',
    '',
  ].join('\r\n');
