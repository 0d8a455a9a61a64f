import { createInterface } from 'node:readline/promises';
import { LICENSE_NOTICE, setup as install } from '../../host/setup/setup';
import { diagnoseHost, renderDiagnosis } from '../../sessions/worker/doctor';
import { notice, print, stopSignal } from '../terminal';
import { TERMINAL_WORDING } from '../wording';

async function askToAccept(): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test(
    await terminal
      .question('Do you accept this licence? [y/N] ')
      .catch(() => '')
      .finally(() => terminal.close()),
  );
}

export async function setup({ acceptLicense, from }: { acceptLicense?: boolean; from?: string }): Promise<number> {
  const accept = (): Promise<boolean> => {
    notice(LICENSE_NOTICE);
    return acceptLicense ? Promise.resolve(true) : askToAccept();
  };
  await install({ from, acceptLicense: accept, signal: stopSignal(), onProgress: ({ message }) => notice(message) });
  const diagnosis = await diagnoseHost({ dist: __dirname }, TERMINAL_WORDING);
  await print(renderDiagnosis(diagnosis));
  return diagnosis.ready ? 0 : 3;
}
