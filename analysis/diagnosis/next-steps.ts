import type { Category, TriageReport } from '../../reports/schema';

const ADVICE: Partial<Record<Category, string>> = {
  'null-dereference': 'Find which pointer is null, and where it should have been set or checked.',
  'bad-pointer': 'Find where the pointer came from; page heap or AddressSanitizer will stop at the first misuse.',
  'use-after-free': 'Find who freed the object; AddressSanitizer or page heap records that stack.',
  'uninitialized-memory': 'Find the variable or member that is read before it is set.',
  'stack-overflow': 'Check the condition that should end the recursion, or look for a very large local variable.',
  'cpp-exception': 'Catch the exception, or fix the condition that throws it.',
  'managed-exception': 'Open the dump with a .NET debugger or SOS for the managed stack.',
  'pure-call': 'Look for a virtual call during construction or destruction, or on an object that another thread is destroying.',
  abort: 'Read the caller: it gave up on purpose, and its log may say why.',
  assertion: 'Find why the asserted condition was false.',
  'invalid-parameter': 'Check the arguments of the call into the C runtime: a null pointer or a buffer that is too small.',
  'out-of-memory': 'Check the size that was asked for, then look for a leak.',
  'fast-fail': 'The process ended itself on purpose; the detail names the check that failed.',
  'heap-corruption':
    'The damage was done earlier than this stack. Run with page heap (gflags /p /enable PROGRAM /full) or AddressSanitizer.',
  'verifier-stop': 'Look up the stop code in the Application Verifier documentation.',
  'divide-by-zero': 'Check the divisor.',
  'illegal-instruction': 'Disassemble there: it is a trap that the compiler placed, or an instruction that this processor lacks.',
  'in-page-error': 'Check the disk or network share that holds the file.',
  'missing-dependency': 'Check that the DLL is installed, in the version that the program was built against.',
  breakpoint: 'A __debugbreak or a failed check ran with no debugger attached; read the condition above it.',
  deadlock: 'Make every thread take these locks in the same order.',
  hang: "Read the stack of the lock's owner to see why it does not release it.",
  bugcheck: 'Update the blamed driver, or run it under Driver Verifier.',
  none: 'For a hang, take a second dump a little later and compare the threads.',
};

const NO_DRIVER =
  'No driver can be blamed from this dump. Compare it with others from the same computer: one recurring bug check suggests a driver, which Driver Verifier can catch; many kinds suggest memory or other hardware.';

export function nextSteps({
  category,
  blame,
  frames,
  warnings,
}: Pick<TriageReport, 'category' | 'blame' | 'frames' | 'warnings'>): string[] {
  const lacks = (code: string): boolean =>
    warnings.some((warning) => warning.code === code && (!blame?.module || warning.modules?.includes(blame.module)));
  const steps = [
    category === 'bugcheck' && !blame ? NO_DRIVER : ADVICE[category],
    blame?.line !== undefined &&
      blame.frame !== undefined &&
      `Read the source and the locals of frame ${frames[blame.frame]?.index ?? blame.frame}.`,
    blame && lacks('symbols-mismatched') && `Get the PDB from the very build of ${blame.module} that ran.`,
    blame && lacks('symbols-missing') && `Add the PDB of ${blame.module} with --symbols or set_symbol_path, for functions and lines.`,
    warnings.some(({ code }) => code === 'truncated') && 'Copy the dump again: this copy is incomplete.',
  ];
  return steps.filter((step): step is string => Boolean(step));
}
