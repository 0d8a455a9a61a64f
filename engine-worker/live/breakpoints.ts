// Everyone's breakpoints, each with its owner. They are bound again whenever modules come and go.
import { messageOf } from '../../common/errors/error';
import { badBreakpoint, noSuchBreakpoint } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { kindOfOwner, type Args, type Breakpoint, type BreakpointSpec, type Owner, type Result, type WatchedChange } from '../../protocol';
import { link } from '../io/link';
import { logIoctl } from '../kernel/ioctl';
import { addressOf, checkOperand, tryAddress } from '../target/operands';
import type { Target } from '../target/target';
import { checkConditions, evaluating, fillInMessage, isMeantForAnotherFunction, meetsHitCondition } from './breakpoint-conditions';
import { levelOf } from './inline-frames';
import { functionAddresses, lineAddresses } from './locations';
import { siteKey, type Site, type EngineBreakpoints } from './engine-breakpoints';
import { recreateBreakpoint, restoreFlags, saveBreakpoint } from './raw-breakpoints';
import { ownFrameIndex } from './own-frame';
import { WatchedValue } from './watched-values';
import { watchedRange, watchPieces } from './watches';

interface Entry {
  /** As it was asked for. Binding always starts from this. */
  spec: BreakpointSpec;
  shown: Breakpoint;
  sites: Site[];
  /** The engine's id for one that a raw command made. */
  rawId?: number;
  /** Of a data breakpoint. */
  value?: WatchedValue;
}

/** Where a breakpoint's code is in the current process, and what its owner is told about that. */
interface Location {
  addresses: bigint[];
  facts?: Pick<Breakpoint, 'line' | 'requested_line' | 'source_path'>;
  whyNone: string;
}

/** The engine writes every one into the target at each resume. This is far more than anyone sets by hand, and bounds a runaway caller. */
const MOST_BREAKPOINTS = 2000;
/** An inlined function may have hundreds, which would crowd out the rest of a result. */
const ADDRESSES_SHOWN = 16;

function bindingOf(sites: Site[]): Pick<Breakpoint, 'bound' | 'addresses'> {
  return { bound: sites.length > 0, addresses: sites.slice(0, ADDRESSES_SHOWN).map(({ address }) => hex(address)) };
}

function describe(id: number, owner: Owner, spec: BreakpointSpec, sites: Site[] = []): Breakpoint {
  return { id, by: kindOfOwner(owner), owner, ...spec, hit_count: 0, ...bindingOf(sites) };
}

/** The stop at the entry is no breakpoint to its user, so nobody is told of that one. */
function announce(change: 'added' | 'changed' | 'removed', breakpoint: Breakpoint): void {
  if (!breakpoint.entry) link.emit({ type: 'breakpoint', change, breakpoint });
}

/** What every turn of the target asks about the entries. */
interface Index {
  sites: Site[];
  allSites: Site[];
  /** Those that are ours to place, by `siteKey`. */
  bySite: Map<string, Entry[]>;
  areAllPlain: boolean;
}

function indexOf(entries: Entry[]): Index {
  const ours = entries.filter(({ rawId }) => rawId === undefined);
  const bySite = new Map<string, Entry[]>();
  for (const entry of ours) for (const key of new Set(entry.sites.map(siteKey))) bySite.set(key, [...(bySite.get(key) ?? []), entry]);
  return {
    sites: ours.flatMap(({ sites }) => sites),
    allSites: entries.flatMap(({ sites }) => sites),
    bySite,
    areAllPlain: entries.every(({ spec, rawId }) => !spec.watch && rawId === undefined),
  };
}

export class Breakpoints {
  private entries: Entry[] = [];
  /** Dropped whenever an entry comes, goes or moves. */
  private indexed?: Index;
  private lastId = 0;

  constructor(
    private readonly target: Target,
    private readonly engineBreakpoints: EngineBreakpoints,
  ) {}

  get list(): Breakpoint[] {
    return this.entries.map(({ shown }) => shown);
  }

  private get index(): Index {
    this.indexed ??= indexOf(this.entries);
    return this.indexed;
  }

