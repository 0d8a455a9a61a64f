import { badExpression, badOperand } from '../../common/errors/target';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Target } from './target';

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
export function withEngineModuleNames(target: Target, text: string): string {
  return text.replace(/(?<![\w.])([\w.-]+)!(?!=)/g, (whole, name: string) => {
    const module = target.modules.named(name);
    return module ? `${module.alias}!` : whole;
  });
}

export function parseNumber(text: string): bigint | undefined {
  if (/^(0x)?[\da-f]+`[\da-f]{8}$/i.test(text)) return BigInt(`0x${text.replace(/^0x|`/gi, '')}`);
  return /^(0x[\da-f]+|(0n)?\d+)$/i.test(text) ? BigInt(text.replace(/^0n/i, '')) : undefined;
}

/** An address, symbol or register expression. Bare numbers are decimal. */
export function tryAddress(target: Target, operand: string, frame?: number): bigint | undefined {
  const text = withEngineModuleNames(target, checkOperand(operand));
  const number = parseNumber(text);
  if (number !== undefined) return number >> 64n ? undefined : number;
  // The C++ evaluator, which `@@` reaches, can assign.
  if (!text || text.length > 2048 || /\$\{|\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=/.test(text.replace(/operator\W+|@@c\+\+/g, '')))
    return undefined;
  const { control } = target.engine;
  target.symbolFiles.fetchNamedIn(text);
  if (!target.isImage && (frame || target.stacks.take(1).length)) target.stacks.enter(frame);
  const [radix, syntax, value] = [control.GetRadix(), control.GetExpressionSyntax(), Buffer.alloc(32)];
  const evaluate = (expression: string): boolean =>
    attempt(() => control.EvaluateWide(expression, C.DEBUG_VALUE_INT64, value)) !== undefined;
  control.SetRadix(10);
  control.SetExpressionSyntax(C.DEBUG_EXPR_MASM);
  try {
    const expression = text.replace(/\b(?:0x)?([\da-f]+)`([\da-f]{8})\b/gi, '0x$1$2');
    let found = evaluate(expression);
    // A name with no module is looked for only where symbols are loaded.
    if (!found && loadProgramSymbols(target)) found = evaluate(expression);
    return found || evaluate(`@!"${text}"`) ? target.memory.fromEngine(value.readBigUInt64LE()) : undefined;
  } finally {
    control.SetRadix(radix);
    control.SetExpressionSyntax(syntax);
  }
}

/** Loads the symbols of every module that is not the system's. True the first time. */
export function loadProgramSymbols(target: Target): boolean {
  let first = false;
  target.symbolFiles.fetch([target.modules.main]);
  target.whileLoaded('program symbols', () => {
    for (const module of target.modules.all) if (!module.system || module === target.modules.main) target.symbolFiles.load(module);
    first = true;
  });
  return first;
}

export function addressOf(target: Target, operand: string, frame?: number): bigint {
  const address = tryAddress(target, operand, frame);
  if (address === undefined)
    throw badExpression(operand, 'it is not an address, a symbol or a register expression', target.engine.takeOutput().split('\n').at(-2));
  return address;
}
