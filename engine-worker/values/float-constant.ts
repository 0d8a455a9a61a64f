// LLVM records a floating-point constant as the integer that has its bits. The engine converts that integer, and so loses digits too.
import { debugInfoAt } from '../target/reader';
import { splitSymbol } from '../target/symbol-search';
import type { Target } from '../target/target';
import { Datum } from './datum';

/** The bits of any normal `float` make an integer at least this large. */
const SMALLEST_BITS = 2 ** 23;

/** `value` is what the engine gives for a name that has no address. */
export function mendFloatConstant(target: Target, qualified: string, value: Datum): Datum {
  const { type, storage } = value;
  if (type.kind !== 'float' || storage.problem || Math.abs(value.number) < SMALLEST_BITS) return value;
  const { modules, name } = splitSymbol(target, qualified);
  const constants = modules.flatMap(({ base }) =>
    target.whileLoaded(`constants ${base} ${name}`, () => debugInfoAt(target, base)?.constantsNamed(name.replace(/^.*::/, '')) ?? []),
  );
  // This also tells it from its namesakes, such as a local in a register.
  const isConverted = (bytes: Buffer): boolean =>
    [true, false].some((signed) => {
      const { integer } = new Datum(target, { name: '', kind: 'int', size: type.size, signed }, { bytes });
      return Datum.of(target, type, integer).number === value.number;
    });
  const bytes = constants.find((candidate) => candidate.length === type.size && isConverted(candidate));
  return bytes ? new Datum(target, type, { bytes }) : value;
}
