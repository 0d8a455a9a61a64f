import { join } from 'node:path';
import { workerDidNotStart } from '../../common/errors/engine';
import { asFirstChanceError } from '../../common/errors/error';
import { remedy, wordAdvice, type Advice, type Wording } from '../../common/errors/remedy';
import { within } from '../../common/time';
import { VERSION } from '../../common/version';
import { findLauncher } from '../../host/engine';
import { homeFolder, isOffline } from '../../host/home';
import type { EngineInfo, Launcher } from '../../host/launcher';
import { findRecorder } from '../../host/recorder';
import { startWorker } from './process';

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

async function engineVersion(launcher: Launcher, dist: string): Promise<string | undefined> {
  const worker = await startWorker(launcher, join(dist, 'native', 'worker.js'));
  try {
    const primed = await within(30_000, worker.call('prime', {}).result);
    if (!primed) throw new Error('The engine did not answer within 30 seconds.');
    return primed.version;
  } catch (error) {
    throw workerDidNotStart(error instanceof Error ? error.message : '');
  } finally {
    await worker.kill();
  }
}

/** Starts the engine to see that it works. It changes nothing. */
export async function diagnoseHost({ dist, engineFolder }: { dist: string; engineFolder?: string }, wording: Wording): Promise<Diagnosis> {
  const base = { version: VERSION, home: homeFolder() };
  try {
    const launcher = await findLauncher({ engineFolder, readOnly: true });
    const { features, folder, origin } = launcher.engine;
    const version = await engineVersion(launcher, dist);
    const check = (name: string, ok: boolean, works: string, lacks: string, next: Advice): Check =>
      ok ? { name, ok, detail: works } : { name, ok, detail: lacks, remedy: wordAdvice(next, wording) };
    const checks = [
      {
        name: 'engine',
        ok: true,
        detail: `${version ?? 'unknown version'} (${origin}${launcher.wine ? ', under Wine' : ''}) in ${folder}`,
      },
      check(
        'symbols',
        features.pdb,
        `PDBs load; servers are ${isOffline() ? 'off, in offline mode' : 'reached by FirstChance itself'}`,
        'msdia140.dll is missing, so only exports have names',
        remedy('set-up'),
      ),
      check(
        'extensions',
        features.extensions,
        '!analyze and the other ! commands are there',
        'no ! commands; triage and the kernel walks are built in and need none',
        FULL_ENGINE,
      ),
      check('ttd', features.ttd, 'traces can be replayed', 'time travel is missing: there is no ttd folder beside dbgeng.dll', FULL_ENGINE),
      check(
        'ttd-recorder',
        findRecorder(launcher) !== undefined,
        'traces can be recorded',
        'TTD.exe was not found',
        'On Windows: `winget install Microsoft.TimeTravelDebugging`.',
      ),
      check('etw', !launcher.wine, 'real-time traces need an administrator or a Performance Log User', 'Wine has no ETW', 'Use Windows.'),
    ];
    return { ...base, ready: true, engine: { folder, origin, version, wine: launcher.wine }, checks };
  } catch (thrown) {
    const { what, next, engineText, code } = asFirstChanceError(thrown).data;
    const advice = code === 'worker-start' ? [`Remove ${homeFolder('engines')}.`, remedy('set-up')] : next;
    return {
      ...base,
      ready: false,
      checks: [{ name: 'engine', ok: false, detail: [what, engineText].filter(Boolean).join(' '), remedy: wordAdvice(advice, wording) }],
    };
  }
}

export function renderDiagnosis({ version, home, checks }: Diagnosis): string {
  const lines = checks.flatMap(({ name, ok, detail, remedy }) => [
    `${ok ? 'ok     ' : 'missing'}  ${name.padEnd(12)}  ${detail}`,
    ...(remedy ? [`${' '.repeat(23)}${remedy}`] : []),
  ]);
  return `FirstChance ${version}, data in ${home}\n${lines.join('\n')}\n`;
}
