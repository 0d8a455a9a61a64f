// Loads a DAC, and lets it read the target through us.
import koffi from 'koffi';
import type { Context } from '../../../analysis/stack/context';
import { attempt, ComError, iidOf, POINTER_SIZE, query, textIn, wrap } from '../../com/call';
import type { DacInterfaces, ISOSDacInterface, ISOSEnum } from '../../com/dac-interfaces';
import { implement } from '../../com/implement';
import { library } from '../../win32/library';
import { DacpThreadData, DacpThreadStoreData } from './structures';
import type { Decoded } from '../../../common/layout';

/** What a DAC asks of the target. */
export interface DacSource {
  /** An IMAGE_FILE_MACHINE value. */
  machine: number;
  runtimeBase: bigint;
  /** As many bytes as can be read from `address` on. */
  read(address: bigint, size: number): Buffer;
  contextOf(thread: number): Context | undefined;
}

export type ManagedThread = Decoded<typeof DacpThreadData> & { address: bigint };

interface Structure<T> {
  size: number;
  decode(bytes: Buffer): T;
}

const S_OK = 0;
const E_FAIL = 0x80004005 | 0;
const E_NOTIMPL = 0x80004001 | 0;
/** A structure gets this much room beyond its size, in case another version of the DAC fills in more. */
const SPARE_BYTES = 256;
/** In characters. Names of deeply generic types run to a few thousand. */
const LONGEST_NAME = 8192;
/** The largest read is an assembly's metadata. The limits here are for damaged dumps, whose sizes and lists can be anything. */
const LARGEST_READ = 256 << 20;
const MOST_THREADS = 50_000;
const MOST_LISTED = 1 << 16;
const ENUMERATED_AT_ONCE = 1024;

/** koffi never frees a callback and has room for few, so one data target serves every DAC, and reads this. */
let source: DacSource;
let dataTarget: bigint | undefined;

function createDataTarget(): bigint {
  const give = (out: bigint, bytes: Buffer): void => koffi.encode(out, 'uint8', bytes, bytes.length);
  const refuse = (): number => E_NOTIMPL;
  const methods = {
    GetMachineType: (out: bigint) => koffi.encode(out, 'uint32', source.machine),
    GetPointerSize: (out: bigint) => koffi.encode(out, 'uint32', POINTER_SIZE),
    // The only image that it asks for is its runtime.
    GetImageBase: (_name: string, out: bigint) => koffi.encode(out, 'uint64', source.runtimeBase),
    ReadVirtual(address: bigint | number, out: bigint, size: number, done: bigint | null): number {
      const bytes = source.read(BigInt(address), Math.min(size, LARGEST_READ));
      if (bytes.length) give(out, bytes);
      if (done) koffi.encode(done, 'uint32', bytes.length);
      return bytes.length ? S_OK : E_FAIL;
    },
    GetThreadContext(thread: number, _flags: number, size: number, out: bigint): number {
      const context = source.contextOf(thread);
      if (context) give(out, context.bytes.subarray(0, size));
      return context ? S_OK : E_FAIL;
    },
    WriteVirtual: refuse,
    GetTLSValue: refuse,
    SetTLSValue: refuse,
    GetCurrentThreadID: refuse,
    SetThreadContext: refuse,
    Request: refuse,
  };
  return implement('ICLRDataTarget', methods, () => E_FAIL);
}

/** One DAC, reading one process. A question that it cannot answer gives `undefined`, or an empty list. */
export class Dac implements Disposable {
  readonly sos: ISOSDacInterface;

  private constructor(
    readonly process: DacInterfaces['IXCLRDataProcess'],
    private readonly ownSource: DacSource,
  ) {
    this.sos = query(process, 'ISOSDacInterface');
  }

  /** This runs the file's code. Only the supervisor, in symbols/dac.ts, chooses `path`. */
  static open(path: string, from: DacSource): Dac {
    const create = library(path).func('int32 CLRDataCreateInstance(void *, void *, void *)') as (...args: unknown[]) => number;
    source = from;
    dataTarget ??= createDataTarget();
    const out = Buffer.alloc(POINTER_SIZE);
    const hresult = create(iidOf('IXCLRDataProcess'), dataTarget, out);
    if (hresult < 0) throw new ComError('CLRDataCreateInstance', hresult >>> 0);
    return new Dac(wrap('IXCLRDataProcess', out.readBigUInt64LE()), from);
  }

  /** Call this before using it, if another may have been used since. */
  activate(): void {
    source = this.ownSource;
  }

  /** An interface that only some versions have. */
  optional<Name extends keyof DacInterfaces>(name: Name): DacInterfaces[Name] | undefined {
    return attempt(() => query(this.process, name) as DacInterfaces[Name]);
  }

  struct<T>(structure: Structure<T>, fill: (data: Buffer) => number | undefined): T | undefined {
    const data = Buffer.alloc(structure.size + SPARE_BYTES);
    return attempt(() => fill(data)) === S_OK ? structure.decode(data) : undefined;
  }

  text(fill: (count: number, text: Buffer) => number): string | undefined {
    const text = Buffer.alloc(2 * LONGEST_NAME);
    attempt(() => fill(LONGEST_NAME, text));
    return textIn(text) || undefined;
  }

  addresses(fill: (count: number, values: Buffer) => number): bigint[] {
    const values = new BigUint64Array(MOST_LISTED);
    const count = attempt(() => fill(MOST_LISTED, Buffer.from(values.buffer))) ?? 0;
    return [...values.subarray(0, count)];
  }

  *enumerate<T>(structure: Structure<T>, open: () => ISOSEnum | undefined): Generator<T> {
    using items = attempt(open);
    const batch = Buffer.alloc(ENUMERATED_AT_ONCE * structure.size);
    for (let count = ENUMERATED_AT_ONCE; items && count === ENUMERATED_AT_ONCE;) {
      count = attempt(() => items.Next(ENUMERATED_AT_ONCE, batch)) ?? 0;
      for (let index = 0; index < count; index++) yield structure.decode(batch.subarray(index * structure.size));
    }
  }

  /** `undefined` if the runtime's own data cannot be read, so that nothing else can. */
  threads(): ManagedThread[] | undefined {
    const store = this.struct(DacpThreadStoreData, (data) => this.sos.GetThreadStoreData(data));
    const threads = new Map<bigint, ManagedThread>();
    for (let address = store?.firstThread; address && !threads.has(address) && threads.size < MOST_THREADS;) {
      const thread = this.struct(DacpThreadData, (data) => this.sos.GetThreadData(address!, data));
      if (thread) threads.set(address, { ...thread, address });
      address = thread?.nextThread;
    }
    return threads.size ? [...threads.values()] : undefined;
  }

  [Symbol.dispose](): void {
    this.activate();
    this.sos.release();
    this.process.release();
  }
}
