// What to do next. A step names something of this crash; where the report has nothing to name, there is none.
import { remedy, type Advice } from '../../common/errors/remedy';
import { shorten } from '../../common/text';
import { briefName } from '../../reports/names';
import type { Category } from '../../reports/schema';
import { isLock, objectLabel } from '../../reports/waits';
import { showsFlippedBit } from '../codes/bugchecks';
import { isAboutDac } from '../dotnet/codes';
import { causeAdvice } from './cause-advice';
import type { Facts } from './facts';
import type { Diagnosis } from './rule';

/** A template's name can fill a screen. */
const LONGEST_NAME = 120;

/** `culprit` is the blamed function. */
type Step = (about: Diagnosis & { culprit?: string; facts: Facts }) => string | false | undefined;

const NO_DRIVER =
  'No driver can be blamed from this dump. Compare it with others from the same computer: one recurring bug check suggests a driver, which Driver Verifier can catch; many kinds suggest memory or other hardware.';

const TEST_MEMORY = 'Test the RAM with Windows Memory Diagnostic (mdsched), and undo any overclocking of it.';
const CHECK_HARDWARE = 'Check the cooling and the power supply, undo any overclocking, and update the firmware.';
const WHEA_UNCORRECTABLE_ERROR = 0x124;
const MANUAL_BUGCHECKS = Object.values({
  MANUALLY_INITIATED_CRASH: 0xe2,
  MANUALLY_INITIATED_POWER_BUTTON_HOLD: 0x1c8,
  MANUALLY_INITIATED_CRASH1: 0xdeaddead,
});

const STEPS: Partial<Record<Category, Step>> = {
  'stack-overflow': ({ culprit, facts }) =>
    culprit &&
    (facts.frames.some(({ recursion }) => recursion)
      ? `Check the condition that should end the recursion through ${culprit}.`
      : `Look for a very large local variable or alloca in ${culprit} and its callers.`),
  'cpp-exception': ({ culprit, exception }) =>
    culprit && exception?.type && `Catch ${shorten(briefName(exception.type), LONGEST_NAME)}, or fix what makes ${culprit} throw it.`,
  'bad-pointer': ({ culprit, facts }) =>
    culprit && facts.exception?.operand?.isReturn && `Check what is copied into the local buffers of ${culprit}, against their sizes.`,
  'managed-exception': ({ culprit, exception, facts }) => {
    if (!exception?.type)
      return facts.warnings.some(isAboutDac) && 'Supply what the warning about .NET names, for the exception and its stack.';
    if (exception.type === 'System.NullReferenceException') return culprit && `Find which reference is null in ${culprit}.`;
    // Of those in an AggregateException, the first is the one that the summary and the blame are about.
    const innermost = facts.managed?.inner.findLast(({ depth }, index) => depth === index + 1)?.type;
    if (innermost) return `Start with the innermost exception, ${shorten(innermost, LONGEST_NAME)}, and its stack.`;
    return culprit && `Catch ${shorten(exception.type, LONGEST_NAME)} in a caller of ${culprit}, or fix what makes it throw.`;
  },
  'pure-call': ({ culprit }) => culprit && `Check whether the object that ${culprit} calls is being constructed or destroyed.`,
  'invalid-parameter': ({ culprit }) =>
    culprit && `Check what ${culprit} passes to the C runtime, for a null pointer or a buffer that is too small.`,
  'out-of-memory': ({ culprit }) => culprit && `Check the size that ${culprit} asked for; if it is modest, look for a leak.`,
  'heap-corruption': ({ facts }) =>
    `The damage was done earlier than this stack. Run with page heap (gflags /p /enable ${facts.process?.name ?? 'PROGRAM'} /full) or AddressSanitizer.`,
  'in-page-error': ({ exception }) =>
    exception?.accessed_address && `Check the disk or network share that holds the file mapped at ${exception.accessed_address}.`,
  deadlock: ({ deadlock = [], waits = [] }) => {
    // The waits of the cycle come first.
    const cycle = waits.slice(0, deadlock.length);
    const join = cycle.find((wait) => !isLock(wait));
    const needed = cycle.find((wait) => isLock(wait) && wait.owner === (join ?? wait).thread);
    if (!needed) return cycle.every(isLock) && `Make threads ${deadlock.join(', ')} take these locks in the same order.`;
    if (join) return `Release ${objectLabel(needed)} before thread ${join.thread} waits for thread ${join.owner} to end.`;
    return `Release ${objectLabel(needed)} before it is taken again: it is not recursive.`;
  },
  hang: ({ waits = [], stuckThread, blame }) => {
    const wait = waits.find(({ thread }) => thread === stuckThread?.id);
    if (!wait) return undefined;
    // Without the code or the symbols, nobody's frames could be read.
    if (wait.owner === undefined && (blame?.line === undefined || wait.lock === undefined))
      return blame?.module && `With both ${blame.module} and its PDB at hand, the lock can be named and its owner inferred.`;
    if (wait.owner === undefined)
      return `No thread's frames show that it holds ${objectLabel(wait)}. Look for a path that takes it and does not release it.`;
    if (wait.owner_process) return `Look at thread ${wait.owner} of process ${wait.owner_process}, which holds ${objectLabel(wait)}.`;
    if (wait.orphaned) return `Find the path on which thread ${wait.owner} ended without releasing ${wait.name ?? wait.lock}.`;
    const further = waits.find(({ thread }) => thread === wait.owner);
    if (further)
      return `Release ${objectLabel(wait)} before thread ${wait.owner} waits for ${objectLabel(further)}, or find why that wait does not end.`;
    return `Read the stack of thread ${wait.owner}, which thread ${wait.thread} is waiting for.`;
  },
  bugcheck: ({ blame, bugcheck }) => {
    const code = Number(bugcheck?.code);
    if (MANUAL_BUGCHECKS.includes(code))
      return 'Someone crashed the computer to get this dump. If it had frozen, look at what its threads wait for.';
    if (showsFlippedBit(code, bugcheck?.parameters.map(BigInt) ?? [])) return TEST_MEMORY;
    if (code === WHEA_UNCORRECTABLE_ERROR) return CHECK_HARDWARE;
    return blame?.module ? `Update ${blame.module}, or run it under Driver Verifier.` : NO_DRIVER;
  },
  none: ({ facts }) => !facts.stoppedByDebugger && 'If the program hung, take a second dump a little later and compare the threads.',
};

