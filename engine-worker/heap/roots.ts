// What keeps a managed object alive.
import { HeapGraph } from '../../analysis/dotnet/heap-graph';
import { MemoryWindow, referenceMapOf, type HeapSource } from '../../analysis/dotnet/heap';
import { hex } from '../../common/hex';
import type { Decoded } from '../../common/layout';
import { shorten } from '../../common/text';
import type { ManagedRoot } from '../../protocol';
import { link } from '../io/link';
import type { Clr } from '../target/clr/clr';
import { methodAt, nameOfMethod } from '../target/clr/methods';
import { sizeOf, stackReferences, typeOfObject } from '../target/clr/objects';
import { staticReferences } from '../target/clr/statics';
import { SOSHandleData } from '../target/clr/structures';
import { memberAt } from './describe';
import { heapSource } from './source';

type Holder = Omit<ManagedRoot, 'path'>;

/** HandleType, in gcinterface.h. Of the others, only some that COM uses are strong. */
const HANDLE_NAMES: Record<number, string> = { 2: 'strong', 3: 'pinned', 5: 'reference-counted', 7: 'async-pinned' };
const HNDTYPE_DEPENDENT = 6;
// Choices that keep a result within 8 KiB. More are searched than shown, since a static far away says more than many locals nearby.
const MOST_ROOTS = 4;
const MOST_SEARCHED = 32;
const PATH_END = 4;
const LONGEST_NAME = 100;
const KINDS: Holder['kind'][] = ['static', 'stack', 'handle'];

const handlesOf = (clr: Clr): Decoded<typeof SOSHandleData>[] =>
  clr.cached('handles', () => [...clr.dac.enumerate(SOSHandleData, () => clr.dac.sos.GetHandleEnum())]);

export function heapGraph(clr: Clr): HeapGraph {
  return clr.cached('graph', () => {
    const dependents = handlesOf(clr)
      .filter(({ Type }) => Type === HNDTYPE_DEPENDENT)
      .map(({ Handle, Secondary }): [number, number] => [Number(clr.pointer(Handle) ?? 0), Number(Secondary)]);
    return new HeapGraph(heapSource(clr, 'Following references between managed objects'), dependents, link.checkCancelled);
  });
}

export function objectContaining(clr: Clr, address: bigint): bigint | undefined {
  const start = heapGraph(clr).objectAtOrBefore(Number(address));
  if (start === undefined) return undefined;
  const object = BigInt(start);
  return address < object + BigInt(sizeOf(clr, object, typeOfObject(clr, object)!)) ? object : undefined;
}

/** For each object that a root holds, the most telling such root. */
function holdersOf(clr: Clr): Map<number, Holder> {
  const holders = new Map<number, Holder>();
  const add = (object: bigint | undefined, holder: Holder): void => {
    if (object && !holders.has(Number(object))) holders.set(Number(object), holder);
  };
  for (const { object, name } of staticReferences(clr)) add(object, { kind: 'static', name });
  for (const { osThreadId: thread } of clr.threads.filter(({ osThreadId }) => osThreadId)) {
    link.checkCancelled();
    for (const { object, isInterior, ip } of stackReferences(clr, thread)) {
      const name = ip ? nameOfMethod(clr, methodAt(clr, ip)) : undefined;
      add(isInterior ? objectContaining(clr, object) : object, { kind: 'stack', thread, name });
    }
  }
  for (const { Handle, Type, StrongReference } of handlesOf(clr))
    if (StrongReference && Type !== HNDTYPE_DEPENDENT) add(clr.pointer(Handle), { kind: 'handle', name: HANDLE_NAMES[Type] });
  return holders;
}

function stepOf(clr: Clr, source: HeapSource, address: number, next: number | undefined): ManagedRoot['path'][number] {
  const object = BigInt(address);
  const type = typeOfObject(clr, object)!;
  const memory = new MemoryWindow(source);
  let found: number | undefined;
  referenceMapOf(source, Number(type.methodTable))?.(sizeOf(clr, object, type), (offset) => {
    if (found === undefined && memory.word(address + offset) === next) found = offset;
  });
  return {
    address: hex(object),
    type: shorten(type.name, LONGEST_NAME),
    field: found === undefined ? undefined : memberAt(clr, object, found),
  };
}

export function rootsOf(clr: Clr, object: bigint): ManagedRoot[] {
  const holders = clr.cached('holders', () => holdersOf(clr));
  // The runtime keeps statics in arrays that handles hold, so a path that went on would show the same root again.
  const statics = new Set(staticReferences(clr).map((reference) => Number(reference.object)));
  const paths = heapGraph(clr).pathsTo(Number(object), new Set(holders.keys()), statics, MOST_SEARCHED);
  const rank = ([first]: number[]): number => KINDS.indexOf(holders.get(first!)!.kind);
  const source = heapSource(clr, '');
  return paths
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_ROOTS)
    .map((path) => {
      const isShown = (index: number): boolean => index < PATH_END || index >= path.length - PATH_END;
      const steps = path.flatMap((address, index) => (isShown(index) ? [stepOf(clr, source, address, path[index + 1])] : []));
      return { ...holders.get(path[0]!)!, path: steps, left_out: path.length - steps.length || undefined };
    });
}
