// The blamed frame's variables and the list of modules, as the cells that every rendering shows.
import { briefName } from './names';
import type { Blame, ReportModule, ReportVariable, TriageReport } from './schema';

function valueText({ type = '', value, display, unavailable }: ReportVariable): string {
  if (unavailable) return `<${unavailable.replace('-', ' ')}>`;
  if (value === undefined) return display ?? '{}';
  // Addresses, large numbers and an enum's names are strings too.
  const isText = typeof value === 'string' && /char|string/i.test(type) && !/^0x[\da-f]+$/.test(value);
  const text = isText ? JSON.stringify(value) : String(value);
  if (display === undefined) return text;
  return display.startsWith(text) ? display : `${text} ${display}`;
}

export function variableRows(blame: Blame | undefined): [name: string, value: string, type: string][] {
  return (blame?.variables ?? []).map((variable) => [variable.name, valueText(variable), variable.type ?? '']);
}

export function variablesTitle({ blame }: TriageReport, frame = briefName(blame?.function ?? 'the blamed frame')): string {
  const { variables = [], variable_count: count = variables.length } = blame ?? {};
  const part = count > variables.length ? ` (${variables.length} of ${count})` : '';
  return `Variables of ${frame}${part}`;
}

export function moduleRows(modules: ReportModule[] = []): [name: string, base: string, version: string, symbols: string][] {
  return modules.map(({ name, base, version = '', symbols = '' }) => [name, base, version, symbols]);
}
