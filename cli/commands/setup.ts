import { createInterface } from 'node:readline/promises';
import { LICENSE_NOTICE, setup as install } from '../../host/setup/setup';
import { notice, stopSignal } from '../terminal';
import { doctor } from './doctor';

async function askToAccept(): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question('Do you accept this licence? [y/N] ').catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

export async function setup({ acceptLicense, from }: { acceptLicense?: boolean; from?: string }): Promise<number> {
  const accept = (): Promise<boolean> => {
    notice(LICENSE_NOTICE);
    return acceptLicense ? Promise.resolve(true) : askToAccept();
  };
  await install({ from, acceptLicense: accept, signal: stopSignal(), onProgress: ({ message }) => notice(message) });
  return doctor({});
}
