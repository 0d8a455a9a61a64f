#!/usr/bin/env node
// Each command's code is loaded only when it runs.
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { asFirstChanceError } from '../common/errors/error';
import { VERSION } from '../common/version';
import { expandPath, withoutStrayQuote } from '../host/windows/arguments';
import { ACCESS_LEVELS } from '../sessions/access/actor';
import { EXIT, notice, print } from './terminal';
import { TERMINAL_WORDING } from './wording';

let status = 0;
/** The help or the version. It is printed as a result is, so that a failed write is reported. */
let commandersOutput = '';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const collectPaths = (value: string, earlier?: string[]): string[] => collect(withoutStrayQuote(value), earlier);

function positive(text: string): number {
  if (!/^(0x[\da-f]+|\d+)$/i.test(text) || !(Number(text) > 0 && Number(text) < 2 ** 32))
    throw new InvalidArgumentError('It must be a positive number.');
  return Number(text);
}

/** A command whose function returns the exit status. */
function command<A extends unknown[]>(
  parent: Command,
  usage: string,
  summary: string,
  load: () => Promise<(...args: A) => Promise<number>>,
  hidden = false,
): Command {
  return parent
    .command(usage, { hidden })
    .description(summary)
    .option('--offline', 'use no network; caches are still read')
    .on('option:offline', () => {
      process.env.FIRSTCHANCE_OFFLINE = '1';
    })
    .option('--encoding <name>', 'the encoding of text files without a byte order mark, such as windows1251 (default: utf8)')
    .on('option:encoding', (name: string) => {
      process.env.FIRSTCHANCE_ENCODING = name;
    })
    .hook('preAction', async () => {
      if (process.env.FIRSTCHANCE_ENCODING) await (await import('../host/files/text')).checkEncoding(process.env.FIRSTCHANCE_ENCODING);
    })
    .action(async (...args: unknown[]) => {
      const run = await load();
      status = await run(...(args as A));
    });
}

const symbols = (): Option => new Option('--symbols <path>', 'a symbol folder or srv* element; may be repeated').argParser(collectPaths);
const sourceMap = (): Option =>
  new Option('--source-map <from=to>', 'a source folder as the PDB names it, and where it is here; may be repeated').argParser(
    collectPaths,
  );
const access = (): Option => new Option('--access <level>', 'what agents may do (default: debug)').choices(ACCESS_LEVELS);

/** Operator commands work on a target of their own, on an editor window's sessions, or on a service's. */
function operator(created: Command): Command {
  return created
    .option('--open <dump>', 'open this dump for the command')
    .option('--join', "use a running editor window's sessions (the default without --open)")
    .option('--url <url>', 'use a running `mcp --http` service')
    .option('--token-file <file>', "the service's token (or FIRSTCHANCE_TOKEN)")
    .option('--session <id>', 'which session')
    .addOption(symbols())
    .addOption(access())
    .option('--json', 'print JSON');
}

const program = new Command('firstchance')
  .description('A Windows debugger for people and their agents.')
  .version(VERSION)
  .exitOverride()
  .configureOutput({ writeOut: (text) => (commandersOutput += text) })
  .showHelpAfterError('(--help lists the options)');

command(program, 'setup', 'find or install the debugger engine', async () => (await import('./commands/setup')).setup)
  .option('--accept-license', "accept Microsoft's licence for the engine")
  .option('--from <path>', "the engine's .nupkg file, or a folder that holds an engine");

command(program, 'doctor', 'say what works, and the remedy for each gap', async () => (await import('./commands/doctor')).doctor).option(
  '--json',
  'print JSON',
);

command(program, 'triage', 'explain one dump, or group many into buckets', async () => (await import('./commands/triage')).triage)
  .argument('<path...>', '', (path, earlier: string[] = []) => [...earlier, ...expandPath(path)])
  .addOption(symbols())
  .addOption(sourceMap())
  .addOption(new Option('--json', 'print JSON').conflicts(['markdown', 'html']))
  .addOption(new Option('--markdown', 'print Markdown').conflicts('html'))
  .option('--html <file>', 'write the report as one web page')
  .option('--frames <count>', 'how many frames to give (default: 64)', positive)
  .option('--threads', 'add every thread and module')
  .option('--analyze', 'add the output of !analyze -v, where the engine has it')
  .option('--no-recursive', 'leave subfolders out')
  .option('--baseline <path>', 'compare with another folder, or with an earlier --json result', withoutStrayQuote)
  .option('--fail-on-new', 'exit with 4 if a bucket is not in the baseline')
  .option('--watch', 'go on, and report each dump as it arrives')
  .option('--no-cache', 'analyse every dump again')
  .option('--case <name>', 'record the result in this case');

