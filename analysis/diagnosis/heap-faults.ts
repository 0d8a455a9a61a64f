// A fault inside the heap manager comes from its own lists, which the program damaged earlier. The pointer there is nobody's variable.
import { ACCESS_VIOLATION } from './exceptions';
import { reportedFinding } from './crash';
import { judgeException } from './exception-rules';
import type { FactFrame, Facts } from './facts';
import { undecorated } from './function-names';
import { isProgram } from './ownership';
import type { Finding, Rule } from './rule';

/** The ways into the heap manager, as `undecorated` gives them. */
const HEAP_FUNCTIONS = new Set([
  ...['RtlAllocateHeap', 'RtlFreeHeap', 'RtlReAllocateHeap', 'RtlSizeHeap', 'RtlValidateHeap', 'RtlCompactHeap', 'RtlDestroyHeap'],
  ...['RtlpAllocateHeap', 'RtlpAllocateHeapInternal', 'RtlpFreeHeap', 'RtlpFreeHeapInternal', 'RtlpReAllocateHeap'],
  ...['RtlpCoalesceFreeBlocks', 'RtlpDeCommitFreeBlock', 'RtlpLowFragHeapAllocFromContext', 'RtlpLowFragHeapFree'],
  ...['HeapAlloc', 'HeapFree', 'HeapReAlloc', 'HeapSize', 'HeapDestroy', 'LocalAlloc', 'LocalFree', 'GlobalAlloc', 'GlobalFree'],
  ...['CoTaskMemAlloc', 'CoTaskMemFree', 'operator new', 'operator new[]', 'operator delete', 'operator delete[]'],
  ...['malloc', 'calloc', 'realloc', 'free', 'msize', 'aligned_malloc', 'aligned_free'].flatMap((name) => [
    name,
    `${name}_base`,
    `${name}_dbg`,
  ]),
]);

const isHeapFunction = (name: string | undefined): name is string => HEAP_FUNCTIONS.has(undecorated(name ?? ''));

/** The frames from the top down to the program's. A scanned frame may be left over from an earlier call of `free`. */
function libraryFrames(frames: FactFrame[]): FactFrame[] {
  const isLibrary = (frame: FactFrame): boolean =>
    frame.module !== undefined && (!isProgram(frame) || (isHeapFunction(frame.function) && !frame.file));
  const end = frames.findIndex((frame) => !isLibrary(frame) || frame.trust === 'scan');
  return frames.slice(0, end < 0 ? undefined : end);
}

export const heapFaultRule: Rule<Facts, Finding> = {
  name: 'heap-manager-fault',
  apply(facts) {
    const { exception, frames, libraryCall, cause } = facts;
    if (exception?.code !== ACCESS_VIOLATION || facts.kind !== 'user') return undefined;
    const library = libraryFrames(frames);
    const entry = library.findLastIndex((frame) => isHeapFunction(frame.function));
    const name = isHeapFunction(libraryCall) ? libraryCall : library[entry]?.function;
    if (library.length === 0 || !name) return undefined;
    const finding = reportedFinding(facts, {
      category: 'heap-corruption',
      what: `Heap corruption made ${name} fault`,
      evidence: `The access violation is inside ${name}.`,
      exception: { ...judgeException(exception).exception, detail: 'the heap manager followed a damaged pointer of its own' },
      blameFrom: entry + 1,
    });
    return { ...finding, cause };
  },
};
