export { functionAt, readerOf as stackWorld } from './reader';
export { engineWalk, isInlineRecord } from './unwinder';

/** @deprecated Bare offsets. Use DEBUG_STACK_FRAME_EX. */
export const FrameRecord = { size: 136, ip: 0, frame: 16, sp: 24, inlineContext: 128 };
