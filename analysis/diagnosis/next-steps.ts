import { remedy, type Advice } from '../../common/errors/remedy';
import type { Cause } from '../../reports/cause';
import type { Category } from '../../reports/schema';
import type { Facts } from './facts';
import type { Diagnosis } from './rule';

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

/** The general advice for these is to find the value. Once it has been found, the advice is about that value. */
const ABOUT_THE_VALUE: Category[] = ['null-dereference', 'divide-by-zero'];

function aboutCause({ role, expression, origin }: Cause): string | undefined {
  const bad = role === 'divisor' ? 'zero' : 'null';
  const last = origin.at(-1);
  if (last?.kind === 'returned') return `Handle a result of ${bad} from ${last.name} in ${last.function}, or find why it gave one.`;
  if (last?.kind === 'constant') return `Give it a value in ${last.function}, or check for ${bad} before it is used.`;
  const name = last && last.kind !== 'argument' ? last.name : expression;
  return name && `Find where \`${name}\` should have been set, or check it for ${bad}.`;
}

function firstStep({ category, blame, firstChance, cause }: Diagnosis): string | undefined {
  if (firstChance) return 'Let the program run on, to see whether it handles the exception.';
  const specific = cause && ABOUT_THE_VALUE.includes(category) ? aboutCause(cause) : undefined;
  if (specific) return specific;
  return category === 'bugcheck' && !blame ? NO_DRIVER : ADVICE[category];
}

/** What differs between front ends is a remedy, which each words for itself. */
export function nextSteps({ frames, warnings }: Facts, diagnosis: Diagnosis): Advice[] {
  const { blame, stuckThread } = diagnosis;
  const steps: (Advice | undefined)[] = [firstStep(diagnosis)];
  if (blame?.line !== undefined && blame.frame !== undefined) {
    const { index = blame.frame } = (stuckThread?.frames ?? frames)[blame.frame]!;
    steps.push(`Read the source and the locals of frame ${index}.`);
  }
  const module = blame?.module;
  if (module) {
    const warnsOf = (code: string): boolean => warnings.some((warning) => warning.code === code && warning.modules?.includes(module));
    if (warnsOf('symbols-mismatched')) steps.push(`Get the PDB from the very build of ${module} that ran.`);
    if (warnsOf('symbols-missing')) steps.push(remedy('add-symbols', module));
  }
  if (warnings.some(({ code }) => code === 'truncated')) steps.push('Copy the dump again: this copy is incomplete.');
  return steps.filter((step) => step !== undefined);
}
