import { DEBUGGER_WORDING } from '../adapter/wording';
import type { RemedyCode, Wording } from '../common/errors/remedy';

/** Remedies for a person in VS Code: a command or a setting. */
export const EDITOR_WORDING: Wording = {
  'set-up': 'Run "FirstChance: Set Up the Engine".',
  'set-up-from-file': (what) => `Get ${what}, unpack it, and name its folder in the firstchance.enginePath setting.`,
  'accept-license': 'Run "FirstChance: Set Up the Engine" to read and accept it.',
  'fix-engine-folder': 'Correct the firstchance.enginePath setting or FIRSTCHANCE_ENGINE_DIR, or clear it.',
  'get-full-engine': 'Install WinDbg (`winget install Microsoft.WinDbg`, on Windows), then run "FirstChance: Set Up the Engine".',
  'check-engine': 'Run "FirstChance: Check the Engine" to see what is missing.',
  'report-bug': 'Try again; if it repeats, report it with the output of "FirstChance: Check the Engine".',
  'end-a-session': 'Run "FirstChance: End Session", or raise the firstchance.maxSessions setting.',
  'add-profile': (name) => `Add ${name} with "FirstChance: Save Kernel Profile".`,
  'return-to-present': 'Run "FirstChance: Return to the Present" first.',
  'raise-history-budget': 'The firstchance.historyMegabytes and firstchance.historyMilliseconds settings give its budget.',
  'start-case': 'Start one with "FirstChance: Record a Case".',
  'go-offline': 'The firstchance.offline setting turns this off.',
  'list-modules': 'The Modules view lists them, with the state of their symbols.',
  'name-encoding': 'Name its encoding in the files.encoding setting, or save it as UTF-8 with BOM.',
  'map-source': 'Map its folder in the firstchance.sourceFileMap setting.',
  'add-symbols': (module) => `Add the folder or server that has the PDB of ${module} to the firstchance.symbolPath setting.`,
};

/** In a debug session, launch attributes come before settings. */
export const DEBUG_SESSION_WORDING: Wording = { ...EDITOR_WORDING, ...DEBUGGER_WORDING };

export interface RemedyButton {
  title: string;
  command: string;
  argument?: string;
}

const SET_UP: RemedyButton = { title: 'Set Up the Engine', command: 'firstchance.setup' };
const CHECK: RemedyButton = { title: 'Check the Engine', command: 'firstchance.doctor' };
const openSetting = (name: string): RemedyButton => ({
  title: 'Open the Setting',
  command: 'workbench.action.openSettings',
  argument: `firstchance.${name}`,
});

/** The remedies that one click carries out. */
export const REMEDY_BUTTONS: Partial<Record<RemedyCode, RemedyButton>> = {
  'set-up': SET_UP,
  'accept-license': SET_UP,
  'get-full-engine': SET_UP,
  'check-engine': CHECK,
  'report-bug': CHECK,
  'fix-engine-folder': openSetting('enginePath'),
  'set-up-from-file': openSetting('enginePath'),
  'add-symbols': openSetting('symbolPath'),
  'map-source': openSetting('sourceFileMap'),
  'end-a-session': openSetting('maxSessions'),
  'name-encoding': { title: 'Open the Setting', command: 'workbench.action.openSettings', argument: 'files.encoding' },
  'add-profile': { title: 'Save Kernel Profile', command: 'firstchance.saveKernelProfile' },
};
