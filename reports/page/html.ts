import { stripEscapes } from '../../common/text';

/** Markup that we wrote. Everything else that enters a template is text. */
export class Html {
  constructor(readonly markup: string) {}
}

type Part = Html | string | number | false | undefined | Part[];

function render(part: Part): string {
  if (part instanceof Html) return part.markup;
  if (Array.isArray(part)) return part.map(render).join('');
  return part === false || part === undefined ? '' : stripEscapes(String(part)).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export function html(literals: TemplateStringsArray, ...parts: Part[]): Html {
  return new Html(literals.reduce((markup, literal, index) => markup + render(parts[index - 1]) + literal));
}
