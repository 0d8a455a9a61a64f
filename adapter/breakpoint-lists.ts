// What the editor knows of the session's breakpoints: its own, which it sends as whole lists, and other callers'.
//
// VS Code adopts a breakpoint that is announced with a source and a line. It keeps only the line, and from then on sends it
// back as the person's own, to every debug session. So only another's *plain* line breakpoint is announced that way, and is known
// when it comes back. One with a condition or a message is announced with no place, and the Sessions view shows it.
import { resolve } from 'node:path';
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { baseName, stripEscapes } from '../common/text';
import type { Breakpoint, BreakpointSpec } from '../protocol';
import { ownerOf } from '../sessions/access/actor';
import { changeBreakpoints } from '../sessions/actions/stops';
import type { Handle } from '../sessions/handle';
import { localSource } from '../symbols/source';
import { describeBreakpoint } from './breakpoint-text';

/** A source file, or a kind that has no file. */
export type List = { path: string } | 'functions' | 'instructions' | 'data';

interface Editor {
  readonly handle: Handle;
  readonly lineShift: number;
  readonly channel: { event(name: string, body: object): void };
}

/** A breakpoint in one of the editor's lists. */
interface Member {
  id: number;
  /** As the editor sends it, whatever line it has bound to. */
  spec: BreakpointSpec;
  /** It is another caller's. */
  adopted?: boolean;
}

/** VS Code writes a drive's letter in either case. Paths that differ in more are different lists to it, even on Windows. */
function keyOf(list: List): string {
  if (typeof list === 'string') return list;
  return resolve(list.path).replace(/^[a-z]:/, (drive) => drive.toUpperCase());
}

const identity = ({ line, expression, condition, hits, log, watch, snapshot }: BreakpointSpec): string =>
  JSON.stringify([line ?? expression, condition, hits, log, watch, snapshot]);

const isPlain = ({ condition, hits, log, snapshot }: BreakpointSpec): boolean => !condition && !hits && !log && !snapshot;

export class BreakpointLists {
  private readonly lists = new Map<string, Member[]>();
  /** Other callers' that the editor has been told of, adopted or not. */
  private readonly announced = new Set<number>();
  /** The editor's own paths for the files that it has named, by their lowercase names. */
  private readonly knownPaths = new Map<string, string>();
  private lastChange: Promise<unknown> = Promise.resolve();

  constructor(private readonly editor: Editor) {}

  private get members(): Member[] {
    return [...this.lists.values()].flat();
  }

  /** The file on this computer, for a line breakpoint. */
  private pathOf({ file, source_path: whole }: Breakpoint): string | undefined {
    if (!file) return undefined;
    const known = this.knownPaths.get(baseName(file).toLowerCase());
    const local = localSource(whole ?? file, this.editor.handle.session.sources);
    // MSVC often records a path in lower case, and the editor would take that for another file.
    const isKnown = local === undefined || resolve(local).toLowerCase() === known?.toLowerCase();
    return isKnown ? known : local;
  }

  private toDap(breakpoint: Breakpoint, path: string | undefined): Dap.Breakpoint {
    const { id, bound, pending, line, addresses, owner, by, message } = breakpoint;
    const isOwn = owner === ownerOf(this.editor.handle.actor);
    const whose = isOwn ? undefined : stripEscapes(`The ${by}'s: ${describeBreakpoint(breakpoint)}.`);
    const whyUnbound = pending ? 'pending' : 'failed';
    return {
      id,
      verified: bound,
      reason: bound ? undefined : whyUnbound,
      message: [whose, message].filter(Boolean).join(' ') || undefined,
      instructionReference: addresses[0],
      ...(path && line && { source: { name: baseName(path), path }, line: line - this.editor.lineShift }),
    };
  }

  private send(reason: 'new' | 'changed' | 'removed', breakpoint: Dap.Breakpoint): void {
    this.editor.channel.event('breakpoint', { reason, breakpoint });
  }

  /**
   * Makes one list what the editor has sent. Those that have not changed are kept, with their hit counts.
   * The editor does not wait for one answer before it sends again, so each change waits for the one before.
   */
  replace(list: List, specs: BreakpointSpec[]): Promise<Dap.Breakpoint[]> {
    if (typeof list !== 'string') this.knownPaths.set(baseName(list.path).toLowerCase(), list.path);
    // One that is adopted while this waits cannot be in it, and that does not mean that the person has removed it.
    const adoptedByNow = new Set(this.lists.get(keyOf(list))?.filter(({ adopted }) => adopted));
    const change = this.lastChange.then(() => this.apply(list, specs, adoptedByNow));
    this.lastChange = change.catch(() => undefined);
    return change;
  }

