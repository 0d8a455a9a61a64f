// A launch configuration, cppvsdbg's attributes included, as a request to open a target.
import { resolve } from 'node:path';
import { z } from 'zod';
import { badArgument } from '../common/errors/session';
import { commandLine } from '../common/command-line';
import { readEnvFile } from './env-file';
import type { OpenRequest } from '../sessions/open/request';
import { PROFILE_NAME, profileConnection } from '../host/profiles';
import type { Registry } from '../sessions/registry';
import type { SymbolRequest } from '../symbols/places';

const strings = z.array(z.string());
const word = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const SCHEMA = z
  .object({
    noDebug: z.boolean(),
    program: z.string(),
    args: z.union([z.array(word), z.string()]),
    cwd: z.string(),
    environment: z.array(z.object({ name: z.string(), value: word.nullable() })),
    env: z.record(z.string(), word.nullable()),
    envFile: z.string(),
    stopAtEntry: z.boolean(),
    console: z.enum(['internalConsole', 'integratedTerminal', 'externalTerminal', 'newExternalWindow']),
    externalConsole: z.boolean(),
    enableDebugHeap: z.boolean(),
    outputEncoding: z.string(),
    childProcesses: z.boolean(),
    dumpPath: z.string(),
    tracePath: z.string(),
    record: z.boolean(),
    history: z.boolean(),
    processId: word,
    processName: z.string(),
    noninvasive: z.boolean(),
    kernel: z.string(),
    remote: z.string(),
    sessionId: z.string(),
    breakOnLoad: strings,
    driverFiles: z.record(z.string(), z.string()),
    symbolSearchPath: z.string(),
    symbolOptions: z
      .object({
        searchPaths: strings,
        searchMicrosoftSymbolServer: z.boolean(),
        cachePath: z.string(),
        moduleFilter: z
          .object({ mode: z.string(), excludedModules: strings, includedModules: strings, includeSymbolsNextToModules: z.boolean() })
          .partial(),
      })
      .partial(),
    visualizerFile: z.union([z.string().transform((file) => [file]), strings]),
    sourceFileMap: z.record(
      z.string(),
      z.union([z.string(), z.object({ editorPath: z.string() }).transform(({ editorPath }) => editorPath)]),
    ),
    requireExactSource: z.boolean(),
    logging: z.record(z.string(), z.unknown()),
    initCommands: strings,
    justMyCode: z.boolean(),
    consoleMode: z.enum(['expressions', 'commands']),
  })
  .partial();

export const ATTRIBUTES = Object.keys(SCHEMA.shape);
export type Configuration = z.output<typeof SCHEMA>;

/** The program and its working folder are left as they are: the program may be in that folder, or on PATH. */
function withFilesIn(workspace: string, configuration: Configuration): Configuration {
  const { dumpPath, tracePath, envFile, visualizerFile } = configuration;
  return {
    ...configuration,
    dumpPath: dumpPath && resolve(workspace, dumpPath),
    tracePath: tracePath && resolve(workspace, tracePath),
    envFile: envFile && resolve(workspace, envFile),
    visualizerFile: visualizerFile?.map((file) => resolve(workspace, file)),
  };
}

export function parseConfiguration(given: object, workspace?: string): Configuration {
  const { data, error } = SCHEMA.safeParse(Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null && value !== '')));
  if (!data)
    throw badArgument(
      `The launch configuration is not valid: ${error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ')}.`,
      'Correct it in launch.json.',
    );
  return workspace ? withFilesIn(workspace, data) : data;
}

function symbolsOf({ symbolSearchPath, symbolOptions: options = {} }: Configuration): SymbolRequest {
  const { mode, excludedModules = [], includedModules = [], includeSymbolsNextToModules = true } = options.moduleFilter ?? {};
  const filter =
    mode === 'loadOnlyIncluded'
      ? { mode: 'include' as const, modules: includedModules, beside: includeSymbolsNextToModules }
      : { mode: 'exclude' as const, modules: excludedModules };
  return {
    paths: [symbolSearchPath ?? '', ...(options.searchPaths ?? [])],
    microsoft: options.searchMicrosoftSymbolServer,
    cache: options.cachePath ? resolve(options.cachePath) : undefined,
    filter,
  };
}

export async function environmentOf({ envFile, environment = [], env }: Configuration): Promise<Record<string, string | null>> {
  return {
    ...(envFile && (await readEnvFile(envFile))),
    ...Object.fromEntries(environment.map(({ name, value }) => [name, value])),
    ...env,
  };
}

/** Arguments given as one string are passed on as they are. */
export const commandLineOf = ({ program, args = [] }: Configuration): string =>
  `"${program}" ${typeof args === 'string' ? args : commandLine(args)}`.trim();

/** What every kind of request takes from the configuration. */
function commonOf(configuration: Configuration): { symbols: SymbolRequest; visualizers?: string[]; history?: boolean } {
  return { symbols: symbolsOf(configuration), visualizers: configuration.visualizerFile, history: configuration.history };
}

export async function launchRequest(configuration: Configuration, workspace?: string): Promise<OpenRequest> {
  const {
    dumpPath,
    tracePath,
    program,
    args,
    cwd,
    noDebug,
    enableDebugHeap: debugHeap,
    childProcesses: children,
    outputEncoding,
  } = configuration;
  const common = commonOf(configuration);
  const path = dumpPath ?? tracePath;
  if (path) {
    // With a file, `program` only says where its PDB is.
    if (program) common.symbols.paths?.push(resolve(workspace ?? '', program, '..'));
    return { kind: 'file', path, expect: dumpPath ? undefined : 'trace', ...common };
  }
  if (!program) throw badArgument('The launch configuration names nothing to debug.', 'Give `program`, `dumpPath` or `tracePath`.');
  const env = await environmentOf(configuration);
  const command = typeof args === 'string' ? { commandLine: commandLineOf(configuration) } : { program, args };
  return { kind: 'launch', ...command, workspace, cwd, env, noDebug, debugHeap, children, outputEncoding, ...common };
}

export async function attachRequest(configuration: Configuration, registry: Registry): Promise<OpenRequest> {
  const { kernel, remote, processId, processName, program, noninvasive, childProcesses: children } = configuration;
  const common = commonOf(configuration);
  if (kernel) {
    const isProfile = kernel !== 'local' && PROFILE_NAME.test(kernel);
    return { kind: 'kernel', connection: isProfile ? await profileConnection(kernel, registry.options.profile) : kernel, ...common };
  }
  const pid = processId === undefined ? undefined : Number(processId);
  if (pid !== undefined && !(Number.isInteger(pid) && pid > 0))
    throw badArgument(`processId ${JSON.stringify(processId)} is not a process id.`, 'Give a number, or "${command:pickProcess}".');
  if (remote) return { kind: 'remote', connection: remote, pid, name: processName, ...common };
  const name = pid ? undefined : (processName ?? program);
  if (!pid && !name)
    throw badArgument(
      'The attach configuration names nothing to attach to.',
      'Give `processId`, `processName`, `kernel`, `remote` or `sessionId`.',
    );
  return { kind: 'attach', pid, name, noninvasive, children, ...common };
}
