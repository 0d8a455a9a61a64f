// The engine reports success for a `!` command that it does not have. Only its extension warnings say otherwise.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Result } from '../../protocol';
import type { Target } from '../target/target';
import { engineFolder } from '../win32/load-engine';

function missingName(command: string, warnings: string): string | undefined {
  const [, bare] = /^No export (\S+) found/m.exec(warnings) ?? [];
  if (bare) return `!${bare}`;
  const [, library, name] = /^(.+) has no (\S+) export/m.exec(warnings) ?? [];
  if (name) return `!${library}.${name}`;
  // While it searches for a command, the engine also tries extensions that nobody has asked for.
  const named = [...command.matchAll(/(?:!|\.load(?:by)?\s+)"?([^\s;"]+)/gi)].map(([, word]) => word!.toLowerCase());
  const failed = [...warnings.matchAll(/Failed to load extension (\S+)/g)].map(([, extension]) => extension!);
  const wanted = failed.find((extension) => named.some((word) => `${word}.`.startsWith(`${extension.toLowerCase()}.`)));
  return wanted && `extension ${wanted}`;
}

export function missingExtension(target: Target, command: string, warnings: string): Result<'execute'>['missing'] {
  const name = missingName(command, warnings);
  // A debug server has an engine of its own.
  return name ? { name, engineHasNone: !target.isRemoteClient && !existsSync(join(engineFolder, 'winext')) } : undefined;
}
