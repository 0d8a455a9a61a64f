import type { Wording } from '../common/errors/remedy';

/** Remedies for a person in any editor: a launch attribute, or a part of the debug view. */
export const DEBUGGER_WORDING: Wording = {
  'open-as-dump': 'Give it as dumpPath.',
  'open-trace': 'Record one with "record": true, or give one as tracePath.',
  'interrupt-or-end': 'Cancel it, or stop the session.',
  'wait-for-link': 'Wait for the link, or stop the session to give up.',
  'change-on-purpose': 'Enter it in the Debug Console, which may assign and call.',
  'allow-calls': '',
  'find-command': 'Check its syntax.',
  'list-threads': 'Pick a thread in the Call Stack view.',
  'list-frames': 'Pick a frame in the Call Stack view.',
  'add-symbols': (module) => `Add the folder or server that has the PDB of ${module} to symbolSearchPath.`,
  'map-source': 'Map its folder with sourceFileMap.',
  'name-output-encoding': 'Name it in the launch configuration, as in "outputEncoding": "windows1252".',
  disassemble: 'The Disassembly view works without it.',
};
