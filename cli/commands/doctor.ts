import { diagnoseHost, renderDiagnosis } from '../../sessions/worker/doctor';
import { print, printJson } from '../terminal';

export async function doctor({ json }: { json?: boolean }): Promise<number> {
  const diagnosis = await diagnoseHost({ dist: __dirname });
  await (json ? printJson(diagnosis) : print(renderDiagnosis(diagnosis)));
  return diagnosis.ready ? 0 : 3;
}