  private async apply(list: List, specs: BreakpointSpec[], adoptedByNow: Set<Member>): Promise<Dap.Breakpoint[]> {
    const { handle } = this.editor;
    const key = keyOf(list);
    const current = new Map(handle.session.breakpoints.map((breakpoint) => [breakpoint.id, breakpoint]));
    const before = this.lists.get(key) ?? [];
    const left = before.filter((member) => !member.adopted || adoptedByNow.has(member));
    const kept = specs.map((spec) => {
      const index = left.findIndex((member) => current.has(member.id) && identity(member.spec) === identity(spec));
      return index < 0 ? undefined : left.splice(index, 1)[0];
    });
    const add = specs.filter((_, index) => !kept[index]);
    // To give another's breakpoint a condition is to set one's own on that line. The other's stays.
    const isRewritten = ({ adopted, spec }: Member): boolean => Boolean(adopted) && add.some(({ line }) => line === spec.line);
    const remove = left.filter((member) => !isRewritten(member)).map(({ id }) => id);

    // They leave the list first. If the editor were told of their removal, it would delete one that the person has only unticked.
    this.lists.set(
      key,
      before.filter((member) => !left.includes(member)),
    );
    const isChanged = remove.length > 0 || add.length > 0;
    const added = isChanged ? (await changeBreakpoints(handle, { remove, add, lenient: true })).breakpoints : [];
    this.lists.set(key, [...(this.lists.get(key) ?? []), ...added.map(({ id }, index) => ({ id, spec: add[index]! }))]);

    const path = typeof list === 'string' ? undefined : list.path;
    return kept.map((member) => this.toDap(member ? current.get(member.id)! : added.shift()!, path));
  }

  /** Puts another's breakpoint into the editor's list for its file, if nothing of it is lost there. Returns the file. */
  private offerForAdoption(breakpoint: Breakpoint): string | undefined {
    const { id, line } = breakpoint;
    const path = this.pathOf(breakpoint);
    if (!path || !isPlain(breakpoint)) return undefined;
    const members = this.lists.get(keyOf({ path })) ?? [];
    // The editor keeps one breakpoint for a line, and would drop this one.
    const lineOf = (member: Member): number | undefined =>
      this.editor.handle.session.breakpoints.find((other) => other.id === member.id)?.line;
    if (members.some((member) => member.spec.line === line || lineOf(member) === line)) return undefined;
    this.lists.set(keyOf({ path }), [...members, { id, spec: { line }, adopted: true }]);
    return path;
  }

  /** Tells the editor of another's breakpoint, or of a change to one that it knows. */
  show(breakpoint: Breakpoint): void {
    const { id, owner } = breakpoint;
    if (this.members.some((member) => member.id === id)) return this.send('changed', this.toDap(breakpoint, this.pathOf(breakpoint)));
    // One of its own that is in no list is on its way there, or a raw command made it.
    if (owner === ownerOf(this.editor.handle.actor)) return;
    const path = this.offerForAdoption(breakpoint);
    const isNews = path !== undefined || !this.announced.has(id);
    this.announced.add(id);
    this.send(isNews ? 'new' : 'changed', this.toDap(breakpoint, path));
  }

  /** For a breakpoint that is gone from the session. */
  remove({ id, lost }: Pick<Breakpoint, 'id' | 'lost'>): void {
    const member = this.members.find((candidate) => candidate.id === id);
    const wasAnnounced = this.announced.delete(id);
    for (const [key, members] of this.lists)
      this.lists.set(
        key,
        members.filter((other) => other !== member),
      );
    // The person did not ask for this, so theirs stays in the editor, and says why it does nothing.
    if (lost && member && !member.adopted) this.send('changed', { id, verified: false, reason: 'failed', message: lost });
    else if (member || wasAnnounced) this.send('removed', { id, verified: false });
  }

  /** For when the editor leaves. It would keep the adopted ones, and set them in its next session as the person's. */
  takeBackAdopted(): void {
    for (const { id, adopted } of this.members) if (adopted) this.remove({ id });
  }
}
