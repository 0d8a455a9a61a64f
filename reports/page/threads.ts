// All threads in one picture: stacks grow upwards, and share a box for as long as they are the same.
import { counted, frameLabel, sourceLabel, threadNoun } from '../labels';
import type { ReportFrame, ThreadGroup, TriageReport } from '../schema';
import { isLock, waitLabel } from '../waits';
import { html, type Html } from './html';
import { foldedName, section } from './parts';

/** A choice: about two lines of a box. The rest are a click away. */
const IDS_SHOWN = 12;

/** `depth` counts from the outermost frame. */
const frameAt = ({ frames }: ThreadGroup, depth: number): ReportFrame | undefined => frames.at(-1 - depth);

function keyAt(group: ThreadGroup, depth: number): string | undefined {
  const frame = frameAt(group, depth);
  return frame && frameLabel(frame);
}

const threadsIn = (groups: ThreadGroup[]): number => groups.reduce((sum, { count }) => sum + count, 0);

function heading(report: TriageReport, groups: ThreadGroup[]): Html {
  const count = threadsIn(groups);
  const ids = groups.flatMap(({ threads }) => threads);
  const names = [...new Set(groups.flatMap((group) => group.names ?? []))];
  if (count === 1) return html`<b>${report.kind === 'kernel' ? 'Processor' : 'Thread'} ${ids[0]}</b> ${names[0]}`;
  const list = (items: (string | number)[]): Html | string =>
    items.length > IDS_SHOWN
      ? html`<details><summary>${items.slice(0, IDS_SHOWN).join(', ')} and ${items.length - IDS_SHOWN} more</summary>${items.slice(IDS_SHOWN).join(', ')}</details>`
      : items.join(', ');
  return html`<b>${counted(count, threadNoun(report))}</b><div class="ids dim">${list(ids)}</div>${names.length > 0 && html`<div class="ids dim">Named ${list(names)}</div>`}`;
}

/** The locks that these threads wait for. Idle threads wait for other things. */
function lockWaits({ waits = [], deadlock = [] }: TriageReport, groups: ThreadGroup[]): Html[] {
  const ids = new Set(groups.flatMap(({ threads }) => threads));
  return waits
    .filter((wait) => ids.has(wait.thread) && (isLock(wait) || deadlock.includes(wait.thread)))
    .slice(0, IDS_SHOWN)
    .map((wait) => html`<div class="wait">${waitLabel(wait)}</div>`);
}

function frameRow(frame: ReportFrame): Html {
  const title = [frame.module, sourceLabel(frame)].filter(Boolean).join(' ');
  const repeats = frame.recursion && html`<span class="tag">${frame.recursion.times} times</span>`;
  return html`<div class="code ${frame.file ? '' : 'dim'}" title="${title}">${foldedName(frame.function ?? frameLabel(frame))}${repeats}</div>`;
}

function branches(report: TriageReport, groups: ThreadGroup[], depth: number): Html {
  const byFrame = new Map<string | undefined, ThreadGroup[]>();
  for (const group of groups) {
    const key = keyAt(group, depth);
    if (!byFrame.has(key)) byFrame.set(key, []);
    byFrame.get(key)!.push(group);
  }
  return html`<div class="tree">${[...byFrame.values()].map((members) => branch(report, members, depth))}</div>`;
}

/** A box of the frames that the groups share from `depth` on. What they go on to is inside it, above those. */
function branch(report: TriageReport, groups: ThreadGroup[], depth: number): Html {
  const first = groups[0]!;
  let end = depth;
  while (keyAt(first, end) && groups.every((group) => keyAt(group, end) === keyAt(first, end))) end++;
  const frames = Array.from({ length: end - depth }, (_, index) => frameAt(first, end - 1 - index)!);
  const deeper = groups.filter((group) => frameAt(group, end));
  const ending = groups.filter((group) => !frameAt(group, end));
  const rows = frames.length > 0 ? frames.map(frameRow) : html`<div class="dim">The stack could not be read.</div>`;
  return html`<div class="branch ${groups.some(({ current }) => current) ? 'current' : ''}">${deeper.length > 0 && branches(report, deeper, end)}
<div class="node">${heading(report, groups)}${lockWaits(report, ending)}${rows}</div></div>`;
}

export function threadsSection(report: TriageReport): Html | undefined {
  const { thread_count: total, thread_groups: groups = [] } = report;
  if (total <= 1 || groups.length === 0) return undefined;
  const read = threadsIn(groups);
  const title = `${read < total ? `The first ${read} of ` : ''}${counted(total, threadNoun(report))}`;
  return section(title, branches(report, groups, 0));
}
