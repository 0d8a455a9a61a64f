import type { Wording } from '../common/errors/remedy';

/** Remedies for an agent: the tool to call, or what to ask of the person who runs the server. */
export const AGENT_WORDING: Wording = {
  'set-up': 'Ask the user to run `firstchance setup`, or "FirstChance: Set Up the Engine" in the editor.',
  'fix-engine-folder': 'Ask the user to correct FIRSTCHANCE_ENGINE_DIR or the firstchance.enginePath setting, or to clear it.',
  'get-full-engine': "It takes WinDbg's engine: on Windows, the user can run `winget install Microsoft.WinDbg`, then `firstchance setup`.",
  'check-engine': 'Ask the user to run `firstchance doctor`, which says what is missing.',
  'report-bug': 'Try again; if it repeats, ask the user to report it with the output of `firstchance doctor`.',

  'open-target': 'Open a target with open_dump, launch or attach_process.',
  'open-as-dump': 'Use open_dump for it.',
  'open-live': 'Use launch or attach_process.',
  'open-kernel': 'Use attach_kernel or open_dump; modules and processes serve a user-mode target.',
  'open-trace': 'Record one with record_trace and open it with open_trace.',
  'open-etw': 'Start one with etw_start.',
  'end-a-session': 'End one with end_session.',
  'interrupt-or-end': 'Use interrupt, or end_session.',
  'pause-target': 'Use interrupt to stop it, or wait_for_stop.',
  'check-session': 'Check the state of the target with session_status.',
  'wait-for-link': 'wait_for_stop waits for the link, and end_session gives up.',
  'add-profile': (name) => `Ask the user to add ${name} to profiles.json, or with "FirstChance: Save Kernel Profile" in the editor.`,

  'return-to-present': 'Return to the present first, with goto_position 100.',
  'raise-history-budget':
    'The operator sets its budget, with --history-megabytes and --history-milliseconds, or the settings of those names in the editor.',

  'raise-access': 'The operator can allow it with --access, or the firstchance.access setting.',
  'full-access': 'Raw commands have no gate at --access full (the firstchance.access setting).',
  'ask-operator-to-open': 'Ask them to start the server with --open DUMP or --pid PID, or to open it in the editor.',
  'allow-calls': 'For evaluate, the operator can allow accessor calls with --allow-calls.',
  'allow-source-host': (host) => `The operator can allow it with --source-host ${host}, or in the editor.`,
  'read-unscreened': 'Tell the user, who can read the output in the editor or with `firstchance exec`.',
  'change-on-purpose': 'Use set_value or write_memory to change the target.',

  'check-name': 'Check the spelling and the frame; locals and lookup_symbol list the names that exist.',
  'find-command': 'Look it up with search_commands.',
  'list-threads': 'List the threads with threads.',
  'list-frames': 'Use backtrace with `thread` to list the frames.',
  'list-modules': 'modules lists them, with the state of their symbols.',
  'list-breakpoints': 'List them with breakpoints.',
  'list-processes': 'List the running ones with processes.',
  'list-drivers': 'Check the name with kernel_drivers.',
  'find-dispatch-routine': 'On a kernel, driver_object shows it.',
  'inspect-image': 'Use disassemble, lookup_symbol or type_layout on it.',

  'add-symbols': (module) => `Add the folder or server that has the PDB of ${module} with set_symbol_path.`,
  'name-encoding':
    'The operator can name its encoding with --encoding, or the files.encoding setting; or save it as UTF-8 with a byte order mark.',
  disassemble: 'disassemble works anywhere.',

  'write-dump': 'Use write_dump.',
  'read-source': 'Use source.',
  'set-breakpoint': 'Use set_breakpoint with `log` or `condition`.',
  'end-or-open': 'Use open_dump, launch, attach_process or end_session.',
};
