// Where a request to run asks to stop.
import { badArgument } from '../../common/errors/session';
import { hex } from '../../common/hex';
import type { Resume } from '../../protocol';
import { addressOf } from '../target/operands';
import type { Target } from '../target/target';
import { lineAddresses } from './locations';

/** A line may have been compiled several times over. One with no code stands for the next that has some. */
function codeOfLine(target: Target, file: string, line: number): bigint[] {
  const { addresses, paths } = lineAddresses(target, file, line);
  if (paths.length === 0)
    throw badArgument(
      `No module loaded so far has symbols for ${file}.`,
      'Check the name. For a DLL that loads later, set a breakpoint, which binds then.',
    );
  if (addresses.length === 0) throw badArgument(`${file} has no code at or after line ${line}.`, 'Check the line number.');
  return addresses;
}

export function destinationsOf(target: Target, { address, file, line = 1 }: Resume): bigint[] {
  if (file !== undefined) return codeOfLine(target, file, line);
  if (address === undefined) return [];
  const destination = addressOf(target, address);
  if (!target.memory.exact(destination, 1))
    throw badArgument(`There is no memory at ${hex(destination)} to run to.`, 'Check the address; bare numbers are decimal.');
  return [destination];
}
