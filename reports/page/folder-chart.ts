// The chart of dumps by day. Its columns are laid out here; the page's script gives them the heights that the filters leave.
import { dayOf } from '../buckets';
import type { TriagedDump } from '../inbox';
import { html, type Html } from './html';

const DAY = 24 * 3600_000;
/** Judged: a quiet fortnight is worth seeing. A longer gap is cut out, or one old dump would squeeze the rest to nothing. */
const LONGEST_GAP = 14;
/** As many dates as fit side by side in a narrow editor. */
const MOST_LABELS = 6;

/** Each day from the first dump's to the last's, with `undefined` for a gap that is cut out. */
export function chartDays(dumps: TriagedDump[]): (string | undefined)[] {
  const busy = [...new Set(dumps.flatMap(({ time }) => (time ? [dayOf(time)] : [])))].sort();
  return busy.flatMap((day, index) => {
    const previous = Date.parse(busy[index - 1] ?? day);
    const quiet = Math.max(0, (Date.parse(day) - previous) / DAY - 1);
    if (quiet > LONGEST_GAP) return [undefined, day];
    return [...Array.from({ length: quiet }, (_, step) => dayOf(new Date(previous + (step + 1) * DAY).toISOString())), day];
  });
}

export function chart(dumps: TriagedDump[]): Html | false {
  const days = chartDays(dumps);
  const spacing = Math.ceil(days.length / MOST_LABELS);
  // Counted back from the last day, which is the one that people look for.
  let nextLabel = days.length - 1;
  const columns: Html[] = [];
  for (const [index, day] of [...days.entries()].reverse()) {
    const hasLabel = day !== undefined && index <= nextLabel;
    if (hasLabel) nextLabel = index - spacing;
    columns.push(
      day === undefined
        ? html`<span class="gap" title="More than ${LONGEST_GAP} days with no dump"></span>`
        : html`<button class="day" data-day="${day}"><i class="new"></i><i class="known"></i>${hasLabel && html`<small>${day}</small>`}</button>`,
    );
  }
  const undated = dumps.filter(({ time }) => !time).length;
  return (
    days.length > 0 &&
    html`<h2>Crashes by day (UTC)</h2><div class="box chart"><p class="dim" id="peak"></p><div class="days">${columns.reverse()}</div></div>
${undated > 0 && html`<p class="dim">Not shown, for lack of a date: ${undated}.</p>`}`
  );
}
