// Decides whether a raw command line may run. It reads the line as the engine would, and refuses what it cannot read.
import { refusedByGate } from '../../common/errors/access';
import { remedy, type Advice } from '../../common/errors/remedy';
import { tooLarge } from '../../common/errors/session';
import { shorten } from '../../common/text';
import { checkModelExpression } from './model-expression';
import { REFUSALS, RULES } from './rules';

const LONGEST_COMMAND = 4000;

const THREAD_PREFIX = /^~\s*(?:[.#*]|\d+|~?\[[\w@$`]+\])?\s*/;
const NAME = /^(?:!!|![^\s"]+|\.f[+-]|\.\w+\+?|\$\S*|\?\??|\|\|?|[#~*]|[gpt]-|[a-z]\w*)/i;
/** Only after these is a quoted `;` known to stay inside its string. */
const HONOURS_QUOTES = /^(dx\s.*|\.printf\s+|s\s+-[au]\s+[\w@`!]+\s+L\??[\w`]+\s+)$/i;
const ASSIGNS = /\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)/;

/** The commands on a line. */
export function splitCommands(line: string): string[] {
  const commands = [''];
  for (const [piece] of line.matchAll(/"(?:\\[^]|[^"\\])*"|[^]/g)) {
    const current = commands.at(-1)!;
    if (piece === ';') commands.push('');
    else if (piece.length > 1 && (!HONOURS_QUOTES.test(current.trimStart()) || piece.includes('\\"') || current.includes("'")))
      commands.push(...(commands.pop() + piece).split(';'));
    else commands[commands.length - 1] = current + piece;
  }
  return commands.map((command) => command.trim()).filter(Boolean);
}

function checkCommand(command: string, readOnly: boolean): void {
  const refuse = (why: string, instead?: Advice): never => {
    throw refusedByGate(shorten(command, 80), why, instead);
  };
  const prefix = THREAD_PREFIX.exec(command)?.[0] ?? '';
  const rest = command.slice(prefix.length);
  if (/^(s?|\|\s*([.#*]|\d+)?\s*s?)$/.test(rest) && (prefix || rest.startsWith('|'))) return;
  if (prefix && /^[nmfu]$/.test(rest)) return readOnly ? refuse('it changes the target, and the access level is inspect') : undefined;
  if (prefix && !/^(k|r|[gpt]\b|b[pua]\b)/.test(rest))
    refuse('only k, r, s, g, p, t and breakpoints may follow a thread, since `e` runs other commands', remedy('list-frames'));
  const name = NAME.exec(rest)?.[0] ?? refuse('it does not start with a command');
  let operands = rest.slice(name.length).trim();
  const rule = RULES.find((candidate) => candidate.name.test(name));
  const [, why, instead] = REFUSALS.find(([pattern]) => pattern.test(name.toLowerCase())) ?? [];
  if (!rule) return refuse(why ?? `${name} is not among the commands known to be safe`, why ? instead : remedy('find-command'));
  if (/^dx$/i.test(name)) return checkModelExpression(operands.replace(/^(-\w+( \d+(?= ))?\s+)+/, ''));
  const condition = /^b/i.test(name) ? /^((?:[rwe]\d\s+)?)\/w\s+"([^"\\;]*)"/.exec(operands) : null;
  if (condition) checkModelExpression(condition[2]!);
  // A quoted symbol, as templates need, is no command string.
  operands = operands.slice(condition?.[0].length).replace(/@!"[^"\\;]*"/g, 'symbol');
  const unquoted = operands.replace(/"[^"]*"/g, '');
  if (!(rule.operands ?? /^[^"]*$/).test(operands))
    refuse(
      why ??
        (operands.includes('"')
          ? 'its quoted text could be a command that runs later'
          : 'these options are not among those known to be safe'),
      instead ?? (rule.changes ? remedy('set-breakpoint') : undefined),
    );
  if (/(^|[\s=`*])[\\/]{2}/.test(unquoted)) refuse('it names a network path');
  if (/\$\.?u\d/i.test(unquoted)) refuse('it defines or uses an alias');
  if (/^\|/.test(name) && operands) refuse('it switches to another target');
  if (/\bDebugger\s*\.|ExecuteCommand|@\$(scripts?|debuggerRoot)/i.test(unquoted))
    refuse("it reaches the debugger's own objects", 'Use dx.');
  if (readOnly && (rule.changes || ASSIGNS.test(unquoted.replace(/@@c\+\+/gi, ''))))
    refuse('it changes the target, and the access level is inspect');
}

/** Throws, naming the part that is refused. */
export function checkCommandLine(line: string, readOnly: boolean): void {
  if (line.length > LONGEST_COMMAND) throw tooLarge('The command', `${LONGEST_COMMAND} characters`);
  // eslint-disable-next-line no-control-regex
  const control = /[\0-\x08\x0a-\x1f\x7f\x85\u2028\u2029]/.exec(line.trim());
  if (control)
    throw refusedByGate(
      JSON.stringify(control[0]),
      'a line break or control character could start another command',
      'Use `;` between commands.',
    );
  // Aliases are expanded before anything else, even inside quotes.
  const alias = /\$\{[^}]*\}?|\$u\d/i.exec(line);
  if (alias) throw refusedByGate(shorten(alias[0], 40), 'an alias could expand to any command');
  for (const command of splitCommands(line)) checkCommand(command, readOnly);
}
