import { attachFailed } from '../../common/errors/target';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { isAtBreakIn, takePendingBreakIn } from '../live/kernel-mode';
import type { Runner } from '../live/runner';
import { explained, keep } from './engine-call';

function adviceFor(connection: string): string {
  if (connection === 'local') return 'Local kernel debugging needs an administrator, and Windows started with `bcdedit /debug on`.';
  if (connection.startsWith('kdsrv:'))
    return 'Check that the KD connection server is running and listens there, the password, and the link from that computer to the guest.';
  return 'Check that the port or pipe exists and that no other debugger holds it.';
}

/** `local` is this computer's kernel. */
export function attachKernel(runner: Runner, connection: string): void {
  const { target } = runner;
  const { client, control, symbols } = target.engine;
  const local = connection === 'local';
  control.AddEngineOptions(C.DEBUG_ENGOPT_INITIAL_BREAK);
  explained(
    () => {
      client.AttachKernelWide(local ? C.DEBUG_ATTACH_LOCAL_KERNEL : C.DEBUG_ATTACH_KERNEL_CONNECTION, local ? null : keep(connection));
      runner.start();
      control.RemoveEngineOptions(C.DEBUG_ENGOPT_INITIAL_BREAK);
      // A guest that was running anyway loses nothing by running a moment more. One at a bug check or an assertion would.
      if (!local && !runner.exited && isAtBreakIn(target)) takePendingBreakIn(target, () => runner.start());
    },
    (reason) => attachFailed('the kernel', reason, adviceFor(connection)),
  );
  // Until this, the list holds little but the kernel itself.
  attempt(() => symbols.ReloadWide(''));
  target.symbolsChanged();
}
