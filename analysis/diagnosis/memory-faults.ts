// The rules for an access that the processor refused.
import { hex } from '../../common/hex';
import type { Category } from '../../reports/schema';
import { nameIn } from '../codes/names';
import { ACCESS_VIOLATION, IN_PAGE_ERROR } from './exceptions';
import type { Access, ExceptionFacts } from './facts';
import type { Rule, Verdict } from './rule';

/** The system never maps the first 64 KiB, so a field of a null object lies there. */
export const NULL_RANGE = 0x10000n;
/** How far from a fill pattern an address may be. A choice: a page covers the fields of most objects. */
const LARGEST_FIELD_OFFSET = 0x1000n;
/** What the system reports where the processor gives no address. */
export const UNREPORTED_ADDRESS = 2n ** 64n - 1n;

export const EXCEPTION_WRITE_FAULT = 1n;
export const EXCEPTION_EXECUTE_FAULT = 8n;
const VERBS = { read: 'Read', write: 'Write', execute: 'Call' };

/** What allocators and compilers write over memory that must not be used. */
const FILLS: { pattern: number; category: Category; meaning: string }[] = [
  { pattern: 0xdddddddd, category: 'use-after-free', meaning: 'memory freed by the debug runtime' },
  { pattern: 0xfeeefeee, category: 'use-after-free', meaning: 'memory freed by the debug heap' },
  { pattern: 0xf0f0f0f0, category: 'use-after-free', meaning: 'memory freed under page heap' },
  { pattern: 0xe5e5e5e5, category: 'use-after-free', meaning: 'memory freed by jemalloc' },
  { pattern: 0xcdcdcdcd, category: 'uninitialized-memory', meaning: 'uninitialised heap memory' },
  { pattern: 0xbaadf00d, category: 'uninitialized-memory', meaning: 'uninitialised heap memory' },
  { pattern: 0xc0c0c0c0, category: 'uninitialized-memory', meaning: 'uninitialised memory under page heap' },
  { pattern: 0xcccccccc, category: 'uninitialized-memory', meaning: 'uninitialised stack memory' },
  { pattern: 0xfdfdfdfd, category: 'bad-pointer', meaning: 'the guard bytes beyond a heap block' },
  { pattern: 0xabababab, category: 'bad-pointer', meaning: 'the guard bytes beyond a heap block' },
];

/** The fill pattern that a pointer was read from, allowing for the offset of a field. */
export function fillNear(address: bigint, pointerSize: number): (typeof FILLS)[number] | undefined {
  return FILLS.find(({ pattern }) => {
    const filled = pointerSize === 8 ? (BigInt(pattern) << 32n) | BigInt(pattern) : BigInt(pattern);
    return address > filled - LARGEST_FIELD_OFFSET && address < filled + LARGEST_FIELD_OFFSET;
  });
}

interface Fault {
  address: bigint;
  access: Access;
}

/** `undefined` for a record with no parameters, which no processor made. */
function faultOf({ operand, parameters, address: instruction }: ExceptionFacts): Fault | undefined {
  if (operand) return { address: BigInt(operand.address), access: operand.access };
  const [kind, address] = parameters.map(BigInt);
  if (address === undefined) return undefined;
  // Without no-execute protection, a jump to nowhere is reported as a read of the instruction itself.
  if (kind === EXCEPTION_EXECUTE_FAULT || address === BigInt(instruction)) return { address, access: 'execute' };
  return { address, access: kind === EXCEPTION_WRITE_FAULT ? 'write' : 'read' };
}

function accessViolation(
  name: string,
  judge: (fault: Fault, exception: ExceptionFacts) => { category: Category; what: string; detail?: string } | undefined,
): Rule<ExceptionFacts, Verdict> {
  return {
    name,
    apply(exception: ExceptionFacts): Verdict | undefined {
      const fault = exception.code === ACCESS_VIOLATION ? faultOf(exception) : undefined;
      const judged = fault && judge(fault, exception);
      if (!judged) return undefined;
      const { category, what, detail } = judged;
      return {
        category,
        what,
        evidence: `The processor refused to ${fault.access} at ${hex(fault.address)}.`,
        exception: { access: fault.access, accessed_address: hex(fault.address), detail },
      };
    },
  };
}

export const MEMORY_FAULTS: Rule<ExceptionFacts, Verdict>[] = [
  accessViolation('null-pointer', ({ address, access }) => {
    if (address >= NULL_RANGE) return undefined;
    const detail = address ? `null plus offset ${hex(address)}` : undefined;
    return { category: 'null-dereference', what: `${VERBS[access]} through a null pointer`, detail };
  }),

  accessViolation('smashed-return', ({ address }, { operand }) => {
    if (!operand?.isReturn) return undefined;
    return {
      category: 'bad-pointer',
      what: `The return address was overwritten with ${hex(address)}`,
      detail: 'a buffer on the stack has probably overflowed',
    };
  }),

  accessViolation('fill-pattern', ({ address, access }, { pointerSize }) => {
    const fill = fillNear(address, pointerSize);
    if (!fill) return undefined;
    const { category, meaning, pattern } = fill;
    return { category, what: `${VERBS[access]} through a pointer taken from ${meaning}`, detail: `${hex(pattern)} fills ${meaning}` };
  }),

  accessViolation('executed-data', ({ address, access }) => {
    if (access !== 'execute') return undefined;
    return {
      category: 'bad-pointer',
      what: `Execution of data, or of unmapped memory, at ${hex(address)}`,
      detail: 'a function pointer, a virtual table or a return address is wrong',
    };
  }),

  {
    name: 'unreported-address',
    apply(exception: ExceptionFacts): Verdict | undefined {
      if (exception.code !== ACCESS_VIOLATION || exception.operand || faultOf(exception)?.address !== UNREPORTED_ADDRESS) return undefined;
      return {
        category: 'bad-pointer',
        what: 'Access through a non-canonical or misaligned pointer',
        evidence: 'The access violation gives -1 as its address.',
        exception: { detail: 'the system does not report the address, and the instruction is not in the dump' },
      };
    },
  },

  accessViolation('invalid-address', ({ address, access }, { operand }) => ({
    category: 'bad-pointer',
    what: `${access === 'read' ? 'Read from' : 'Write to'} the invalid address ${hex(address)}`,
    detail: operand && 'the address is taken from the instruction: the system reports -1 for a non-canonical or misaligned one',
  })),

  {
    name: 'in-page-error',
    apply(exception: ExceptionFacts): Verdict | undefined {
      if (exception.code !== IN_PAGE_ERROR) return undefined;
      const fault = faultOf(exception);
      const status = Number(BigInt.asUintN(32, BigInt(exception.parameters[2] ?? 0)));
      return {
        category: 'in-page-error',
        what: 'A mapped file or the page file could not be read',
        evidence: `Reading a page in failed with ${hex(status)}.`,
        exception: { access: fault?.access, accessed_address: fault && hex(fault.address), detail: nameIn('ntstatus', status) },
      };
    },
  },
];
