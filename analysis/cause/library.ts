// A fault inside strlen, memcpy or their kin is the fault of an argument. Their own code and symbols are rarely at hand, or needed.
import type { Activation } from './activation';
import { argumentLocation, methodArgument, passedAs, type CallStack } from './call-stack';
import type { Use } from './definitions';
import { isNearNull } from './looks';
import { inAddress, namerOf, ranOff, type Suspect } from './suspect';

/** What each function does through its arguments, one letter for each: read, write, both (b), or nothing (-). */
const SIGNATURES: [names: RegExp, arguments: string][] = [
  [/^(mem(cpy|move)|wmem(cpy|move)|(str|wcs|mbs)n?cpy|lstrcpyn?[AW]?|Rtl(Copy|Move)Memory|mbstowcs|wcstombs)$/, 'wr'],
  [/^((str|wcs|mbs)n?cat|lstrcat[AW]?)$/, 'br'],
  [/^(mem(cpy|move)|(str|wcs)n?(cpy|cat))_s$/, 'b-r'],
  [/^(w?memset|Rtl(Zero|Fill)Memory|(str|wcs)(upr|lwr|rev)|qsort|fgetws)$/, 'b'],
  [
    /^((str|wcs|mbs)n?len(_s)?|(str|wcs|mem|wmem)r?chr|(str|wcs)dup|ato(i|l|ll|f|i64)|wto(i|l|f)|(str|wcs)to(u?ll?|d|f)|puts|printf|getenv)$/,
    'r',
  ],
  [/^((str|wcs|mbs)n?i?cmp|w?mem(i?cmp)|bcmp|strn?casecmp|(str|wcs)(str|c?spn|pbrk|coll)|lstrcmpi?[AW]?|sscanf)$/, 'rr'],
  [/^v?sprintf$/, 'wr'],
  [/^v?snw?printf$/, 'w-r'],
  [/^(v?fw?printf|v?fscanf)$/, 'br'],
  [/^(fclose|fflush|f?getc|feof|ferror|fileno|fseek(i64)?|ftell(i64)?|rewind)$/, 'b'],
  [/^(fputs)$/, 'rb'],
  [/^f?putc$/, '-b'],
  [/^fgets$/, 'w-b'],
  [/^fread$/, 'w--b'],
  [/^fwrite$/, 'r--b'],
  [/^(Rtl)?((Try)?Enter|Leave|Delete|Initialize)CriticalSection$|^(Rtl)?(Acquire|Release)SRWLock(Exclusive|Shared)$/, 'b'],
];
/** A string's methods that take another string or a `const char*`. */
const STRING_METHODS =
  /^std::(__\w+::)?(basic_string(_view)?(<.*>)?|w?string)::(basic_string(_view)?(<.*>)?|operator\+?=|assign|append|compare)$/;
/** printf takes any number; few calls pass more than this. */
const MOST_ARGUMENTS = 8;
/** These read aligned blocks, so the first access may start just below the pointer. */
const WIDEST_READ = 64n;

interface Argument {
  use: Use;
  value?: bigint;
}

function argumentsOf(caller: Activation, positions: number[]): Argument[] {
  const isMethod = STRING_METHODS.test(caller.code.callees.of(caller.at).name ?? '');
  const locate = isMethod ? methodArgument : argumentLocation;
  return positions.flatMap((position) => {
    const use = passedAs(caller, locate(caller.code.arch, position));
    return use ? [{ use, value: caller.valueOf(use, true) }] : [];
  });
}