command(program, 'mcp', 'serve MCP, on stdio by default', async () => (await import('./commands/mcp')).mcp)
  .option('--http <[host:]port>', 'serve Streamable HTTP at /mcp')
  .option('--token-file <file>', 'the bearer token for HTTP (or FIRSTCHANCE_TOKEN)')
  .option('--allow-host <name>', 'a further name by which HTTP clients reach this computer; may be repeated', collect)
  .addOption(access())
  .option('--tools <groups>', 'serve only these groups, joined by commas')
  .addOption(symbols())
  .addOption(new Option('--open <dump>', 'start with this dump open').conflicts('pid'))
  .option('--pid <pid>', 'start attached to this process', positive)
  .addOption(new Option('--pause <mode>', 'with --pid (default: per_query)').choices(['per_query', 'frozen']))
  .option('--allow-calls', 'let expressions start with an accessor call, which runs in the target')
  .option('--screen <command>', 'classify text from the target with this command, or with `sampling`; may be repeated', collect)
  .option('--case <dir>', 'record every call in this case folder')
  .option('--natvis <file>', 'load this natvis file in every session; may be repeated', collect)
  .addOption(sourceMap())
  .option('--source-host <host>', 'let Source Link download from this host; may be repeated', collect)
  .option('--max-sessions <count>', 'how many sessions may be open (default: 4)', positive)
  .option('--history-megabytes <count>', "memory for one program's history, up to 2000 (default: 512)", positive)
  .option('--history-milliseconds <count>', 'time for copying one moment of it (default: 3000)', positive)
  .option('--join', "serve a running editor window's sessions")
  .option('--config <file>', 'read these options from a JSON file');

command(program, 'dap', 'serve the debug adapter on stdio', async () => (await import('./commands/dap')).dap);

command(program, 'terminal <pipe>', "carry a launched program's console", async () => (await import('./commands/dap')).terminal, true);

const operators = (): Promise<typeof import('./commands/operator')> => import('./commands/operator');
operator(command(program, 'sessions', 'list the open sessions', async () => (await operators()).sessions));
operator(command(program, 'tools', 'list the tools that are served and withheld', async () => (await operators()).tools)).option(
  '--tools <groups>',
  'only these groups',
);
operator(command(program, 'prompt [name]', 'list the prompts, or print one', async () => (await operators()).prompt));
operator(command(program, 'exec <command...>', 'run debugger commands, one for each argument', async () => (await operators()).exec));

const cases = (): Promise<typeof import('./commands/case')> => import('./commands/case');
const caseCommand = program.command('case').description('keep the evidence of an investigation');
command(caseCommand, 'new <name>', 'start a case', async () => (await cases()).create)
  .requiredOption('--problem <text>', 'what is being investigated')
  .requiredOption('--target <path>', 'the dump')
  .addOption(symbols())
  .option('--json', 'print JSON');
command(caseCommand, 'run <name> [command...]', "run commands on the case's dump, and record them", async () => (await cases()).run)
  .addOption(symbols())
  .option('--json', 'print JSON');
command(caseCommand, 'show <name>', 'print a case as Markdown', async () => (await cases()).show).option('--json', 'print JSON');

/** Reports a failure, and returns the exit status for it. Commander has reported its own already. */
function reportFailure(thrown: unknown): number {
  if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? 0 : EXIT.usage;
  const error = asFirstChanceError(thrown);
  const isInterrupted = error.code === 'interrupted';
  // The usual next step is about a session, and none outlives the command.
  notice(`firstchance: ${isInterrupted ? error.data.what : error.messageIn(TERMINAL_WORDING)}`);
  return isInterrupted ? EXIT.interrupted : EXIT[error.data.fault ?? 'input'];
}

// `print` deals with a failed write.
process.stdout.on('error', () => undefined);
program
  // Left to itself under Electron, commander takes the script for the command.
  .parseAsync(process.argv, { from: 'node' })
  .finally(() => commandersOutput && print(commandersOutput))
  .catch((thrown: unknown) => {
    status = reportFailure(thrown);
  })
  .finally(() => process.stderr.write('', () => process.exit(status)));
