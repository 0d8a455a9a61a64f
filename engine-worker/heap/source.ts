// Where the managed heap lies, as the DAC tells it.
import type { HeapSource } from '../../analysis/dotnet/heap';
import type { Decoded } from '../../common/layout';
import { attempt } from '../com/call';
import { link } from '../io/link';
import type { Clr } from '../target/clr/clr';
import type { Dac } from '../target/clr/dac';
import { DacpGcHeapData, DacpGcHeapDetails, DacpGenerationData, DacpHeapSegmentData } from '../target/clr/structures';
import { typeOf } from '../target/clr/types';

type Generation = Decoded<typeof DacpGenerationData>;
type Heap = Decoded<typeof DacpGcHeapDetails>;

/** Three for small objects, one for large ones, and from .NET 5 on one for pinned ones. This leaves room for more. */
const MOST_GENERATIONS = 16;
/** Judged: a bar need not move more often. */
const PROGRESS_INTERVAL = 200;

/** The details of a heap list only four. `address` is absent for the one heap of the workstation collector. */
function generationsOf(dac: Dac, address: bigint | undefined): Generation[] | undefined {
  using sos = dac.optional('ISOSDacInterface8');
  const table = Buffer.alloc(MOST_GENERATIONS * DacpGenerationData.size);
  const count = attempt(() =>
    address ? sos?.GetGenerationTableSvr(address, MOST_GENERATIONS, table) : sos?.GetGenerationTable(MOST_GENERATIONS, table),
  );
  return count ? DacpGenerationData.decodeAll(table, count) : undefined;
}

const collectorOf = (dac: Dac): Decoded<typeof DacpGcHeapData> | undefined =>
  dac.struct(DacpGcHeapData, (data) => dac.sos.GetGCHeapData(data));

function heapsOf(dac: Dac): Heap[] {
  const { bServerMode: isServer, HeapCount: count = 0 } = collectorOf(dac) ?? {};
  // The DAC fills the list only if it is told the exact count.
  const addresses = isServer ? dac.addresses((room, values) => dac.sos.GetGCHeapList(Math.min(room, count), values)) : [undefined];
  return addresses.flatMap((address) => {
    const heap = dac.struct(DacpGcHeapDetails, (data) =>
      address ? dac.sos.GetGCHeapDetails(address, data) : dac.sos.GetGCHeapStaticData(data),
    );
    return heap ? [{ ...heap, generation_table: generationsOf(dac, address) ?? heap.generation_table }] : [];
  });
}

function segmentsOf(dac: Dac, heap: Heap): HeapSource['segments'] {
  const segments: HeapSource['segments'] = [];
  // Generations may share segments. The set grows as the lists are followed.
  const addresses = new Set(heap.generation_table.map((generation) => generation.start_segment));
  for (const address of addresses) {
    link.checkCancelled();
    const segment = address ? dac.struct(DacpHeapSegmentData, (data) => dac.sos.GetHeapSegmentData(address, data)) : undefined;
    if (!segment) continue;
    const end = address === heap.ephemeral_heap_segment ? heap.alloc_allocated : segment.allocated;
    if (end > segment.mem) segments.push({ start: Number(segment.mem), end: Number(end) });
    addresses.add(segment.next);
  }
  return segments;
}

function allocationContexts({ dac, threads }: Clr, heaps: Heap[]): Map<number, number> {
  using sos = dac.optional('ISOSDacInterface12');
  const [allocContextPtr = 0n, allocContextLimit = 0n] = attempt(() => sos?.GetGlobalAllocationContext()) ?? [];
  const contexts = [...threads, ...heaps.map((heap) => heap.generation_table[0]!), { allocContextPtr, allocContextLimit }];
  const inUse = contexts.filter((context) => context.allocContextPtr && context.allocContextPtr <= context.allocContextLimit);
  return new Map(inUse.map((context) => [Number(context.allocContextPtr), Number(context.allocContextLimit)]));
}

export const isCollecting = ({ dac }: Clr): boolean => collectorOf(dac)?.bGcStructuresValid === 0;

export function heapSource(clr: Clr, doing: string): HeapSource {
  const heaps = heapsOf(clr.dac);
  let reported = 0;
  return {
    segments: heaps.flatMap((heap) => segmentsOf(clr.dac, heap)).sort((a, b) => a.start - b.start),
    allocationContexts: allocationContexts(clr, heaps),
    read: (address, size) => clr.target.memory.read(BigInt(address), size),
    shapeOf: (methodTable) => typeOf(clr, BigInt.asUintN(64, BigInt(methodTable))),
    onProgress(done, total) {
      link.checkCancelled();
      if (Date.now() < reported + PROGRESS_INTERVAL) return;
      reported = Date.now();
      link.progress({ message: doing, done, total });
    },
  };
}
