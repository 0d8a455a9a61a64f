import { createHash } from 'node:crypto';
import { closeSync, openSync, writeSync } from 'node:fs';
import { MomentDump } from '../../analysis/history/moment-dump';
import { smallCopy } from '../../analysis/history/small-copy';
import { fileError } from '../../common/errors/files';
import { noSuchMoment } from '../../common/errors/history';
import type { Args, HistoryOperations } from '../../protocol';
import { Recorder, type Moment } from '../history/recorder';
import type { Slot } from '../open/kinds';
import type { Handlers } from './handler';
import type { Target } from '../target/target';
import { commentOn } from './write-dump';

/** Offsets in a minidump have 32 bits. With the largest budget on top of this, a file that is reused stays within them. */
const LARGEST_REUSED_FILE = 1 << 30;
/** Pages are joined, since a write for each is slow. */
const PARTS_PER_WRITE = 256;

let reused: MomentDump | undefined;

function momentsIn({ runner }: Slot): Moment[] {
  runner?.history?.finish();
  return runner?.history?.moments ?? [];
}

function writeMoment({ copy, stop }: Moment, { path, reuse, small }: Args<'write_moment'>): void {
  const isKnown = reuse && reused !== undefined && reused.size < LARGEST_REUSED_FILE;
  const dump = isKnown ? reused! : new MomentDump();
  // Should a write fail, the file is no longer what `dump` believes.
  if (reuse) reused = undefined;
  const { header, offset, parts } = dump.show(small ? smallCopy(copy) : copy, commentOn(stop));
  const creation = reuse ? 'w' : 'wx';
  const file = openSync(path, isKnown ? 'r+' : creation);
  try {
    let position = offset;
    for (let first = 0; first < parts.length; first += PARTS_PER_WRITE) {
      const bytes = Buffer.concat(parts.slice(first, first + PARTS_PER_WRITE));
      writeSync(file, bytes, 0, bytes.length, position);
      position += bytes.length;
    }
    writeSync(file, header, 0, header.length, 0);
  } finally {
    closeSync(file);
  }
  if (reuse) reused = dump;
}

/** Copying makes each thread the current one in turn, and the expression has to go on in its own thread and frame. */
function copyInMidExpression({ threads, stacks }: Target, history: Recorder): void {
  const { hasWork } = history;
  const thread = threads.current.id;
  const frame = stacks.scope?.index;
  history.beforeWrite();
  if (!hasWork) return;
  threads.select(thread);
  stacks.enterIfAny(frame);
}

export const historyHandlers: Handlers<HistoryOperations> = {
  keep_history(budget, { runner }) {
    if (!runner) return {};
    const history = new Recorder(runner.target, budget);
    runner.history = history;
    runner.target.beforeWrite = () => copyInMidExpression(runner.target, history);
    if (runner.target.isKernel) history.turnOff('a kernel has too much memory to copy');
    else if (!runner.execution.isLocalProcess) history.turnOff('the process is on another computer');
    // A process that was attached to has run already, so the stop that it is at is worth keeping.
    else if (runner.stop && !runner.execution.startsAtEntry) runner.stop = history.note({ stop: runner.stop, hiddenFrames: 0 });
    return { position: runner.stop?.position };
  },

  moments: (_, slot) => ({ moments: momentsIn(slot).map(({ stop }) => stop), off: slot.runner?.history?.off }),

  write_moment(args, slot) {
    const moment = momentsIn(slot).find(({ stop }) => stop.position === args.position);
    if (!moment) throw noSuchMoment(args.position);
    try {
      writeMoment(moment, args);
    } catch (error) {
      throw fileError(args.path, error);
    }
    const { copy: _copy, ...facts } = moment;
    return facts;
  },

  moment_digests: ({ address, size }, slot) => ({
    digests: momentsIn(slot).map(({ copy }) => {
      const bytes = copy.memory.read(Number(address), size);
      return bytes ? createHash('sha256').update(bytes).digest('base64') : null;
    }),
  }),
};
