// From a request to step to its plan.
import type { Resume } from '../../protocol';
import type { RunRequest } from './run-request';
import { StepAcrossUnwinding } from './step-across-unwinding';
import { Stepper, type Plan } from './stepper';
import { SteppingThread } from './stepping-thread';
import type { StopContext } from './stop-reason';

function ordinaryPlan(stepper: Stepper, { how, instruction }: Resume, hidden: number, chosenCall?: bigint): Plan {
  if (how === 'out') return stepper.out(hidden);
  return instruction ? stepper.instruction(how === 'over') : stepper.line(how === 'into', hidden, chosenCall);
}

/** For the current thread. `chosenCall` is the one call instruction to step into. */
export function planStep(
  { target, settings, pump }: StopContext,
  resume: Resume,
  chosenCall?: bigint,
): Pick<RunRequest, 'plan' | 'findings'> {
  const stepper = new Stepper(target, new SteppingThread(target, settings.justMyCode));
  const unwinding = new StepAcrossUnwinding(target, stepper, pump.wellKnown);
  const hidden = target.hiddenFrames(target.threads.current.id);
  return {
    plan: unwinding.follow(ordinaryPlan(stepper, resume, hidden, chosenCall), stepper.thread.floor(resume.how === 'out', hidden)),
    findings: () => ({ returned: stepper.returns.values, description: unwinding.remark }),
  };
}
