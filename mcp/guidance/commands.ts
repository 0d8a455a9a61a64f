import type { CommandEntry } from '../../analysis/commands/catalogue';
import { checkCommandLine } from '../../sessions/access/gate';
import type { Access } from '../../sessions/access/actor';

/** The gate itself is asked, so the catalogue cannot disagree with it. */
export function accessFor(command: string): Access {
  for (const level of ['inspect', 'debug'] as const) {
    try {
      checkCommandLine(command, level === 'inspect');
      return level;
    } catch {
      // It needs more.
    }
  }
  return 'full';
}

export function describeCommand({ id, name, syntax, example, targets, summary, tool, extension }: CommandEntry): Record<string, unknown> {
  return {
    id,
    command: name,
    summary,
    syntax,
    example,
    targets,
    access: accessFor(example),
    tool,
    needs_extensions: extension || undefined,
  };
}
