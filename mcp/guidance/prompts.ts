export interface Prompt {
  name: string;
  description: string;
  argument: { name: string; description: string };
  text: string;
}

const DUMP = { name: 'target', description: 'A dump, or nothing for the current session' };

export const PROMPTS: Prompt[] = [
  {
    name: 'triage_crash',
    description: 'Find the cause of a crash',
    argument: DUMP,
    text: `Find out why this program crashed.
1. Use the open session (session_status), or open_dump. For a folder, run triage_folder and take one dump from the largest bucket.
2. Call triage. If it warns that the blamed module's symbols are missing or mismatched, fix that first.
3. Call source and locals on the blamed frame, then on its callers, until you see where the bad value came from. evaluate follows pointers and containers.
4. A frame whose trust is "scan" may be a leftover: do not build the explanation on it alone.
5. Report the cause, the evidence, what the dump cannot show, and a fix.`,
  },
  {
    name: 'triage_hang',
    description: 'Find why a program hangs',
    argument: { name: 'target', description: 'A dump or a process, or nothing for the current session' },
    text: `Find out why this program does not respond.
1. open_dump, or attach_process. Call triage: it groups threads by stack, names the lock, event or thread that each waits for, and calls a cycle a deadlock.
2. For each thread in \`deadlock\` or \`waits\`, call backtrace and source. Note which lock it holds and which it wants. Check an owner marked \`inferred\`.
3. With no waits, look at the main thread: what is it waiting for, and which thread should provide that?
4. On a live process, go and interrupt a few times. A stack that changes is a loop, not a block.
5. Report the threads, the locks and the order that would avoid it. end_session lets the process run on.`,
  },
  {
    name: 'fix_symbols',
    description: 'Find why symbols do not load',
    argument: { name: 'module', description: 'The module that lacks symbols' },
    text: `Get the symbols to load.
1. Call modules with \`name\` and \`load\`. Its \`reason\` says what was looked for, and where.
2. "mismatched" means that a PDB of another build was found. Only the PDB from the build that ran will do; ask the user where builds are archived.
3. Add a folder or srv*CACHE*URL with set_symbol_path, then check modules again.
4. On x64 and ARM64, exact stacks need the .exe and .dll files too. Put them in the same folder.
5. In offline mode servers are not asked, and a private one may need FIRSTCHANCE_SYMBOL_TOKEN. Both are for the operator to change.`,
  },
  {
    name: 'ioctl_surface',
    description: "Map a driver's IOCTL surface",
    argument: { name: 'driver', description: 'A .sys file, or the name of a loaded driver' },
    text: `Map what user mode can ask of this driver.
1. On a kernel or its dump, driver_object gives the IRP_MJ_DEVICE_CONTROL routine and the devices, and device_object says who may open each. For a file, open_dump it and use lookup_symbol, or give the module's name to ioctl_map.
2. ioctl_map lists each code and its handler. Start with the ones that warn of METHOD_NEITHER or FILE_ANY_ACCESS.
3. disassemble each handler: are lengths checked, and are user pointers probed?
4. reachable_from_dispatch says whether a risky function can be reached. "unknown" is not "no": look at the unresolved places.
5. On a live kernel, ioctl_trace and events show the real traffic.`,
  },
  {
    name: 'time_travel',
    description: 'Work backwards from a failure in a trace',
    argument: { name: 'trace', description: 'A .run file' },
    text: `Work backwards from the failure to its cause.
1. open_trace (record_trace makes one), then index_trace.
2. ttd_events with type "Exception" finds the failure; goto_position goes there. Read backtrace and locals.
3. Take the address of the bad value, and ask ttd_memory for the writes to it before this position. Go to the last one.
4. Repeat with whatever that code was given, until the first wrong value. ttd_calls lists a function's calls with arguments and results.
5. Report the chain of positions, so that a person can replay it.`,
  },
];
