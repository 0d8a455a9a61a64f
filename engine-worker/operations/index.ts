import type { Operations } from '../../protocol';
import type { Handlers } from './handler';
import { historyHandlers } from './history';
import { inspectHandlers } from './inspect';
import { kernelHandlers } from './kernel';
import { liveHandlers } from './live';
import { managedHandlers } from './managed';
import { targetHandlers } from './target';
import { traceHandlers } from './trace';
import { valueHandlers } from './values';

export const handlers: Handlers<Operations> = {
  ...targetHandlers,
  ...inspectHandlers,
  ...valueHandlers,
  ...liveHandlers,
  ...kernelHandlers,
  ...managedHandlers,
  ...traceHandlers,
  ...historyHandlers,
};
