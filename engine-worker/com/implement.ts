// COM objects of our own, for the engine's callbacks.
import koffi from 'koffi';
import { guid, iidOf, methodsOf, POINTER_SIZE } from './call';
import { GUID } from './structures';
import type { Interfaces } from './tables';

const S_OK = 0;
const E_NOINTERFACE = 0x80004002 | 0;
const IID_IUnknown = guid('00000000-0000-0000-c000-000000000046');
/** By the parameter codes of call.ts. Any other is a pointer. */
const CALLBACK_TYPES: Record<string, string> = { u: 'uint32', i: 'int32', q: 'uint64', w: 'str16' };

/** 64-bit arguments arrive as numbers when they are small. */
export type Callback = (...args: never[]) => number | void;

export const copyFrom = (pointer: bigint, size: number): Buffer => Buffer.from(koffi.decode(pointer, 'uint8', size) as Uint8Array);

/** An object is a pointer to its vtable. Here the vtable follows that pointer. */
function allocateObject(vtable: bigint[]): bigint {
  const object = koffi.address(koffi.alloc('uint64', 1 + vtable.length));
  const pointers = [object + BigInt(POINTER_SIZE), ...vtable];
  pointers.forEach((pointer, index) => koffi.encode(object + BigInt(index * POINTER_SIZE), 'uint64', pointer));
  return object;
}

/**
 * A COM object that lives as long as the process, and whose methods run on the calling JavaScript thread.
 * Methods that are not given answer 0. One that throws answers what `onError` does, or 0. Returns its pointer.
 */
export function implement(name: keyof Interfaces, methods: Record<string, Callback>, onError: (error: unknown) => number | void): bigint {
  function register(parameterTypes: string[], body: Callback): bigint {
    const guarded = (...args: never[]): number => {
      try {
        return body(...args) ?? S_OK;
      } catch (error) {
        // An exception that reached native code would end the process.
        return onError(error) ?? S_OK;
      }
    };
    return koffi.register(guarded, koffi.pointer(koffi.proto('int32', ['void *', ...parameterTypes])));
  }

  const queryInterface = register(['void *', 'void *'], (self: bigint, iid: bigint, out: bigint) => {
    const wanted = copyFrom(iid, GUID.size);
    const known = wanted.equals(IID_IUnknown) || wanted.equals(iidOf(name));
    koffi.encode(out, 'uint64', known ? self : 0n);
    return known ? S_OK : E_NOINTERFACE;
  });
  // It is never freed, so AddRef and Release only report a count.
  const countReferences = register([], () => 1);

  const vtable = [queryInterface, countReferences, countReferences];
  for (const method of methodsOf(name)) {
    const types = method.codes.map((code) => CALLBACK_TYPES[code] ?? 'void *');
    vtable[method.slot] = register(types, (_self: never, ...args: never[]) => methods[method.name]?.(...args));
  }
  return allocateObject(vtable);
}
