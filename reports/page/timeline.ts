import { documentOf } from './document';
import { html, type Html } from './html';

export interface Timeline {
  start: string;
  end: string;
  position?: string;
  threads: { id: number; from: string; to: string }[];
  marks: { kind: 'module' | 'exception' | 'bookmark'; label: string; position: string }[];
}

/** Shapes are drawn to the right of their place, so the last percent of the width is kept for them. */
const SCALE = 0.99;

/** A position is `sequence:steps`, in hex. */
const sequenceOf = (position: string): bigint => BigInt(`0x${position.split(':')[0]}`);

/** A click names a mark by its index, or a percentage of the trace. */
export function renderTimeline({ start, end, position, threads, marks }: Timeline): string {
  const span = sequenceOf(end) - sequenceOf(start) || 1n;
  const share = (at: string): number => Math.min(100, Math.max(0, Number(((sequenceOf(at) - sequenceOf(start)) * 10_000n) / span) / 100));
  const cursor = position && html`<rect class="alarm" x="${share(position) * SCALE}%" width="2" height="14"></rect>`;
  const row = (label: string, shapes: Html | Html[]): Html =>
    html`<tr><th>${label}</th><td><svg height="14">${shapes}${cursor}</svg></td></tr>`;
  const ruler = Array.from(
    { length: 101 },
    (_, percent) =>
      html`<rect data-action="percent" data-index="${percent}" x="${percent * SCALE}%" width="1%" height="14" opacity="0.2"><title>${percent}%</title></rect>`,
  );
  const lane = (kind: string): Html[] =>
    marks.flatMap((mark, index) =>
      mark.kind === kind
        ? [
            html`<rect data-action="mark" data-index="${index}" x="${share(mark.position) * SCALE}%" y="2" width="6" height="10" rx="2"><title>${mark.label} at ${mark.position}</title></rect>`,
          ]
        : [],
    );
  const lives = threads.map(({ id, from, to }) =>
    row(`Thread ${id}`, html`<rect x="${share(from)}%" y="4" width="${Math.max(0.5, share(to) - share(from))}%" height="6" rx="3"></rect>`),
  );
  const rows = [
    row('Seek', ruler),
    row('Exceptions', lane('exception')),
    row('Modules', lane('module')),
    row('Bookmarks', lane('bookmark')),
    ...lives,
  ];
  return documentOf(
    'Timeline',
    html`<p>At <b>${position}</b> <span class="dim">in ${start} to ${end}</span></p><table>${rows}</table><nav><button data-action="bookmark">Bookmark this position</button></nav>`,
    true,
  );
}