function firstStep(facts: Facts, diagnosis: Diagnosis): string | undefined {
  const { category, blame, firstChance, cause } = diagnosis;
  if (firstChance) return 'Let the program run on, to see whether it handles the exception.';
  // Whatever value the heap manager faulted on, the damage was done earlier.
  const aboutValue = cause && category !== 'heap-corruption' ? causeAdvice(category, cause) : undefined;
  const culprit = blame?.function && shorten(briefName(blame.function), LONGEST_NAME);
  return aboutValue || STEPS[category]?.({ ...diagnosis, culprit, facts }) || undefined;
}

/** What differs between front ends is a remedy, which each words for itself. */
export function nextSteps(facts: Facts, diagnosis: Diagnosis): Advice[] {
  const { warnings } = facts;
  const { blame, cause, exception } = diagnosis;
  const steps: (Advice | undefined)[] = [firstStep(facts, diagnosis)];
  const module = blame?.module;
  if (module) {
    const warnsOf = (code: string): boolean => warnings.some((warning) => warning.code === code && warning.modules?.includes(module));
    const isUntraced = exception?.access !== undefined && (!cause || cause.stopped !== undefined);
    if (isUntraced && blame.line !== undefined && warnsOf('image-missing'))
      steps.push(`Put the ${module} that ran beside its PDB: with its code, the bad value can be followed further.`);
    if (warnsOf('symbols-mismatched')) steps.push(`Get the PDB from the very build of ${module} that ran.`);
    if (warnsOf('symbols-missing')) steps.push(remedy('add-symbols', module));
  }
  if (warnings.some(({ code }) => code === 'truncated')) steps.push('Copy the dump again: this copy is incomplete.');
  return steps.filter((step) => step !== undefined);
}
