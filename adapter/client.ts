import { randomUUID } from 'node:crypto';
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import type { Wording } from '../common/errors/remedy';
import { noSession, staleHandle } from '../common/errors/session';
import type { TaskOptions } from '../common/progress';
import { stripEscapes } from '../common/text';
import { ownerOf, type Actor } from '../sessions/access/actor';
import type { Handle } from '../sessions/handle';
import type { LaunchSpec, Where } from '../protocol';
import type { Registry } from '../sessions/registry';
import { BreakpointLists } from './breakpoint-lists';
import type { Configuration } from './configuration';

/** What a frame id, a variables reference or a source reference stands for. */
export interface Reference extends Where {
  scope?: 'arguments' | 'locals' | 'registers';
  /** The worker's reference to a value. */
  ref?: number;
  /** Of a call to step into, or a line to jump to. */
  address?: string;
}

export type FramePlace = Required<Pick<Where, 'thread' | 'frame'>>;

export interface Channel {
  event(name: string, body?: object): void;
  /** A reverse request; resolves with whether it succeeded. */
  request(command: string, args: object): Promise<boolean>;
  /** Resolves once the editor has taken all that has been sent to it. */
  untilTaken(): PromiseLike<unknown>;
}

/** One editor's view of one session: what the request handlers share. */
export class Client {
  readonly actor: Actor = { kind: 'person', id: `editor ${randomUUID().slice(0, 8)}`, access: 'full' };
  readonly owner = ownerOf(this.actor);
  abilities: Partial<Dap.InitializeRequestArguments> = {};
  configuration: Configuration = {};
  /** Where the configuration's relative paths start, if not in the current folder. */
  workspace?: string;
  attached?: Handle;
  /** The session is someone else's, and outlives this view of it. */
  joined = false;
  /** The editor has sent its breakpoints and said that it is done. */
  listsSent = false;
  /** Stops are shown only then: not the initial break, of the first start or of a restart. */
  configured = false;
  hex = false;
  /** The last stop that was shown is an earlier moment. */
  inPast = false;
  readonly breakpoints = new BreakpointLists(this);
  /** For each file of a PDB that has been shown: where it is here, and whether that differs from the one that was compiled. */
  readonly checkedSources = new Map<string, { path: string; differs: boolean } | undefined>();
  /** Of a dump, once it has been asked for. */
  blame?: Promise<FramePlace | undefined>;
  threads: Dap.Thread[] = [];
  /** The console that the program was launched with, which a restart uses again. */
  console?: { kind: string; spec: Pick<LaunchSpec, 'console'> };
  /** For a program whose console is a terminal. */
  terminal?: { write(text: string, written?: () => void): void; resume(): void };
  readonly cleanups: (() => void)[] = [];
  private references = new Map<number, Reference>();
  private referenceEpoch = -1;
  private lastReference = 0;

  constructor(
    readonly registry: Registry,
    readonly channel: Channel,
    /** How to start the `firstchance` command. */
    readonly cli: string[],
    /** How remedies are put to this editor's user. */
    readonly wording: Wording,
  ) {}

  get handle(): Handle {
    if (!this.attached) throw noSession();
    return this.attached;
  }

  private get current(): Map<number, Reference> {
    if (this.referenceEpoch !== this.handle.session.epoch) this.references = new Map();
    this.referenceEpoch = this.handle.session.epoch;
    return this.references;
  }

  /** Numbers are never reused, so one from an earlier stop cannot reach another object. */
  refer(reference: Reference): number {
    this.lastReference++;
    this.current.set(this.lastReference, reference);
    return this.lastReference;
  }

  resolve(id: number | undefined): Reference {
    const reference = id === undefined ? {} : this.current.get(id);
    if (!reference) throw staleHandle('frame or variable');
    return reference;
  }

  /** Writes a line in the Debug Console. */
  say(text: string, category = 'console'): void {
    this.channel.event('output', { category, output: `${stripEscapes(text)}\n` });
  }

  /** Resolves once the output so far has reached the Debug Console, or the program's terminal. */
  async untilShown(): Promise<void> {
    await this.channel.untilTaken();
    await new Promise<void>((resolve) => (this.terminal ? this.terminal.write('', resolve) : resolve()));
  }

  /** For a resume that the editor did not ask for with a request of its own. */
  showRunning(): void {
    this.channel.event('continued', { threadId: 0, allThreadsContinued: true });
  }

  refreshVariables(): void {
    if (this.abilities.supportsInvalidatedEvent && this.handle.session.state === 'stopped')
      this.channel.event('invalidated', { areas: ['variables'] });
  }

  /** cppvsdbg's `logging` switches. */
  logs(what: string, byDefault = true): boolean {
    return Boolean(this.configuration.logging?.[what] ?? byDefault);
  }

  /** Lines are counted from 1 unless the editor says otherwise. */
  get lineShift(): number {
    return this.abilities.linesStartAt1 === false ? 1 : 0;
  }
}

export type RequestHandler = (args: never, client: Client, task: TaskOptions) => object | void | Promise<object | void>;

/** A group of requests, with the capabilities that they bring, so that none is advertised without its handler. */
export interface Feature {
  capabilities?: Dap.Capabilities;
  requests: Record<string, RequestHandler>;
}
