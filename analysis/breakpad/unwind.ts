// Applies a symbol file's unwind rules to a frame's registers.
import type { Context } from '../stack/context';
import { withoutSignature } from '../stack/return-address';
import { pointerSizeOf, readPointer, type MemoryReader } from '../target-reader';
import type { CfiRules, WinRules } from './rules';

type Variables = Map<string, bigint>;

const OPERATORS = new Map<string, (a: bigint, b: bigint) => bigint | undefined>([
  ['+', (a, b) => a + b],
  ['-', (a, b) => a - b],
  ['*', (a, b) => a * b],
  ['/', (a, b) => (b ? a / b : undefined)],
  ['%', (a, b) => (b ? a % b : undefined)],
  // Aligns down.
  ['@', (a, b) => (b ? a - (a % b) : undefined)],
]);

/** Some writers put `$` before a register, and some do not. */
const plainName = (token: string): string => token.replace(/^\$/, '');

/** Runs postfix, and gives the value that is left. Whatever is computed from an unknown value is unknown. */
function evaluate(memory: MemoryReader, tokens: string[], variables: Variables): bigint | undefined {
  const bits = 8 * pointerSizeOf(memory);
  const operands: (string | bigint | undefined)[] = [];
  const pop = (): bigint | undefined => {
    const operand = operands.pop();
    return typeof operand === 'string' ? variables.get(operand) : operand;
  };
  const push = (value: bigint | undefined): void => void operands.push(value && BigInt.asUintN(bits, value));
  for (const token of tokens) {
    const operator = OPERATORS.get(token);
    if (operator) {
      const right = pop();
      const left = pop();
      push(left === undefined || right === undefined ? undefined : operator(left, right));
    } else if (token === '^') {
      const address = pop();
      push(address === undefined ? undefined : readPointer(memory, address));
    } else if (token === '=') {
      const value = pop();
      const name = String(operands.pop());
      if (value === undefined) variables.delete(name);
      else variables.set(name, value);
    } else if (/^-?\d{1,20}$/.test(token)) {
      push(BigInt(token));
    } else {
      operands.push(plainName(token));
    }
  }
  return pop();
}

const ARM_FRAME_POINTERS: Record<string, string> = { arm64: 'x29', arm: 'r11' };

function variablesOf(context: Context): Variables {
  const { arch, general, sp, fp, lr } = context;
  if (lr === undefined) return general;
  return new Map([...general, ['sp', sp], ['fp', fp], [ARM_FRAME_POINTERS[arch]!, fp], ['lr', lr], ['x30', lr]]);
}

export function unwindByCfi(memory: MemoryReader, { rules }: CfiRules, callee: Context): Context | undefined {
  const variables = variablesOf(callee);
  const cfa = evaluate(memory, rules.get('.cfa') ?? [], variables);
  if (cfa === undefined) return undefined;
  variables.set('.cfa', cfa);
  const restored: Variables = new Map();
  for (const [name, expression] of rules) {
    const value = evaluate(memory, expression, variables);
    if (value !== undefined) restored.set(plainName(name), value);
  }
  const returnAddress = restored.get('.ra');
  if (returnAddress === undefined) return undefined;
  const ip = callee.arch === 'arm64' ? withoutSignature(returnAddress) : returnAddress;
  const fp = restored.get(ARM_FRAME_POINTERS[callee.arch] ?? '') ?? restored.get('fp');
  return callee.withGeneral(restored).with({ ip, sp: cfa, fp });
}

/** The registers that an x86 function must preserve. */
const PRESERVED_X86 = ['ebp', 'ebx', 'esi', 'edi'];

/** `pushed` is the size of the arguments that the frame pushed for the function that it called. */
export function unwindByWin(memory: MemoryReader, rules: WinRules, callee: Context, pushed: number): Context | undefined {
  const { program, parameterSize, savedRegisterSize, localSize, allocatesBasePointer } = rules;
  const returnSlot = callee.sp + BigInt(pushed + savedRegisterSize + localSize);
  if (!program) {
    const ip = readPointer(memory, returnSlot);
    const fp = allocatesBasePointer ? readPointer(memory, callee.sp + BigInt(pushed + savedRegisterSize - 8)) : undefined;
    return ip === undefined ? undefined : callee.with({ ip, sp: returnSlot + 4n, fp });
  }
  // A function that aligns its stack has no fixed size, but keeps a frame pointer.
  const search = program.includes('@') ? callee.fp + 4n : returnSlot;
  const variables: Variables = new Map([
    ...callee.general,
    ['.cbParams', BigInt(parameterSize)],
    ['.cbCalleeParams', BigInt(pushed)],
    ['.cbSavedRegs', BigInt(savedRegisterSize)],
    ['.cbLocals', BigInt(localSize)],
    ['.raSearch', search],
    ['.raSearchStart', search],
  ]);
  variables.delete('eip');
  evaluate(memory, program, variables);
  const ip = variables.get('eip');
  const sp = variables.get('esp');
  const restored = new Map([...variables].filter(([name]) => PRESERVED_X86.includes(name)));
  return ip === undefined || sp === undefined ? undefined : callee.withGeneral(restored).with({ ip, sp });
}
