import { remedy, type Advice } from '../../common/errors/remedy';
import type { SessionView } from '../view';

/** A healthy KDNET link takes about 25 seconds to come up. */
const OVERDUE_SECONDS = 45;

const CHECKS: Record<string, string> = {
  net: "In the guest, `bcdedit /dbgsettings` must show this computer's address, the same port and the same key. This computer's firewall must let UDP in on that port.",
  com: 'Check the pipe or port name, the baud rate, and that the virtual machine has that serial port.',
  usb: 'Check the debug cable, the port, and the target name.',
};

/** For a kernel session that has not connected yet. */
export function linkAdvice({ stateSince, label }: SessionView): { link: 'connecting' | 'overdue'; advice: Advice } {
  if (Date.now() - stateSince < OVERDUE_SECONDS * 1000)
    return { link: 'connecting', advice: ['About 25 seconds is normal.', remedy('wait-for-link')] };
  const checks = CHECKS[label.slice(0, 3)] ?? '';
  return {
    link: 'overdue',
    advice: ['The guest has not answered. It must be running, and started with `bcdedit /debug on`.', checks, remedy('wait-for-link')],
  };
}
