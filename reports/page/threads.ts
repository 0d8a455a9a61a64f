// All threads in one picture: stacks grow upwards, and share a box for as long as they are the same.
import { shorten } from '../../common/text';
import type { ReportFrame, ThreadGroup } from '../schema';
import { counted, frameLabel } from '../labels';
import { html, type Html } from './html';

// Choices that keep the picture legible.
const MOST_GROUPS = 40;
const LONGEST_LABEL = 44;

/** `depth` counts from the outermost frame. */
const frameAt = ({ frames }: ThreadGroup, depth: number): ReportFrame | undefined => frames.at(-1 - depth);
const keyAt = (group: ThreadGroup, depth: number): string | undefined => frameAt(group, depth) && frameLabel(frameAt(group, depth)!);

function branches(groups: ThreadGroup[], depth: number): Html {
  const keys = [...new Set(groups.map((group) => keyAt(group, depth)))].filter(Boolean);
  return html`<div class="tree">${keys.map((key) =>
    branch(
      groups.filter((group) => keyAt(group, depth) === key),
      depth,
    ),
  )}</div>`;
}

function branch(groups: ThreadGroup[], depth: number): Html {
  const first = groups[0]!;
  let end = depth + 1;
  while (keyAt(first, end) && groups.every((group) => keyAt(group, end) === keyAt(first, end))) end++;
  const frames = Array.from({ length: end - depth }, (_, index) => frameAt(first, end - 1 - index)!);
  const count = groups.reduce((sum, group) => sum + group.count, 0);
  const title = count === 1 ? `Thread ${first.threads[0]} ${first.names?.[0] ?? ''}` : counted(count, 'thread');
  const rows = frames.map(
    (frame) =>
      html`<div class="code ${frame.file ? '' : 'dim'}" title="${frameLabel(frame)}">${shorten(frame.function ?? frameLabel(frame), LONGEST_LABEL)}</div>`,
  );
  return html`<div class="branch">${groups.some((group) => keyAt(group, end)) && branches(groups, end)}<div class="node ${groups.some(({ current }) => current) ? 'current' : ''}"><div class="head">${title}</div>${rows}</div></div>`;
}

export const mergedStacks = (groups: ThreadGroup[]): Html => branches(groups.slice(0, MOST_GROUPS), 0);
