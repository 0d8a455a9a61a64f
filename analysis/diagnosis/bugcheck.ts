import { hex } from '../../common/hex';
import type { Blame } from '../../reports/schema';
import { bugcheckFault, describeBugcheck } from '../codes/bugchecks';
import { blameOn, doubtAbout, reachedUnloaded } from './blame';
import { bucketKey, frameKey, soundFrames } from './bucket';
import { describeException } from './exception-rules';
import type { FactFrame, Facts } from './facts';
import { isProgram } from './ownership';
import type { Finding, Rule } from './rule';
import { summarize } from './summary';

/** Small dumps set bit 28 of some codes: 0x1000007e is 0x7e. */
const BUGCHECK_CODE_MASK = 0xfffffff;
/** A choice: enough to get past KeBugCheckEx and its callers to the code that noticed. */
const FRAMES_IN_BUCKET = 6;

function whyPointedAt({ unloaded, system }: Partial<FactFrame>): string {
  const reason = "The bug check's parameters point at it.";
  if (unloaded) return `${reason} It had been unloaded.`;
  return system ? `${reason} It is part of Windows, so the cause may lie elsewhere.` : reason;
}

/** A driver that the parameters name; else the innermost one on the stack; else the part of Windows that they name. */
function driverToBlame(frames: FactFrame[], culprit: Partial<FactFrame> | undefined): Blame | undefined {
  const innermost = frames.findIndex(isProgram);
  if (innermost >= 0 && culprit?.system !== false) {
    const frame = frames[innermost]!;
    const reason = frame.unloaded
      ? reachedUnloaded(frame)
      : "It is the innermost driver on the stack, apart from the kernel and the parts of Windows that pass on other drivers' work.";
    return blameOn(frames, innermost, reason + doubtAbout(frame));
  }
  if (!culprit) return undefined;
  const { module, function: name, file, line, address } = culprit;
  const reason = whyPointedAt(culprit);
  const index = frames.findIndex((frame) => (address ? frame.address === address : frame.module === module));
  return index < 0 ? { module, function: name, file, line, reason } : blameOn(frames, index, reason);
}

export const bugcheckRule: Rule<Facts, Finding> = {
  name: 'bugcheck',
  apply({ bugcheck, frames, exception }) {
    if (!bugcheck) return undefined;
    const { code, parameters, culprit } = bugcheck;
    const described = describeBugcheck(code, parameters.map(BigInt));
    const fault = bugcheckFault(code, parameters.map(BigInt));
    const blame = driverToBlame(frames, culprit);
    const what = ['Bug check', described.code, described.name, described.detail && `(${described.detail})`].filter(Boolean).join(' ');

    // The kind of violation tells bugs apart, and with no one to blame so do the frames that are certain.
    const hasSubtype = /^kind of (violation|corruption|problem)/.test(described.parameter_meanings?.[0] ?? '');
    const sound = soundFrames(frames);
    const blamed = frames[blame?.frame ?? -1];
    // Of a frame that is only a guess, the driver's name is kept: without it, all drivers would share a bucket.
    const driver = culprit?.system === false ? culprit : { module: blamed?.module };
    const place = blamed && !sound.includes(blamed) ? driver : (blamed ?? culprit ?? {});
    const bucket = bucketKey(
      ['bugcheck', hex(code & BUGCHECK_CODE_MASK), frameKey(place)],
      [hasSubtype ? described.parameters[0] : undefined, ...(blame ? [] : sound.slice(0, FRAMES_IN_BUCKET).map(frameKey))],
    );
    return {
      crashed: true,
      category: 'bugcheck',
      evidence: `The kernel recorded bug check ${described.code}.`,
      bugcheck: described,
      // A page fault that ends in a bug check raises no exception, so the bug check's own code stands in.
      exception: exception ? describeException(exception) : fault && { code: described.code, name: described.name, ...fault },
      blame,
      summary: summarize(what, blame, frames),
      bucket,
    };
  },
};
