import { FirstChanceError } from './error';
import { remedy } from './remedy';

/** `what` is a gerund: "Writing memory". */
export const inThePast = (what: string, position: string): FirstChanceError =>
  new FirstChanceError({
    code: 'in-the-past',
    what: `${what} is not possible in the past: moment ${position} is a copy of the program, which can only be read.`,
    next: remedy('return-to-present'),
  });

export const historyIsOff = (why: string): FirstChanceError =>
  new FirstChanceError({ code: 'no-history', what: `History is off in this session: ${why}.`, next: remedy('raise-history-budget') });

export const needsHistory = (what: string): FirstChanceError =>
  new FirstChanceError({
    code: 'wrong-target',
    what: `${what} needs the history of a program, and this session keeps none.`,
    next: 'Launch the program with `history` on, which is the default, or attach with it.',
  });

export const noMoments = (): FirstChanceError =>
  new FirstChanceError({
    code: 'no-history',
    what: 'History has no moment yet: it keeps one at each stop after the start.',
    next: 'Run to a breakpoint, or step.',
  });

export const noSuchMoment = (position: string, range?: [oldest: string, newest: string]): FirstChanceError =>
  new FirstChanceError({
    code: 'no-such-moment',
    what: `History has no moment ${position}.`,
    next: range ? `It has those from ${range[0]} to ${range[1]}; older ones go when its budget is used up.` : 'Choose a later one.',
  });

export const momentNotShown = (position: string, details: string | undefined): FirstChanceError =>
  new FirstChanceError({
    code: 'engine-crashed',
    what: `The debugger engine crashed while it read moment ${position}.`,
    next: 'The program and its history are not affected. Try again, or go to another moment.',
    engineText: details,
  });
