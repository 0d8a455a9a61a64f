import { FirstChanceError } from './error';
import { remedy, type Advice } from './remedy';

const engineError = (code: string, what: string, next: Advice, engineText?: string): FirstChanceError =>
  new FirstChanceError({ code, what, next, engineText, fault: 'engine' });

export const noEngine = (why: string): FirstChanceError =>
  engineError('no-engine', `No debugger engine is ready: ${why}.`, remedy('set-up'));

export const badEngineFolder = (folder: string): FirstChanceError =>
  engineError('no-engine', `The engine folder ${folder} holds no dbgeng.dll.`, remedy('fix-engine-folder'));

export const systemEngineInUse = (): FirstChanceError =>
  engineError(
    'system-engine',
    'The engine in use is the one that came with Windows, on which FirstChance is not tested. Set-up offers a newer one.',
    remedy('set-up'),
  );

export const winDbgNotInUse = (why: string, details?: string): FirstChanceError =>
  engineError('windbg-not-in-use', `WinDbg is installed, but its engine is not in use. ${why}`, remedy('set-up'), details);

export const missingProgram = (program: string, next: Advice): FirstChanceError =>
  engineError('missing-program', `${program} is not installed.`, next);

export const licenseNotAccepted = (): FirstChanceError =>
  engineError('license-not-accepted', "Microsoft's licence for the engine has not been accepted.", remedy('accept-license'));

export const setupFailed = (step: string, details: string): FirstChanceError =>
  engineError('setup-failed', `Set-up could not ${step}.`, 'Nothing was left half done: fix the cause and run it again.', details);

export const checksumMismatch = (file: string, found: string, expected: string): FirstChanceError =>
  engineError('checksum-mismatch', `${file} is not the pinned version: its SHA-256 is ${found}, not ${expected}.`, [
    'Download it again, or use another engine on purpose.',
    remedy('set-up-from-file', 'that engine unpacked'),
  ]);

export const needsNetwork = (what: string, next: Advice): FirstChanceError =>
  engineError('offline', `${what} must be downloaded, and offline mode forbids that.`, next);

export const workerDidNotStart = (details: string): FirstChanceError =>
  engineError('worker-start', 'The engine worker did not start.', remedy('check-engine'), details);