  /** Those that are ours to place. The engine holds a raw command's by itself. */
  get sites(): Site[] {
    return this.index.sites;
  }

  /** Those of raw commands too. */
  get allSites(): Site[] {
    return this.index.allSites;
  }

  /** None is a watch, or a raw command's, which may be one. */
  get areAllPlain(): boolean {
    return this.index.areAllPlain;
  }

  get dependOnModules(): boolean {
    return this.entries.some(({ spec }) => !spec.watch);
  }

  private get process(): number {
    return this.target.isKernel ? 0 : this.target.threads.current.process.id;
  }

  private nextId(): number {
    this.lastId++;
    return this.lastId;
  }

  private locateLine(file: string, requested: number): Location {
    const { addresses, line, paths } = lineAddresses(this.target, file, requested);
    const whyNone =
      paths.length > 0
        ? 'No code is at or after this line in the modules loaded so far.'
        : 'No module loaded so far has symbols for this file.';
    if (line === undefined) return { addresses, whyNone };
    const isOneFile = paths.length === 1 && !paths[0]!.startsWith('*');
    const facts = { line, requested_line: line === requested ? undefined : requested, source_path: isOneFile ? paths[0] : undefined };
    return { addresses, facts, whyNone };
  }

  /** `undefined` when it is to stay where it is. */
  private locate({ file, line = 1, expression = '', ioctl }: BreakpointSpec, isNew: boolean, frame?: number): Location | undefined {
    const { target } = this;
    if (file !== undefined) return this.locateLine(file, line);
    const whyNone = 'No module loaded so far has this symbol.';
    // A dispatch routine's arguments are read from the registers, so there the prologue is not passed over.
    const addresses = ioctl ? undefined : functionAddresses(target, checkOperand(expression));
    if (addresses) return { addresses, whyNone };
    // A register or a plain address means something only when it is given; a module's name may at any time.
    const namesModule = expression.includes('!');
    if (!isNew && !namesModule) return undefined;
    const address = namesModule ? tryAddress(target, expression, frame) : addressOf(target, expression, frame);
    if (address === undefined || (!isNew && this.isUnloaded(address))) return { addresses: [], whyNone };
    if (!target.isKernel && !target.memory.exact(address, 1))
      throw badBreakpoint(`there is no memory at ${hex(address)}`, 'Check the address; bare numbers are decimal.');
    return { addresses: [address], whyNone };
  }

  private isUnloaded(address: bigint): boolean {
    const { modules, memory } = this.target;
    return Boolean(modules.at(address)?.unloaded) && !memory.exact(address, 1);
  }

  /** What is loaded there next may be another build, in which a plain address is the middle of an instruction. */
  private dropIfUnloaded(entry: Entry): void {
    if (!entry.sites.some(({ process, address }) => process === this.process && this.isUnloaded(address))) return;
    entry.sites = [];
    entry.shown = { ...entry.shown, ...bindingOf([]), message: 'The module at this address has been unloaded.' };
  }

  /** Finds a breakpoint's addresses in the current process, and keeps those in others. */
  private bind(entry: Entry, isNew: boolean, frame?: number): void {
    const { process } = this;
    this.indexed = undefined;
    const location = this.locate(entry.spec, isNew, frame);
    if (!location) return this.dropIfUnloaded(entry);
    const elsewhere = entry.sites.filter((site) => site.process !== process);
    entry.sites = [...elsewhere, ...location.addresses.map((address) => ({ process, address }))];
    const pending = entry.sites.length === 0;
    entry.shown = {
      ...entry.shown,
      ...location.facts,
      ...bindingOf(entry.sites),
      pending: pending || undefined,
      message: pending ? `${location.whyNone} It binds when one does.` : undefined,
    };
  }

  bindAll(): void {
    for (const entry of this.entries) {
      if (entry.spec.watch || entry.rawId !== undefined) continue;
      const before = JSON.stringify(entry.shown);
      try {
        this.bind(entry, false);
      } catch (error) {
        entry.shown.message = messageOf(error);
      }
      if (JSON.stringify(entry.shown) !== before) announce('changed', entry.shown);
    }
  }

