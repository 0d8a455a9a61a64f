// In a kernel, the engine's threads are processors. A step belongs to a KTHREAD, which the scheduler may move between them.
import { attempt } from '../com/call';
import type { Target } from '../target/target';
import type { LastEvent } from './events';
import { isStep } from './exception-codes';
import type { RunRequest } from './run-request';

/** Stands for the processor of a thread that cannot be stepped now. The engine numbers processors from 1. */
const NO_PROCESSOR = 0;

/** The KTHREAD that the current processor is running; `undefined` in user mode. */
export function currentKernelThread({ isKernel, engine }: Target): bigint | undefined {
  return isKernel ? attempt(() => engine.system.GetCurrentThreadDataOffset()) : undefined;
}

function isAboutToStep(target: Target, processor: number, { kernelThread, from }: RunRequest): boolean {
  target.threads.select(processor);
  return currentKernelThread(target) === kernelThread && target.threads.context().ip === from;
}

/** After an event: points the request at its thread's processor. False if the event cannot be the end of its move. */
export function followKernelThread(target: Target, request: RunRequest, event: LastEvent, eventProcessor: number): boolean {
  if (request.kernelThread === undefined) return true;
  target.threads.select(eventProcessor);
  // A break-in interrupts whatever thread is running, so it says nothing about how far ours has come.
  const endsMoves = event.type === 'breakpoint' || event.type === 'other' || (event.type === 'exception' && isStep(event.record));
  if (endsMoves && currentKernelThread(target) === request.kernelThread) {
    request.thread = eventProcessor;
    return true;
  }
  // A thread that was interrupted or switched out has its trap flag saved with it, and reports its step when it runs again.
  if (request.move === 'single')
    request.thread = target.threads.all.find(({ id }) => isAboutToStep(target, id, request))?.id ?? NO_PROCESSOR;
  return false;
}
