import { FirstChanceError } from './error';
import { remedy, type Advice } from './remedy';

const error = (code: string, what: string, next: Advice, engineText?: string): FirstChanceError =>
  new FirstChanceError({ code, what, next, engineText });

export const engineRefused = (doing: string, reason: string, engineText?: string): FirstChanceError =>
  error('engine-refused', `The engine could not ${doing}: ${reason}.`, remedy('check-session'), engineText);

export const commandFailed = (output: string): FirstChanceError =>
  error('command-failed', 'The command failed.', remedy('find-command'), output);

export const badExpression = (expression: string, why: string, engineText?: string): FirstChanceError =>
  error('bad-expression', `\`${expression}\` cannot be evaluated: ${why}.`, 'Change the expression.', engineText);

export const unknownName = (expression: string, why: string, engineText?: string): FirstChanceError =>
  error('bad-expression', `\`${expression}\` cannot be evaluated: ${why}.`, remedy('check-name'), engineText);

export const badOperand = (operand: string): FirstChanceError =>
  error(
    'bad-operand',
    `${JSON.stringify(operand)} holds a semicolon, a line break or a quotation mark, which an operand may not.`,
    'Give one address, symbol or register expression, not a command.',
  );

export const notReadOnly = (what: string): FirstChanceError =>
  error('read-only', `Expressions here are read-only, so ${what} is refused.`, [remedy('change-on-purpose'), remedy('allow-calls')]);

export const cannotCall = (name: string, why: string): FirstChanceError =>
  error('call-failed', `${name} cannot be called now: ${why}.`, 'Run to a breakpoint first, or read the data without a call.');

export const stackIsFull = (): FirstChanceError =>
  error('call-failed', "There is no room for a call on the thread's stack.", 'Read the data without a call.');

export const callEndedStop = (name: string, what: string): FirstChanceError =>
  error('call-failed', `The call to ${name} ${what}.`, 'The program is no longer where it had stopped; look at its state again.');

export const callFailed = (name: string, why: string): FirstChanceError =>
  error('call-failed', `The call to ${name} ${why}.`, 'The thread is as it was; read the data without a call.');

export const noSuchThread = (thread: number): FirstChanceError =>
  error('no-thread', `There is no thread ${thread}.`, remedy('list-threads'));

export const noSuchFrame = (frame: number, count: number): FirstChanceError =>
  error('no-frame', `There is no frame ${frame}: the stack has ${count}.`, remedy('list-frames'));

export const noSuchModule = (name: string): FirstChanceError =>
  error('no-module', `No module named ${name} is loaded.`, remedy('list-modules'));

export const noSuchType = (name: string): FirstChanceError =>
  error('no-type', `No type named ${name} was found.`, [
    'Use wildcards to list types, write module!Type, or check that its module has symbols.',
    remedy('list-modules'),
  ]);

export const noSuchBreakpoint = (id: number): FirstChanceError =>
  error('no-breakpoint', `There is no breakpoint ${id}.`, remedy('list-breakpoints'));

export const badBreakpoint = (why: string, next: Advice): FirstChanceError =>
  error('bad-breakpoint', `The breakpoint cannot be set: ${why}.`, next);

export const unreadable = (address: string): FirstChanceError =>
  error('memory-missing', `The memory at ${address} cannot be read.`, 'Check the address; a small dump holds little more than the stacks.');

export const noSource = (why: string, next: Advice): FirstChanceError => error('no-source', `There is no source to show: ${why}.`, next);

export const wrongTarget = (what: string, needs: string, next: Advice): FirstChanceError =>
  error('wrong-target', `${what} needs ${needs}.`, next);

/** `message` is that of a report's warning, which ends with what to supply. */
export const managedUnreadable = (code: string, message: string): FirstChanceError => error(code, message, '');

export const notLive = (what: string): FirstChanceError =>
  wrongTarget(what, 'a live target, and this one cannot run or change', remedy('open-live'));

export const needsTrace = (what: string): FirstChanceError => wrongTarget(what, 'a time travel trace', remedy('open-trace'));

export const cannotGoBack = (what: string): FirstChanceError =>
  wrongTarget(what, 'a time travel trace, or a program that keeps history', [
    'A launched program does unless `history` is false, and one that is attached to with `history`.',
    remedy('open-trace'),
  ]);

export const noTimeTravel = (): FirstChanceError =>
  new FirstChanceError({
    code: 'no-ttd',
    what: 'Time travel is missing from this engine: there is no ttd folder beside dbgeng.dll.',
    next: remedy('get-full-engine'),
    fault: 'engine',
  });

export const recordingFailed = (why: string, next: Advice, log?: string): FirstChanceError =>
  error('recording-failed', `Recording did not start: ${why}.`, next, log);

export const launchFailed = (program: string, reason: string): FirstChanceError =>
  error(
    'launch-failed',
    `${program} could not be started: ${reason}.`,
    'Check the program, its working folder and the DLLs that it needs.',
  );

export const badRedirection = (use: 'input' | 'output', path: string, reason: string): FirstChanceError =>
  error(
    'launch-failed',
    `The program's ${use} cannot be redirected ${use === 'input' ? 'from' : 'to'} ${path}: ${reason}.`,
    "Check the file's name. A relative one starts in the program's working folder.",
  );

export const noInput = (reason: string): FirstChanceError =>
  error('wrong-target', `The program cannot be given input: ${reason}.`, 'Start it again, with no file or terminal for its input.');

export const dependencyMissing = (program: string, why: string): FirstChanceError =>
  error('launch-failed', `${program} could not be started: ${why}.`, "Put the right DLL in the program's folder, or its folder on PATH.");

export const needs32BitWine = (program: string): FirstChanceError =>
  error(
    'launch-failed',
    `${program} could not be started: it is a 32-bit program, and Wine runs only 64-bit ones here.`,
    "Install 32-bit Wine, remove `wine` from FirstChance's data folder, and run set-up again.",
  );

export const attachFailed = (
  what: string,
  reason: string,
  next: Advice = [
    "Another user's or an elevated process needs an elevated debugger, and a process takes one debugger at a time.",
    remedy('list-processes'),
  ],
): FirstChanceError => error('attach-failed', `FirstChance could not attach to ${what}: ${reason}.`, next);

export const badConnection = (why: string, next: Advice): FirstChanceError =>
  error('bad-connection', `The connection is refused: ${why}.`, next);

export const needsKernelSymbols = (name: string): FirstChanceError =>
  error('no-kernel-symbols', `This needs the kernel's symbols, and ${name} was not found.`, [
    remedy('add-symbols', 'the kernel'),
    remedy('list-modules'),
  ]);

export const noSuchObject = (name: string, note?: string): FirstChanceError =>
  error('no-object', `No kernel object ${name} was found.${note ? ` ${note}` : ''}`, ['Its address works too.', remedy('list-drivers')]);

export const etwFailed = (why: string, next: Advice): FirstChanceError => error('etw-failed', `The ETW trace cannot start: ${why}.`, next);

/** A `!` command, or an extension DLL, that the engine does not have. `output` is what the rest of the line printed. */
export function extensionMissing({ name, engineHasNone }: { name: string; engineHasNone: boolean }, output: string): FirstChanceError {
  if (engineHasNone)
    return error(
      'extension-missing',
      `This engine has no ${name}: it came without WinDbg's extensions.`,
      remedy('get-full-engine'),
      output,
    );
  return error(
    'extension-missing',
    `The engine cannot find ${name}.`,
    [remedy('find-command'), 'An extension of your own needs `.load` first.'],
    output,
  );
}