  private placeWatch({ expression = '', watch }: BreakpointSpec, frame?: number): Pick<Entry, 'sites' | 'value'> {
    if (!watch) return { sites: [] };
    const { target, process } = this;
    const range = watchedRange(target, expression, watch, frame);
    const inUse = this.allSites.filter((site) => site.watch).length;
    const sites = watchPieces(range, watch, target.memory.pointerSize, inUse).map((piece) => ({ process, ...piece }));
    return { sites, value: watch.access === 'execute' ? undefined : new WatchedValue(target, range) };
  }

  /** Before the target runs. */
  refreshWatchedValues(): void {
    for (const { value, sites } of this.entries) if (value && sites[0]?.process === this.process) value.refresh();
  }

  private add(id: number, owner: Owner, spec: BreakpointSpec, frame?: number): Breakpoint {
    if (this.entries.length >= MOST_BREAKPOINTS) throw badBreakpoint(`there are ${MOST_BREAKPOINTS} already`, 'Clear some.');
    checkConditions(this.target, spec);
    const { sites, value } = this.placeWatch(spec, frame);
    const entry: Entry = { spec, sites, value, shown: describe(id, owner, spec, sites) };
    if (!spec.watch) this.bind(entry, true, frame);
    this.entries.push(entry);
    this.indexed = undefined;
    return entry.shown;
  }

  private remove(entry: Entry): void {
    this.entries = this.entries.filter((other) => other !== entry);
    this.indexed = undefined;
    if (entry.rawId !== undefined) this.engineBreakpoints.removeById(entry.rawId);
    announce('removed', entry.shown);
  }

  private whyNotSet(error: unknown): string {
    return this.target.engine.explain(error, 'set the breakpoint').message;
  }

  change({ owner, remove = [], add = [], lenient, frame }: Args<'change_breakpoints'>): Result<'change_breakpoints'> {
    if (remove !== 'own' && !lenient) {
      const unknown = remove.find((id) => !this.entries.some(({ shown }) => shown.id === id));
      if (unknown !== undefined) throw noSuchBreakpoint(unknown);
    }
    const removed = this.entries.filter(({ shown }) => (remove === 'own' ? shown.owner === owner : remove.includes(shown.id)));
    for (const entry of removed) this.remove(entry);
    const breakpoints = add.map((spec) => {
      const id = this.nextId();
      try {
        const breakpoint = this.add(id, owner, spec, frame);
        announce('added', breakpoint);
        return breakpoint;
      } catch (error) {
        if (!lenient) throw error;
        return { ...describe(id, owner, spec), message: this.whyNotSet(error) };
      }
    });
    return { breakpoints, removed: removed.map(({ shown }) => shown.id) };
  }

  restore({ breakpoints, lastId }: Args<'restore_breakpoints'>): Result<'restore_breakpoints'> {
    this.lastId = Math.max(this.lastId, lastId);
    for (const { id, owner, spec } of breakpoints) {
      try {
        announce('changed', this.add(id, owner, spec));
      } catch (error) {
        announce('removed', { ...describe(id, owner, spec), lost: this.whyNotSet(error) });
      }
    }
    return {};
  }

  /** Call it before a raw command of `owner`'s. The function that it returns undoes what the command did to others' breakpoints. */
  protectFrom(owner: Owner): (targetMoved: boolean) => void {
    const { target, engineBreakpoints } = this;
    const kept = this.entries
      .filter(({ shown }) => shown.owner !== owner)
      .flatMap((entry) => {
        const ids = entry.rawId === undefined ? entry.sites.map((site) => engineBreakpoints.idOf(site)) : [entry.rawId];
        return ids.map((id) => ({ entry, saved: id === undefined ? undefined : saveBreakpoint(target, id) }));
      });
    return (targetMoved) => {
      for (const { entry, saved } of kept) {
        if (!saved || restoreFlags(target, saved)) continue;
        // Ours are placed again at the next resume. A run may have used up a one-shot breakpoint, or unloaded its module.
        if (entry.rawId !== undefined && !targetMoved) entry.rawId = recreateBreakpoint(target, saved) ?? entry.rawId;
      }
    };
  }

