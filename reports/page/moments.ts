// The Time Travel panel for a program's history: its moments, the newest first.
import { baseName } from '../../common/text';
import { frameLabel } from '../labels';
import type { ReportFrame } from '../schema';
import { documentOf } from './document';
import { html, type Html } from './html';

export interface ListedMoment {
  position?: string;
  reason: string;
  thread: number;
  frame?: ReportFrame;
}

/** The page is made again at each stop, so it lists only this many on each side of the position. */
const NEIGHBOURS = 100;

/** A click names a moment by its index. */
export function renderMoments(moments: ListedMoment[], current: number): string {
  const present = moments.length - 1;
  const link = (index: number, text: string | undefined): Html => html`<a href="#" data-action="moment" data-index="${index}">${text}</a>`;
  const row = ({ position, reason, thread, frame }: ListedMoment, index: number): Html => {
    const place = frame?.file && `${baseName(frame.file)}:${frame.line}`;
    const isCurrent = index === current;
    return html`<tr class="${isCurrent ? 'blamed' : ''}" aria-current="${String(isCurrent)}"><td>${link(index, position)}</td><td>${link(index, frame && (frame.function ?? frameLabel(frame)))}</td><td>${place}</td><td>${reason}</td><td>thread ${thread}</td><td>${index === present ? 'the present' : ''}</td></tr>`;
  };
  const first = Math.max(0, current - NEIGHBOURS);
  const last = Math.min(present, current + NEIGHBOURS);
  const rows = moments.slice(first, last + 1).map((moment, offset) => row(moment, first + offset));
  const heading =
    current === present
      ? html`<p>At the present. History has ${moments.length} ${moments.length === 1 ? 'moment' : 'moments'}.</p>`
      : html`<p><b>In the past</b>, at moment ${current + 1} of ${moments.length}. <button data-action="moment" data-index="${present}">Return to the Present</button></p>`;
  const newer = last < present && html`<p>${link(last + 1, `${present - last} newer`)}</p>`;
  const older = first > 0 && html`<p>${link(first - 1, `${first} older`)}</p>`;
  return documentOf('History', html`${heading}${newer}<table>${rows.reverse()}</table>${older}`, true);
}
