// Puts the records of the editor's debug requests into words.
import { baseName } from '../../common/text';
import { withCode } from '../../reports/markdown';
import { fieldsOf, inWords, listOf, type Fields } from './outline';
import { code, fenced, plainly, type Narrator, type Step } from './step';
import { exitOf, whereStopped } from './tool-steps';

const simply =
  (did: string): Narrator =>
  () => ({ did });

/** The editor asks for these by itself, to fill its views. */
const unasked: Narrator = () => undefined;

function started(given: Fields): Step {
  const { dumpPath, tracePath, program, args, processId, sessionId, kernel, remote, name } = given;
  if (dumpPath ?? tracePath) return { did: `opened ${code(dumpPath ?? tracePath)} in the debugger` };
  if (sessionId) return { did: `joined the session ${code(sessionId)}` };
  const attached = processId ?? kernel ?? remote;
  if (attached) return { did: `attached to ${code(attached)}` };
  return { did: `launched ${code([program ?? name, args ?? []].flat().map(inWords).join(' '))}` };
}

/** The editor sends a whole list each time, and empty ones as a session starts. */
const breakpoints =
  (kind: string): Narrator =>
  ({ source, breakpoints: wanted }) => {
    const { path, name } = fieldsOf(source);
    const file = source ? ` in ${code(baseName(inWords(path ?? name)))}` : '';
    if (listOf(wanted).length > 0) return { did: `set the ${kind}${file}: ${code(wanted)}` };
    return source ? { did: `removed the ${kind}${file}` } : undefined;
  };

function evaluated({ expression, context }: Fields, { result }: Fields): Step | undefined {
  if (context === 'hover') return undefined;
  const did = context === 'repl' ? `typed ${code(expression)} in the Debug Console` : `watched ${code(expression)}`;
  return { did, found: fenced(inWords(result)) };
}

function explained(_: Fields, { description }: Fields): Step | undefined {
  const text = withCode(inWords(description));
  return text ? { subject: 'FirstChance', did: 'explained the stop', found: [`> ${text}`], verdict: { about: '', text } } : undefined;
}

function exceptionStops({ filters, filterOptions }: Fields): Step | undefined {
  const chosen = [
    filters ?? [],
    listOf(filterOptions).map(({ filterId, condition }) => [filterId, condition ?? []].flat().map(inWords).join(' ')),
  ].flat();
  return chosen.length > 0 ? { did: `chose to stop on exceptions: ${code(chosen)}` } : undefined;
}

export const EDITOR_STEPS: Record<string, Narrator> = {
  launch: started,
  attach: started,
  restart: simply('restarted the program'),
  disconnect: simply('stopped debugging'),
  continue: simply('let the program run'),
  pause: simply('paused the program'),
  next: simply('stepped over'),
  stepIn: simply('stepped in'),
  stepOut: simply('stepped out'),
  goto: simply('moved the next statement'),
  reverseContinue: simply('ran backwards'),
  stepBack: simply('stepped back'),
  'firstchance/stepBackInto': simply('stepped back in'),
  'firstchance/stepBackOut': simply('stepped back out'),
  setBreakpoints: breakpoints('breakpoints'),
  setFunctionBreakpoints: breakpoints('function breakpoints'),
  setDataBreakpoints: breakpoints('data breakpoints'),
  setInstructionBreakpoints: breakpoints('instruction breakpoints'),
  setExceptionBreakpoints: exceptionStops,
  evaluate: evaluated,
  exceptionInfo: explained,
  setVariable: ({ name, value }) => ({ did: `set ${code(name)} to ${code(value)}` }),
  setExpression: ({ expression, value }) => ({ did: `set ${code(expression)} to ${code(value)}` }),
  writeMemory: ({ memoryReference, ...given }, result) => plainly(`wrote to memory at ${code(memoryReference)}`)(given, result),

  stopped: (_, stop) => ({ subject: 'The target', did: `stopped ${whereStopped(stop)}` }),
  exited: (_, exit) => ({ subject: 'The program', did: exitOf(exit) }),

  initialize: unasked,
  configurationDone: unasked,
  cancel: unasked,
  stackTrace: unasked,
  variables: unasked,
  source: unasked,
  modules: unasked,
  readMemory: unasked,
  disassemble: unasked,
  'firstchance/toggleHex': unasked,
};
