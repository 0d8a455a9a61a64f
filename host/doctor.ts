// Says what works on this computer, and the remedy for each gap.
import { dirname } from 'node:path';
import { asFirstChanceError, type FirstChanceError } from '../common/errors/error';
import { remedy, wordAdvice, type Advice, type Wording } from '../common/errors/remedy';
import { VERSION } from '../common/version';
import { findLauncher } from './engine';
import { homeFolder, isOffline } from './home';
import type { EngineInfo, Launcher } from './launcher';
import { findRecorder } from './recorder';

export interface DoctorOptions {
  engineFolder?: string;
  /** Starts the engine, or throws why it would not start. */
  engineVersion(launcher: Launcher): Promise<string | undefined>;
}

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
  remedy?: string;
}

export interface Diagnosis {
  version: string;
  ready: boolean;
  home: string;
  engine?: Omit<EngineInfo, 'features'> & { version?: string; wine: boolean };
  checks: Check[];
}

const FULL_ENGINE =
  process.platform === 'win32'
    ? remedy('get-full-engine')
    : [
        "Only WinDbg's engine has it, and WinDbg installs on Windows: `winget install Microsoft.WinDbg` there.",
        remedy('set-up-from-file', "a copy of its engine's folder"),
      ];

/** A check whose remedy has not been worded yet. */
type Finding = Omit<Check, 'remedy'> & { advice?: Advice };

function failure(name: string, { data }: FirstChanceError, advice = data.next): Finding {
  return { name, ok: false, detail: [data.what, data.engineText].filter(Boolean).join(' '), advice };
}

/** What to do about an engine that is there and does not start. */
function adviceForBroken({ origin, folder }: EngineInfo): Advice {
  // Set-up's copy of a folder has this origin too.
  if (origin === 'configured' && dirname(folder) !== homeFolder('engines')) return remedy('fix-engine-folder');
  if (origin === 'system') return remedy('set-up');
  if (origin === 'sdk') return remedy('get-full-engine');
  return [`Remove ${homeFolder('engines')}.`, remedy('set-up')];
}

function featuresOf(launcher: Launcher): Finding[] {
  const { features } = launcher.engine;
  const feature = (name: string, ok: boolean, works: string, lacks: string, advice: Advice): Finding =>
    ok ? { name, ok, detail: works } : { name, ok, detail: lacks, advice };
  return [
    feature(
      'symbols',
      features.pdb,
      `PDBs load; servers are ${isOffline() ? 'off, in offline mode' : 'reached by FirstChance itself'}`,
      'msdia140.dll is missing, so the engine may not be able to read PDBs',
      remedy('set-up'),
    ),
    feature(
      'extensions',
      features.extensions,
      '!analyze and the other ! commands are there',
      'no ! commands; triage and the kernel walks are built in and need none',
      FULL_ENGINE,
    ),
    feature('ttd', features.ttd, 'traces can be replayed', 'time travel is missing: there is no ttd folder beside dbgeng.dll', FULL_ENGINE),
    feature(
      'ttd-recorder',
      findRecorder(launcher) !== undefined,
      'traces can be recorded',
      'TTD.exe was not found',
      'On Windows: `winget install Microsoft.TimeTravelDebugging`.',
    ),
    feature('etw', !launcher.wine, 'real-time traces need an administrator or a Performance Log User', 'Wine has no ETW', 'Use Windows.'),
  ];
}

/** Starts the engine to see that it works. It changes nothing. */
export async function diagnoseHost({ engineFolder, engineVersion }: DoctorOptions, wording: Wording): Promise<Diagnosis> {
  const caveats: Finding[] = [];
  const diagnosis = (findings: Finding[], engine?: Diagnosis['engine']): Diagnosis => ({
    version: VERSION,
    home: homeFolder(),
    ready: engine !== undefined,
    engine,
    checks: findings.map(({ advice, ...check }) => ({ ...check, remedy: advice && wordAdvice(advice, wording) })),
  });
  let launcher: Launcher | undefined;
  let version: string | undefined;
  try {
    launcher = await findLauncher({ engineFolder, readOnly: true, onCaveat: (caveat) => caveats.push(failure('newer-engine', caveat)) });
    version = await engineVersion(launcher);
  } catch (thrown) {
    const error = asFirstChanceError(thrown);
    const isEngineAtFault = error.code !== 'no-temporary-folder';
    return diagnosis([failure('engine', error, launcher && isEngineAtFault ? adviceForBroken(launcher.engine) : undefined), ...caveats]);
  }
  const { folder, origin } = launcher.engine;
  const { wine } = launcher;
  const detail = `${version ?? 'unknown version'} (${origin}${wine ? ', under Wine' : ''}) in ${folder}`;
  return diagnosis([{ name: 'engine', ok: true, detail }, ...caveats, ...featuresOf(launcher)], { folder, origin, version, wine });
}

export function renderDiagnosis({ version, home, checks }: Diagnosis): string {
  const lines = checks.flatMap(({ name, ok, detail, remedy }) => [
    `${ok ? 'ok     ' : 'missing'}  ${name.padEnd(12)}  ${detail}`,
    ...(remedy ? [`${' '.repeat(23)}${remedy}`] : []),
  ]);
  return `FirstChance ${version}, data in ${home}\n${lines.join('\n')}\n`;
}
