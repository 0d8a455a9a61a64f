import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { renderText } from '../../reports/text';
import { badCase } from '../../common/errors/access';
import { messageOf } from '../../common/errors/error';
import { fileError } from '../../common/errors/files';
import { stripEscapes } from '../../common/text';
import { OPERATOR } from '../../sessions/access/actor';
import { CaseLog, caseFolder, createCase, readCase, readCaseInfo, type CaseRecord } from '../../sessions/cases/case';
import { caseMarkdown } from '../../sessions/cases/markdown';
import { execute } from '../../sessions/actions/raw';
import { triage } from '../../sessions/actions/triage';
import type { Handle } from '../../sessions/handle';
import { createRegistry } from '../service';
import { notice, print, printJson, stopSignal } from '../terminal';
import { TERMINAL_WORDING } from '../wording';

interface CaseFlags {
  symbols?: string[];
  json?: boolean;
}

/** `triage` is ours; the rest are the engine's. */
const DEFAULT_COMMANDS = ['triage', 'vertarget', '.lastevent', 'r', 'k 40', 'lm'];

export async function create(
  name: string,
  { problem, target, symbols, json }: CaseFlags & { problem: string; target: string },
): Promise<number> {
  try {
    statSync(target);
  } catch (error) {
    throw fileError(target, error);
  }
  const folder = caseFolder(name);
  const info = createCase(folder, {
    problem,
    target: resolve(target),
    symbols: symbols?.map((path) => (/[*;]/.test(path) ? path : resolve(path))),
  });
  await (json ? printJson({ ...info, folder }) : print(`${folder}\n`));
  return 0;
}

async function perform(handle: Handle, command: string, signal: AbortSignal): Promise<[result: unknown, text: string]> {
  if (command === 'triage') {
    const report = await triage(handle, {}, { signal, wording: TERMINAL_WORDING, detailed: true });
    return [report, renderText(report)];
  }
  const raw = await execute(handle, command, {}, { signal });
  return [raw, raw.output];
}

export async function run(name: string, commands: string[], { symbols = [], json }: CaseFlags): Promise<number> {
  const folder = caseFolder(name);
  const info = readCaseInfo(folder);
  if (!info.target)
    throw badCase(`The case ${name} has no dump of its own.`, 'It was made by recording; add to it with `firstchance mcp --case`.');
  const log = new CaseLog(folder, notice);
  const registry = createRegistry({ symbols: [...symbols, ...(info.symbols ?? [])] }, true);
  const signal = stopSignal();
  const results: Omit<CaseRecord, 'time' | 'by' | 'client'>[] = [];
  try {
    const handle = await registry.open(OPERATOR, { kind: 'file', path: info.target }, { signal });
    for (const command of commands.length ? commands : DEFAULT_COMMANDS) {
      const [outcome, text] = await perform(handle, command, signal).then(
        ([result, shown]) => [{ result }, shown] as const,
        (error: unknown) => [{ error: messageOf(error) }, `${messageOf(error)}\n`] as const,
      );
      results.push({
        session: handle.session.id,
        ...(command === 'triage' ? { call: command } : { call: 'execute', arguments: { command } }),
        ...outcome,
      });
      log.record(OPERATOR, results.at(-1)!);
      if (!json) await print(stripEscapes(`> ${command}\n${text}\n`));
    }
  } finally {
    await registry.close();
  }
  if (json) await printJson({ name: info.name, results });
  return results.some(({ error }) => error) ? 1 : 0;
}

export async function show(name: string, { json }: CaseFlags): Promise<number> {
  const found = readCase(caseFolder(name));
  await (json ? printJson(found) : print(caseMarkdown(found)));
  return 0;
}