function fromSignature(caller: Activation, signature: string, address: bigint | undefined, isWrite: boolean): Argument | undefined {
  const wanted = isWrite ? 'wb' : 'rb';
  // The system calls any access to a non-canonical address a read.
  const positions = [...signature].flatMap((letter, position) =>
    wanted.includes(letter) || (address === undefined && letter !== '-') ? [position] : [],
  );
  const candidates = argumentsOf(caller, positions);
  const isAtFault = (value: bigint): boolean =>
    address === undefined ? value >> 47n !== 0n : !ranOff(caller, value, address) && isNearNull(value) === isNearNull(address);
  const atFault = candidates.find(({ value }) => value !== undefined && isAtFault(value));
  if (atFault) return atFault;
  // A pointer that is good in itself can still be overrun, but never as far as null.
  const mayBeOverrun = (value: bigint): boolean => address !== undefined && !isNearNull(address) && value < address;
  const [only, other] = candidates.filter(({ value }) => value === undefined || mayBeOverrun(value));
  return other ? undefined : only;
}

/** For any other function: the one argument that is the faulting address. Null does not count, since many arguments may be null. */
function byAddress(caller: Activation, address: bigint): Argument | undefined {
  const all = argumentsOf(caller, [...Array(MOST_ARGUMENTS).keys()]);
  const isThere = (value: bigint): boolean =>
    value !== 0n && (value === address || (!isNearNull(value) && value > address && value - address < WIDEST_READ));
  const [first, ...others] = all.filter(
    ({ use, value }) =>
      value !== undefined && isThere(value) && !caller.flow.isClobbered(use) && caller.flow.definitionsOf(use).every(({ by }) => by),
  );
  // Unoptimised code keeps its variables where further arguments would lie, so the variable that was passed matches too.
  const isSource = ({ use }: Argument): boolean => caller.flow.identity(use) === caller.flow.identity(first!.use);
  return others.every(isSource) ? first : undefined;
}

function signatureOf(name: string | undefined): string | undefined {
  if (STRING_METHODS.test(name ?? '')) return 'br';
  const plain = name?.replace(/^_*(mingw_|ms_|o_+)?/, '');
  return SIGNATURES.find(([names]) => names.test(plain ?? ''))?.[1];
}

/** `caller` is the innermost frame of the program's own. `address` is absent where the system did not report it. */
export function libraryArgument(stack: CallStack, caller: Activation, address: bigint | undefined, isWrite: boolean): Suspect | undefined {
  const { routine } = stack.calleeOf(caller);
  // An optimiser turns `return strlen(text)` into a jump, and that function is then on no stack.
  const jumpers =
    routine && !signatureOf(routine.body.name)
      ? [...stack.tailCallsUnder(caller)].filter((each) => !stack.calleeOf(each).routine || signatureOf(stack.calleeOf(each).name))
      : [];
  if (jumpers.length > 1) return undefined;
  const passer = jumpers[0] ?? caller;

  const { name } = stack.calleeOf(passer);
  const signature = signatureOf(name);
  const exact = address === undefined ? undefined : byAddress(passer, address);
  const argument = exact ?? (signature ? fromSignature(passer, signature, address, isWrite) : undefined);
  // What a format's `%s` stands for is far more often bad than the format.
  const mayBeVariadic = !exact && !isWrite && /printf$/.test(name ?? '') && !isNearNull(address ?? -1n);
  if (!argument || mayBeVariadic) return undefined;

  const passedTo = name?.replace(/^_*(mingw_|ms_)/, '');
  const { value } = argument;
  const sum = namerOf(passer).expand([{ use: argument.use, scale: 1n }]);
  // Where nothing holds the argument any more, a fault near null says that it was null.
  const isNull = value === undefined && address !== undefined && isNearNull(address);
  const start = isNull && sum.terms.length === 1 ? sum.offset : value;
  if (value !== undefined && address !== undefined && ranOff(passer, value, address))
    return { role: 'buffer', activation: passer, use: argument.use, value, name: namerOf(passer).name(argument.use), passedTo };
  const suspect = inAddress(stack, passer, sum, start, undefined);
  return suspect
    ? { ...suspect, passedTo: suspect.passedTo ?? passedTo }
    : { role: 'pointer', activation: passer, use: argument.use, value: start, passedTo };
}
