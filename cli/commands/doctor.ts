import { diagnoseHost, renderDiagnosis } from '../../host/doctor';
import { engineVersion } from '../../sessions/worker/version';
import { print, printJson } from '../terminal';
import { TERMINAL_WORDING } from '../wording';

export async function doctor({ json }: { json?: boolean }): Promise<number> {
  const diagnosis = await diagnoseHost({ engineVersion: (launcher) => engineVersion(launcher, __dirname) }, TERMINAL_WORDING);
  await (json ? printJson(diagnosis) : print(renderDiagnosis(diagnosis)));
  return diagnosis.ready ? 0 : 3;
}
