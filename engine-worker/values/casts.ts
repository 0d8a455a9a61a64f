// The casts that mean more, or less, than a conversion.
import { convert, refuse, scalar } from './arithmetic';
import { derivesFrom, hasUndefinedBase, type CType } from './ctype';
import { Datum } from './datum';
import { classNameOf, mostDerived } from './dynamic-type';

/** Of a pointer or an object. The wrong class gives a null pointer, and for a reference an error. */
function dynamicCast(datum: Datum, type: CType): Datum {
  const wanted =
    type.kind === 'pointer' && type.inner?.kind === 'struct'
      ? type.inner
      : refuse('dynamic_cast needs a pointer or a reference to a class');
  if (!type.reference && scalar(datum).integer === 0n) return convert(datum, type);
  const object = type.reference ? datum : scalar(datum).pointee;
  if (derivesFrom(object.type, wanted)) return convert(datum, type);
  const whole = mostDerived(object);
  if (whole === object && classNameOf(object) !== object.type.name) refuse(`the real class of that ${object.type.name} is not known`);
  const found = whole.base((name) => name === wanted.name);
  if (!found && hasUndefinedBase(whole.type)) refuse(`the PDB does not hold all the bases of ${whole.type.name}`);
  return type.reference ? (found ?? refuse(`it is a ${whole.type.name}`)) : Datum.of(datum.target, type, found?.address ?? 0n);
}

/** `keyword` is the first word of a named cast. */
export function cast(datum: Datum, type: CType, keyword: string | undefined): Datum {
  if (keyword === 'dynamic') return dynamicCast(datum, type);
  if (keyword !== 'reinterpret' || type.kind !== 'pointer') return convert(datum, type);
  return type.reference ? datum.part(0, type.inner!) : Datum.of(datum.target, type, scalar(datum).integer);
}
