import { attachFailed } from '../../common/errors/target';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Runner } from '../live/runner';
import { explained, keep } from './engine-call';

/** `local` is this computer's kernel. */
export function attachKernel(runner: Runner, connection: string): void {
  const { target } = runner;
  const { client, control, symbols } = target.engine;
  const local = connection === 'local';
  const advice = local
    ? 'Local kernel debugging needs an administrator, and Windows started with `bcdedit /debug on`.'
    : 'Check that the port or pipe exists and that no other debugger holds it.';
  control.AddEngineOptions(C.DEBUG_ENGOPT_INITIAL_BREAK);
  explained(
    () => {
      client.AttachKernelWide(local ? C.DEBUG_ATTACH_LOCAL_KERNEL : C.DEBUG_ATTACH_KERNEL_CONNECTION, local ? null : keep(connection));
      runner.start();
    },
    (reason) => attachFailed('the kernel', reason, advice),
  );
  // Until this, the list holds little but the kernel itself.
  attempt(() => symbols.ReloadWide(''));
  target.symbolsChanged();
}
