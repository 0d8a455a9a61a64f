// SOS, Microsoft's extension for .NET, gets its DAC from the engine, whose support for managed code we keep off.
import { dirname } from 'node:path';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { clrOf } from '../target/clr/clr';
import type { Target } from '../target/target';

/** Only access level `full` lets these through. */
const LOADS_SOS = /(^|[;\s])\.load(by)?\s+[^;]*\bsos\b/i;
const NAMES_A_DAC = /(^|[;\s])\.cordll\b/i;

/** Left to itself, the engine would take a DAC from beside the dump. So it is given ours, or stays as it is until the user names one. */
export function prepareForSos(target: Target, command: string): void {
  const { engine } = target;
  const dacPath = LOADS_SOS.test(command) ? clrOf(target)?.files.dacPath : undefined;
  // A semicolon would end our command and start another.
  const folder = dacPath?.includes(';') === false ? dirname(dacPath) : undefined;
  if (folder || NAMES_A_DAC.test(command)) engine.control.RemoveEngineOptions(C.DEBUG_ENGOPT_DISABLE_MANAGED_SUPPORT);
  if (folder) attempt(() => engine.command(`.cordll -lp ${folder}`));
}
