// What a user can do about a problem. Lower layers say which remedy fits. Each front end has its own words for it:
// a flag in the terminal, a tool for an agent, a setting or a command in the editor.

/** Every remedy, in words that suit any reader. They serve where a front end has none better. */
const PLAIN_WORDS = {
  // The engine
  'set-up': 'Set up the engine.',
  'set-up-from-file': (what: string) => `Get ${what}, and set up the engine from there.`,
  'accept-license': 'Read it, then accept it during set-up.',
  'fix-engine-folder': 'Correct the configured engine folder, or clear it.',
  'get-full-engine': "Get WinDbg's engine: on Windows run `winget install Microsoft.WinDbg`, then set up the engine again.",
  'check-engine': 'Check the engine to see what is missing.',
  'report-bug': "Try again; if it repeats, report it with the result of the engine's check.",

  // Sessions
  'open-target': 'Open a dump, launch a program or attach to a process.',
  'open-as-dump': 'Open it as a dump.',
  'open-live': 'Launch the program, or attach to it.',
  'open-kernel': 'Attach to a kernel, or open a kernel dump.',
  'open-trace': 'Record one, and open that.',
  'open-etw': 'Start one.',
  'open-window': 'Open the FirstChance view in the editor.',
  'end-a-session': 'End one of them.',
  'interrupt-or-end': 'Interrupt it, or end the session.',
  'pause-target': 'Pause it, or wait until it stops.',
  'check-session': 'Check the state of the target.',
  'wait-for-link': 'Wait for the link, or end the session to give up.',
  'add-profile': (name: string) => `Save a kernel profile named ${name}.`,
  'return-to-present': 'Return to the present first.',
  'raise-history-budget': 'A larger budget for history may allow it.',
  'start-case': 'Start one first.',

  // What is allowed
  'raise-access': 'The operator can allow it with a higher access level.',
  'full-access': 'Raw commands have no gate at access level full.',
  'ask-operator-to-open': 'Ask them to open it.',
  'allow-calls': 'The operator can allow calls of accessors.',
  'allow-source-host': (host: string) => `Allow downloads from ${host}.`,
  'change-on-purpose': 'Make the change as a step of its own.',
  'read-unscreened': 'A person can read its output.',
  'go-offline': 'Offline mode turns this off.',

  // Looking things up
  'check-name': 'Check the spelling and the frame.',
  'find-command': 'Look the command up.',
  'list-threads': 'Pick one of its threads.',
  'list-frames': 'Pick one of its frames.',
  'list-modules': 'Check the list of modules.',
  'list-breakpoints': 'Check the list of breakpoints.',
  'list-processes': 'Check the list of running processes.',
  'list-drivers': 'Check the list of drivers.',
  'find-dispatch-routine': "On a kernel, the driver's object shows it.",
  'inspect-image': 'Disassemble it, or look up its symbols and types.',

  // Symbols and source
  'add-symbols': (module: string) => `Add the folder or server that has the PDB of ${module} to the symbol path.`,
  'map-source': 'Put the file beside the dump or the program.',
  'name-encoding': 'Name its encoding (--encoding, or files.encoding in the editor), or save it as UTF-8 with a byte order mark.',
  'name-output-encoding': 'Name its output encoding when you launch it, such as windows1252, cp850 or gbk.',
  disassemble: 'Disassembly works without it.',

  // What does the job of a refused command
  'write-dump': 'Save a dump instead.',
  'read-source': 'Open the source instead.',
  'set-breakpoint': 'Set a breakpoint with a condition or a message instead.',
  'end-or-open': 'End the session, or open another, instead.',
} satisfies Record<string, string | ((subject: string) => string)>;

export type RemedyCode = keyof typeof PLAIN_WORDS;

export interface Remedy {
  remedy: RemedyCode;
  /** What it is about, such as a module or a host. */
  subject?: string;
}

/** Next steps. Text is for what no front end does differently, so it names no flag, tool or setting. */
export type Advice = string | Remedy | (string | Remedy)[];

/** One front end's words. */
export type Wording = Partial<Record<RemedyCode, string | ((subject: string) => string)>>;

export const remedy = (code: RemedyCode, subject?: string): Remedy => ({ remedy: code, subject });

export function remediesIn(advice: Advice): Remedy[] {
  return [advice].flat().filter((step) => typeof step !== 'string');
}

export function wordAdvice(advice: Advice, wording: Wording = {}): string {
  const sentences = [advice].flat().map((step) => {
    if (typeof step === 'string') return step;
    const words = wording[step.remedy] ?? PLAIN_WORDS[step.remedy];
    return typeof words === 'string' ? words : words(step.subject ?? '');
  });
  return sentences.filter(Boolean).join(' ');
}
