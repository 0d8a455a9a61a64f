// Decides whether a raw command line may run. It reads the line as the engine would, and refuses what it cannot read.
import { refusedByGate } from '../../common/errors/access';
import { remedy, type Advice } from '../../common/errors/remedy';
import { tooLarge } from '../../common/errors/session';
import { shorten } from '../../common/text';
import { checkModelExpression } from './model-expression';
import { REFUSALS, RULES, type Rule } from './rules';

/** Several times the longest that is useful. It also bounds the time that the patterns here can take. */
const LONGEST_COMMAND = 4000;

const THREAD_PREFIX = /^~\s*(?:[.#*]|\d+|~?\[[\w@$`]+\])?\s*/;
const NAME = /^(?:!!|![^\s"]+|\.f[+-]|\.\w+\+?|\$\S*|\?\??|\|\|?|[#~*]|[gpt]-|[a-z]\w*)/i;
/** Only after these is a quoted `;` known to stay inside its string. */
const HONOURS_QUOTES = /^(dx\s.*|\.printf\s+|s\s+-[au]\s+[\w@`!]+\s+L\??[\w`]+\s+)$/i;
const ASSIGNS = /\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)/;
/** What follows `~3` or stands alone in `~3`, `~3s`, `|` and `|0s`. */
const SHOWS_OR_SELECTS = /^(s?|\|\s*([.#*]|\d+)?\s*s?)$/;
const SUSPENDS_OR_FREEZES = /^[nmfu]$/;
const MAY_FOLLOW_THREAD = /^(k|r|[gpt]\b|b[pua]\b)/;
const DX_OPTIONS = /^(-\w+( \d+(?= ))?\s+)+/;
/** `/w "expression"`, after `ba`'s access and size if it has them. */
const BREAKPOINT_CONDITION = /^(?:[rwe]\d\s+)?\/w\s+"([^"\\;]*)"/;
/** As templates need. It is no command string. */
const QUOTED_SYMBOL = /@!"[^"\\;]*"/g;
const NO_QUOTES = /^[^"]*$/;
const ONLY_READS = 'it changes the target, and the access level is inspect';

/** Whether the engine is sure to read `quoted`, which follows `before` in a command, as one string. */
function staysWhole(before: string, quoted: string): boolean {
  return HONOURS_QUOTES.test(before.trimStart()) && !quoted.includes('\\"') && !before.includes("'");
}

/** The commands on a line. In doubt a `;` separates, so that whatever might run is checked. */
export function splitCommands(line: string): string[] {
  const commands: string[] = [];
  let current = '';
  for (const [piece] of line.matchAll(/"(?:\\[^]|[^"\\])*"|[^]/g)) {
    const isQuoted = piece.length > 1;
    if (piece === ';') {
      commands.push(current);
      current = '';
    } else if (isQuoted && !staysWhole(current, piece)) {
      const parts = (current + piece).split(';');
      current = parts.pop()!;
      commands.push(...parts);
    } else {
      current += piece;
    }
  }
  return [...commands, current].map((command) => command.trim()).filter(Boolean);
}

type Refuse = (why: string, instead?: Advice) => never;

/** Returns the operands without what has been checked or is harmless, so that any quotation mark left is suspect. */
function withoutSafeQuotes(name: string, operands: string): string {
  const condition = /^b/i.test(name) ? BREAKPOINT_CONDITION.exec(operands) : null;
  if (condition) checkModelExpression(condition[1]!);
  return operands.slice(condition?.[0].length).replace(QUOTED_SYMBOL, 'symbol');
}

function checkOperands(rule: Rule, name: string, operands: string, readOnly: boolean, refuse: Refuse): void {
  if (!(rule.operands ?? NO_QUOTES).test(operands)) {
    const known = refusalOf(name);
    const why = operands.includes('"')
      ? 'its quoted text could be a command that runs later'
      : 'these options are not among those known to be safe';
    const instead = rule.changes ? remedy('set-breakpoint') : undefined;
    refuse(known?.why ?? why, known?.instead ?? instead);
  }
  const unquoted = operands.replace(/"[^"]*"/g, '');
  if (/(^|[\s=`*])[\\/]{2}/.test(unquoted)) refuse('it names a network path');
  if (/\$\.?u\d/i.test(unquoted)) refuse('it defines or uses an alias');
  if (name.startsWith('|') && operands) refuse('it switches to another target');
  if (/\bDebugger\s*\.|ExecuteCommand|@\$(scripts?|debuggerRoot)/i.test(unquoted))
    refuse("it reaches the debugger's own objects", 'Use dx.');
  const assigns = ASSIGNS.test(unquoted.replace(/@@c\+\+/gi, ''));
  if (readOnly && (rule.changes || assigns)) refuse(ONLY_READS);
}

function refusalOf(name: string): { why: string; instead?: Advice } | undefined {
  const refusal = REFUSALS.find(([pattern]) => pattern.test(name.toLowerCase()));
  return refusal && { why: refusal[1], instead: refusal[2] };
}

function checkCommand(command: string, readOnly: boolean): void {
  const refuse: Refuse = (why, instead) => {
    throw refusedByGate(shorten(command, 80), why, instead);
  };
  const thread = THREAD_PREFIX.exec(command)?.[0] ?? '';
  const rest = command.slice(thread.length);
  if (SHOWS_OR_SELECTS.test(rest) && (thread || rest.startsWith('|'))) return;
  if (thread && SUSPENDS_OR_FREEZES.test(rest)) {
    if (readOnly) refuse(ONLY_READS);
    return;
  }
  if (thread && !MAY_FOLLOW_THREAD.test(rest))
    refuse('only k, r, s, g, p, t and breakpoints may follow a thread, since `e` runs other commands', remedy('list-frames'));
  const name = NAME.exec(rest)?.[0] ?? refuse('it does not start with a command');
  const operands = rest.slice(name.length).trim();
  const rule = RULES.find((candidate) => candidate.name.test(name));
  if (!rule) {
    const { why, instead } = refusalOf(name) ?? {
      why: `${name} is not among the commands known to be safe`,
      instead: remedy('find-command'),
    };
    refuse(why, instead);
  }
  if (name.toLowerCase() === 'dx') checkModelExpression(operands.replace(DX_OPTIONS, ''));
  else checkOperands(rule, name, withoutSafeQuotes(name, operands), readOnly, refuse);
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
