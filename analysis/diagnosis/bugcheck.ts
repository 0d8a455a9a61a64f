import { hex } from '../../common/hex';
import { describeBugcheck } from '../codes/bugchecks';
import type { Blame } from '../../reports/schema';
import { blameOn, doubtAbout, isOwn, reachedUnloaded } from './blame';
import { bucketKey, frameKey } from './bucket';
import { judgeException } from './exceptions';
import type { FactFrame, Facts } from './facts';
import { located, type Finding } from './finding';

const POINTED_AT = "The bug check's parameters point at it.";

/** A driver that the parameters name; else the innermost one on the stack; else the part of Windows that they name. */
function driverToBlame(frames: FactFrame[], culprit: Partial<FactFrame> | undefined): Blame | undefined {
  const own = frames.findIndex(isOwn);
  if (own >= 0 && culprit?.system !== false) {
    const frame = frames[own]!;
    const reason = frame.unloaded
      ? reachedUnloaded(frame)
      : "It is the innermost driver on the stack, apart from the kernel and the parts of Windows that pass on other drivers' work.";
    return blameOn(frames, own, reason + doubtAbout(frame));
  }
  if (!culprit) return undefined;
  const { module, function: name, file, line, address, system, unloaded } = culprit;
  const remark = unloaded ? ' It had been unloaded.' : system ? ' It is part of Windows, so the cause may lie elsewhere.' : '';
  const index = frames.findIndex((frame) => (address ? frame.address === address : frame.module === module));
  return index < 0 ? { module, function: name, file, line, reason: POINTED_AT + remark } : blameOn(frames, index, POINTED_AT + remark);
}

export function bugcheckFinding({ bugcheck, frames, exception }: Facts): Finding {
  const { code, parameters, culprit } = bugcheck!;
  const described = describeBugcheck(code, parameters);
  const blame = driverToBlame(frames, culprit);
  const title = `Bug check ${described.code}${described.name ? ` ${described.name}` : ''}`;
  // With no one to blame, the kind of violation and the certain frames tell bugs apart.
  const certain = frames.slice(0, 6).filter(({ trust }) => trust !== 'scan');
  const kind = /^kind of (violation|corruption|problem)/.test(described.parameter_meanings?.[0] ?? '')
    ? described.parameters[0]
    : undefined;
  return {
    crashed: true,
    category: 'bugcheck',
    bugcheck: described,
    exception: exception && judgeException(exception).exception,
    blame,
    summary: located(`${title}${described.detail ? ` (${described.detail})` : ''}`, blame, frames),
    bucket: bucketKey(
      ['bugcheck', hex(code & 0xfffffff), frameKey(frames[blame?.frame ?? -1] ?? culprit ?? {})],
      [kind, ...(blame ? [] : certain.map(frameKey))],
    ),
  };
}
