// Durations and points in time: the standard library's, and Windows'.
import { dateText, durationText, fileTimeText, type Period } from '../../../analysis/expression/times';
import { splitTemplate } from '../../../analysis/expression/type-names';
import type { Datum } from '../datum';
import { showScalar } from '../scalars';
import type { View } from './view';

function ticksOf(duration: Datum | undefined): { count: Datum; period: Period } | undefined {
  const count = duration?.find('_MyRep', '__r');
  const [, numerator, denominator] = /ratio<(\d+)\w*, ?([1-9]\d*)\w*>/.exec(duration?.type.name ?? '') ?? [];
  if (!count || count.type.kind === 'struct' || !numerator || !denominator) return undefined;
  return { count, period: { numerator: BigInt(numerator), denominator: BigInt(denominator) } };
}

export function duration(datum: Datum | undefined): View | undefined {
  const ticks = ticksOf(datum);
  if (!ticks) return undefined;
  const { value, display } = showScalar(ticks.count, {});
  return { shown: { value, display: durationText(display, ticks.period), saysMore: true }, methods: { count: ticks.count } };
}

/** Only the system clock's epoch is fixed, at 1970. */
export function timePoint(datum: Datum): View | undefined {
  const sinceEpoch = datum.find('_MyDur', '__d');
  const ticks = ticksOf(sinceEpoch);
  const elapsed = duration(sinceEpoch)?.shown;
  if (!sinceEpoch || !ticks || !elapsed) return undefined;
  const isDate = splitTemplate(datum.type.name).args[0]?.endsWith('::system_clock') && ticks.count.type.kind === 'int';
  const date = isDate ? dateText(ticks.count.integer, ticks.period) : undefined;
  const shown = date ? { value: date, display: date } : { ...elapsed, display: `${elapsed.display} since its clock's epoch` };
  return { shown, methods: { time_since_epoch: sinceEpoch } };
}

export function calendarDate(datum: Datum): View | undefined {
  const parts = [datum.find('_Year._Year', '_M_y._M_y'), datum.find('_Month._Month', '_M_m._M_m'), datum.find('_Day._Day', '_M_d._M_d')];
  if (parts.includes(undefined)) return undefined;
  const value = parts.map((part) => String(part!.integer).padStart(2, '0')).join('-');
  return { shown: { value, display: value } };
}

function fileTime(datum: Datum): View | undefined {
  const low = datum.member('dwLowDateTime');
  const high = datum.member('dwHighDateTime');
  const display = low && high && fileTimeText((high.integer << 32n) | low.integer);
  return display ? { display } : undefined;
}

/** It does not say in which time zone it is. */
function systemTime(datum: Datum): View | undefined {
  if (!datum.member('wMilliseconds')) return undefined;
  const field = (name: string, digits = 2): string => String(datum.member(name)?.integer).padStart(digits, '0');
  const date = `${field('wYear', 4)}-${field('wMonth')}-${field('wDay')}`;
  return { display: `${date} ${field('wHour')}:${field('wMinute')}:${field('wSecond')}.${field('wMilliseconds', 3)}` };
}

export function windowsTime(datum: Datum): View | undefined {
  if (datum.type.name === '_FILETIME') return fileTime(datum);
  return datum.type.name === '_SYSTEMTIME' ? systemTime(datum) : undefined;
}
