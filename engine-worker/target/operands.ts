// The text that callers give for an address, and how it is kept from becoming a command.
import { badExpression, badOperand, unknownName } from '../../common/errors/target';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { DEBUG_VALUE } from '../com/structures';
import { isLostRegister } from './registers';
import type { Stacks } from './stacks';
import type { TargetWithSymbols } from './with-symbols';

type OperandsNeeds = TargetWithSymbols & { readonly stacks: Stacks };

/** Longer than any address that a person or a tool writes; the tools' schema has the same limit. */
const LONGEST_OPERAND = 2048;

export function checkOperand(operand: string): string {
  // eslint-disable-next-line no-control-regex
  if (/[;"\0-\x08\x0a-\x1f\u2028\u2029]/.test(operand)) throw badOperand(operand);
  return operand.trim();
}

/** The one way in which a caller's string enters a command. The engine expands aliases even inside quotes. Some commands read no escapes. */
export function quoted(text: string, { escapes = true } = {}): string {
  // eslint-disable-next-line no-control-regex
  if (/["\0-\x1f]|\$\{/.test(text) || (!escapes && text.endsWith('\\'))) throw badOperand(text);
  return `"${escapes ? text.replaceAll('\\', '\\\\') : text}"`;
}

/** The engine knows `my-app.exe` as `my_app`; users write either. */
export function withEngineModuleNames(target: TargetWithSymbols, text: string): string {
  return text.replace(/(?<![\w.])([\w.-]+)!(?!=)/g, (whole, name: string) => {
    const module = target.modules.named(name);
    return module ? `${module.alias}!` : whole;
  });
}

/** Decimal, `0x1f`, or the engine's own forms: `0n31` and 00007ff6`12340000. */
export function parseNumber(text: string): bigint | undefined {
  if (/^(0x)?[\da-f]+`[\da-f]{8}$/i.test(text)) return BigInt(`0x${text.replace(/^0x|`/gi, '')}`);
  return /^(0x[\da-f]+|(0n)?\d+)$/i.test(text) ? BigInt(text.replace(/^0n/i, '')) : undefined;
}

/** The C++ evaluator, which `@@` reaches, can assign; and `${…}` expands an alias. */
function mayHaveEffects(text: string): boolean {
  const withoutNames = text.replace(/operator\W+|@@c\+\+/g, '');
  return /\$\{|\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=/.test(withoutNames);
}

/** With the engine's MASM evaluator, whatever radix and syntax the user has set in the console. */
function evaluateMasm({ engine: { control }, memory }: TargetWithSymbols, expression: string): bigint | undefined {
  const radix = control.GetRadix();
  const syntax = control.GetExpressionSyntax();
  control.SetRadix(10);
  control.SetExpressionSyntax(C.DEBUG_EXPR_MASM);
  try {
    const value = DEBUG_VALUE.encode();
    if (attempt(() => control.EvaluateWide(expression, C.DEBUG_VALUE_INT64, value)) === undefined) return undefined;
    return memory.fromEngine(DEBUG_VALUE.I64.read(value));
  } finally {
    control.SetRadix(radix);
    control.SetExpressionSyntax(syntax);
  }
}

function evaluateOperand(target: TargetWithSymbols, text: string): bigint | undefined {
  const expression = text.replace(/\b(?:0x)?([\da-f]+)`([\da-f]{8})\b/gi, '0x$1$2');
  let value = evaluateMasm(target, expression);
  // A name with no module is looked for only where symbols are loaded.
  if (value === undefined && loadProgramSymbols(target)) value = evaluateMasm(target, expression);
  // A name with spaces or brackets, such as a template's, must be quoted.
  return value ?? evaluateMasm(target, `@!"${text}"`);
}

/** Whether `value` came from a register that the entered frame does not know: by its name, or as the place of a variable. */
function needsLostRegister(target: OperandsNeeds, text: string, value: bigint): boolean {
  const named = [...text.toLowerCase().matchAll(/@(\w+)/g)].some(([, name]) => isLostRegister(target, name!));
  return named || target.stacks.withLostRegistersScrambled(() => evaluateOperand(target, text) !== value) === true;
}

/** An address, symbol or register expression. Bare numbers are decimal. */
export function tryAddress(target: OperandsNeeds, operand: string, frame?: number): bigint | undefined {
  const text = withEngineModuleNames(target, checkOperand(operand));
  const number = parseNumber(text);
  if (number !== undefined) return number >> 64n ? undefined : number;
  if (!text || text.length > LONGEST_OPERAND || mayHaveEffects(text)) return undefined;
  target.symbolFiles.fetchNamedIn(text);
  target.stacks.enterIfAny(frame);
  const address = evaluateOperand(target, text);
  if (address !== undefined && needsLostRegister(target, text, address)) {
    throw badExpression(operand, 'it needs a register whose value in this frame is not known');
  }
  return address;
}

/** Loads the symbols of every module that is not the system's. True the first time. */
export function loadProgramSymbols(target: TargetWithSymbols): boolean {
  const { modules, symbolFiles } = target;
  symbolFiles.fetch([modules.main]);
  const state = target.whileLoaded('program symbols', () => ({ loaded: false }));
  if (state.loaded) return false;
  for (const module of modules.all) if (!module.system || module === modules.main) symbolFiles.load(module);
  state.loaded = true;
  return true;
}

export function addressOf(target: OperandsNeeds, operand: string, frame?: number): bigint {
  const address = tryAddress(target, operand, frame);
  if (address !== undefined) return address;
  const lastLine = target.engine.takeOutput().split('\n').at(-2);
  throw unknownName(operand, 'it is not an address, a symbol or a register expression', lastLine);
}