  /** Takes note of the breakpoints that a raw command of `owner`'s has made or removed. */
  reconcile(owner: Owner): void {
    const { lost, foreign } = this.engineBreakpoints.survey();
    const cleared = new Set(lost.map(siteKey));
    const isGone = ({ rawId, sites, shown }: Entry): boolean => {
      if (rawId !== undefined) return !foreign.some(({ id }) => id === rawId);
      return shown.owner === owner && sites.length > 0 && sites.every((site) => cleared.has(siteKey(site)));
    };
    for (const entry of this.entries.filter(isGone)) this.remove(entry);
    for (const { id: rawId, address, expression, data } of foreign) {
      // Only that it takes a debug register matters here; the engine keeps its size and access.
      const watch = data ? { size: 1, access: 0 } : undefined;
      const sites = address === undefined ? [] : [{ process: this.process, address, watch }];
      const spec: BreakpointSpec = { expression: expression ?? hex(address ?? 0n), watch: data ? { access: 'read_write' } : undefined };
      const known = this.entries.find((entry) => entry.rawId === rawId);
      if (known) {
        known.sites = sites;
        known.shown = { ...known.shown, ...spec, ...bindingOf(sites) };
        continue;
      }
      const shown = { ...describe(this.nextId(), owner, spec, sites), raw: true };
      this.entries.push({ spec, shown, sites, rawId });
      announce('added', shown);
    }
    this.indexed = undefined;
  }

  private entriesAt(engineId: number): Entry[] {
    const site = this.engineBreakpoints.siteOf(engineId);
    if (!site) return this.entries.filter(({ rawId }) => rawId === engineId);
    return this.index.bySite.get(siteKey(site)) ?? [];
  }

  /** Enters the frame that the breakpoint's expressions mean, and returns its index. A write in memcpy is its caller's doing. */
  private enterFrameOf({ shown, value }: Entry): number {
    const frame = value ? ownFrameIndex(this.target) : levelOf(this.target, shown);
    this.target.stacks.enter(frame);
    return frame;
  }

  /** Counts the hit, logs, and says whether this breakpoint wants a stop. */
  private pass(entry: Entry): { stops: boolean; isHit?: boolean; remark?: string } {
    const { target } = this;
    const { condition, log, hits, ioctl } = entry.spec;
    const frame = condition || log ? this.enterFrameOf(entry) : 0;
    const addresses = entry.sites.map(({ address }) => address);
    if ((condition || log) && isMeantForAnotherFunction(target, entry.spec, addresses)) return { stops: false };
    try {
      if (condition && !evaluating(target, (evaluator) => evaluator.test(condition))) return { stops: false };
    } catch (error) {
      // Passing over it in silence would look like a condition that is never true.
      return { stops: true, remark: `The breakpoint's condition failed: ${messageOf(error)}` };
    }
    entry.shown.hit_count++;
    if (!meetsHitCondition(hits, entry.shown.hit_count)) return { stops: false };
    if (ioctl) logIoctl(target);
    else if (log)
      link.emit({ type: 'output', category: 'log', text: `${fillInMessage({ target, frame, count: entry.shown.hit_count }, log)}\n` });
    if (entry.spec.entry) this.remove(entry);
    return { stops: !log && !ioctl && !entry.spec.snapshot, isHit: true };
  }

  /** The breakpoints at these engine breakpoints that want a stop, and a remark about a condition that failed. Each is judged by itself. */
  hit(engineIds: number[]): { stopping: Breakpoint[]; snapshots: Breakpoint[]; watched: WatchedChange[]; remark?: string } {
    const stopping: Breakpoint[] = [];
    const snapshots: Breakpoint[] = [];
    const watched: WatchedChange[] = [];
    let remark: string | undefined;
    for (const entry of engineIds.flatMap((id) => this.entriesAt(id))) {
      const change = entry.value?.takeChange();
      const outcome = this.pass(entry);
      if (outcome.stops) stopping.push(entry.shown);
      if (outcome.stops && change) watched.push({ breakpoint: entry.shown.id, ...change });
      if (outcome.isHit && entry.spec.snapshot) snapshots.push(entry.shown);
      remark ??= outcome.remark;
    }
    return { stopping, snapshots, watched, remark };
  }
}
