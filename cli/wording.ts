import type { Wording } from '../common/errors/remedy';

/** Remedies for a person at a terminal: the command to run, or the flag to give. */
export const TERMINAL_WORDING: Wording = {
  'set-up': 'Run `firstchance setup`.',
  'set-up-from-file': (what) => `Get ${what}, and give its path to \`firstchance setup --from\`.`,
  'accept-license': 'Read it, then run the command again with --accept-license.',
  'fix-engine-folder': 'Correct FIRSTCHANCE_ENGINE_DIR, or clear it.',
  'get-full-engine': "Get WinDbg's engine: on Windows run `winget install Microsoft.WinDbg`, then `firstchance setup`.",
  'check-engine': 'Run `firstchance doctor` to see what is missing.',
  'report-bug': 'Try again; if it repeats, report it with the output of `firstchance doctor`.',
  'open-target': 'Give a dump with --open.',
  'open-window': 'Open the FirstChance view in the editor; or give --open DUMP, or --url for a service.',
  'start-case': 'Start one with `firstchance case new`.',
  'raise-access': 'Allow it with --access.',
  'full-access': 'Raw commands have no gate at --access full.',
  'go-offline': '--offline turns this off.',
  'inspect-image': 'To look inside it, run commands with `firstchance exec --open`.',
  'name-encoding': 'Name its encoding, as in --encoding windows1251, or save it as UTF-8 with a byte order mark.',
  'map-source': 'Map its folder with --source-map.',
  'add-symbols': (module) => `Add the folder or server that has the PDB of ${module} with --symbols.`,
};
