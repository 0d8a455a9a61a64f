// In a lambda's body the compiler's `this` is the closure. The source has its captures as variables, and `this` as the captured object.
import { Datum } from './datum';
import type { Local } from './locals';
import { fieldsOf, orUnavailable } from './shape';
import { typesOf } from './types';

/** The closure's member for a captured `this` or `*this`, with MSVC and with clang. */
const CAPTURED_THIS = '__this';

const isClosure = ({ type }: Datum): boolean => type.kind === 'pointer' && /(^|::)<lambda[^<>]*>$/.test(type.inner?.name ?? '');

/** What a pointer points to. Its members have names and types even when the pointer's value is gone. */
export function objectAt(pointer: Datum): Datum {
  return orUnavailable(pointer, pointer.type.inner!, () => pointer.pointee);
}

/** The `this` of the source, given the compiler's. In a lambda that captures none, it stays the closure. */
export function sourceThis(self: Datum): Datum {
  const captured = isClosure(self) ? objectAt(self).member(CAPTURED_THIS) : undefined;
  if (captured?.type.kind !== 'struct') return captured ?? self;
  // `[*this]` has copied the object into the closure.
  const { target, type, address, storage } = captured;
  const pointer = typesOf(target).pointerTo(type);
  return address === undefined ? new Datum(target, pointer, { problem: storage.problem }) : Datum.of(target, pointer, address);
}

/** A lambda's locals, with its captures in place of the closure. */
export function withCaptures(locals: Local[]): Local[] {
  const isHidden = (name: string): boolean => name === CAPTURED_THIS || locals.some((local) => local.name === name);
  return locals.flatMap((local) => {
    if (local.name !== 'this' || !isClosure(local.datum)) return [local];
    const captures = fieldsOf(objectAt(local.datum)).filter(([name]) => !isHidden(name));
    const self = sourceThis(local.datum);
    return [...(self === local.datum ? [] : [{ ...local, datum: self }]), ...captures.map(([name, datum]) => ({ ...local, name, datum }))];
  });
}
