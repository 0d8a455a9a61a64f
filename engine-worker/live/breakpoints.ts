// The session's breakpoints: one list for everyone, bound again whenever modules come and go.
import { messageOf } from '../../common/errors/error';
import { badBreakpoint, noSuchBreakpoint } from '../../common/errors/target';
import { hex } from '../../common/hex';
import * as C from '../com/constants.generated';
import { link } from '../io/link';
import { logIoctl } from '../kernel/ioctl';
import type { Args, Breakpoint, BreakpointSpec, Result } from '../../protocol';
import { addressOf, checkOperand, tryAddress } from '../target/operands';
import type { Target } from '../target/target';
import { Describer } from '../values/describe';
import { Evaluator } from '../values/evaluate';
import { levelOf } from './inline-frames';
import { functionAddresses, lineAddresses } from './locations';
import { siteKey, type Site, type Traps } from './traps';

interface Entry {
  spec: BreakpointSpec;
  shown: Breakpoint;
  sites: Site[];
  /** The engine's id for one that a raw command made. */
  foreign?: number;
}

const DEBUG_REGISTERS = 4;
const MOST_BREAKPOINTS = 2000;
const ACCESS = { write: C.DEBUG_BREAK_WRITE, read_write: C.DEBUG_BREAK_READ | C.DEBUG_BREAK_WRITE, execute: C.DEBUG_BREAK_EXECUTE };
const HITS = /^\s*(>=|<=|==?|>|<|%)?\s*(\d+)\s*$/;

function countMatches(hits: string | undefined, count: number): boolean {
  const [, operator = '>=', digits = '0'] = HITS.exec(hits ?? '') ?? [];
  const limit = Number(digits);
  return (
    { '>=': count >= limit, '>': count > limit, '<=': count <= limit, '<': count < limit, '%': count % limit === 0 }[operator] ??
    count === limit
  );
}

export class Breakpoints {
  private entries: Entry[] = [];
  private lastId = 0;

  constructor(
    private readonly target: Target,
    private readonly traps: Traps,
  ) {}

  get list(): Breakpoint[] {
    return this.entries.map(({ shown }) => shown);
  }

  get sites(): Site[] {
    return this.entries.flatMap(({ sites, foreign }) => (foreign === undefined ? sites : []));
  }

  /** Those of raw commands too. */
  get allSites(): Site[] {
    return this.entries.flatMap(({ sites }) => sites);
  }

  get dependOnModules(): boolean {
    return this.entries.some(({ spec }) => !spec.watch);
  }

  private get process(): number {
    return this.target.isKernel ? 0 : this.target.threads.current.process.id;
  }

  private evaluating<T>(work: (evaluator: Evaluator, describer: Describer) => T): T {
    using describer = new Describer(this.target, { editor: true });
    return work(new Evaluator(this.target, describer.arena, 'none'), describer);
  }

  /** A range takes one debug register for each aligned piece of it. */
  private watchSites({ expression = '', watch }: BreakpointSpec, frame: number | undefined): Site[] {
    const { target, process } = this;
    target.stacks.enter(frame);
    const variable =
      /^(0x|\d|@|poi\()/.test(expression) || watch!.access === 'execute'
        ? undefined
        : this.evaluating((evaluator) =>
            evaluator.guarded(expression, () => {
              const { referent } = evaluator.run(expression).datum;
              return referent.address === undefined && referent.type.kind === 'pointer' && !referent.storage.variable
                ? referent.pointee
                : referent;
            }),
          );
    if (variable && variable.address === undefined)
      throw badBreakpoint(`${expression} is in a register, not in memory`, 'Use a conditional breakpoint, or an unoptimised build.');
    const start = variable?.address ?? addressOf(target, expression, frame);
    const end = start + BigInt(watch!.access === 'execute' ? 1 : (watch!.size ?? (variable?.type.size || 4)));
    const free = DEBUG_REGISTERS - this.allSites.filter((site) => site.watch).length;
    const sites: Site[] = [];
    for (let address = start; address < end; address += BigInt(sites.at(-1)!.watch!.size)) {
      const size = [8, 4, 2, 1].find(
        (bytes) => bytes <= target.memory.pointerSize && address % BigInt(bytes) === 0n && address + BigInt(bytes) <= end,
      )!;
      if (sites.push({ process, address, watch: { size, access: ACCESS[watch!.access] } }) > free) {
        throw badBreakpoint(
          `the processor has ${DEBUG_REGISTERS} debug registers of up to ${target.memory.pointerSize} aligned bytes each, and ${free} are free`,
          'Watch fewer bytes, or clear another data breakpoint.',
        );
      }
    }
    return sites;
  }

  /** Finds a breakpoint's addresses in the current process. */
  private bind(entry: Entry, first: boolean, frame?: number): void {
    const { target, process } = this;
    const { file, line, expression = '', ioctl } = entry.spec;
    const byLine = file === undefined ? undefined : lineAddresses(target, file, line ?? 1);
    let addresses = byLine?.addresses ?? (ioctl ? undefined : functionAddresses(target, checkOperand(expression)));
    if (!addresses) {
      // A register or a plain address means something only now; a module's name may at any time.
      if (!first && !expression.includes('!')) return;
      const address = expression.includes('!') ? tryAddress(target, expression, frame) : addressOf(target, expression, frame);
      if (address !== undefined && !target.isKernel && !target.memory.exact(address, 1))
        throw badBreakpoint(`there is no memory at ${hex(address)}`, 'Check the address; bare numbers are decimal.');
      addresses = address === undefined ? [] : [address];
    }
    entry.sites = [...entry.sites.filter((site) => site.process !== process), ...addresses.map((address) => ({ process, address }))];
    const pending = byLine
      ? byLine.known
        ? 'No code is at or after this line in the modules loaded so far.'
        : 'No module loaded so far has symbols for this file.'
      : 'No module loaded so far has this symbol.';
    entry.shown = {
      ...entry.shown,
      line: byLine?.line ?? entry.shown.line,
      ...this.binding(entry.sites),
      message: entry.sites.length ? undefined : `${pending} It binds when one does.`,
    };
  }

  private binding(sites: Site[]): Pick<Breakpoint, 'bound' | 'addresses'> {
    return { bound: sites.length > 0, addresses: sites.slice(0, 16).map(({ address }) => hex(address)) };
  }

  bindAll(): void {
    for (const entry of this.entries.filter(({ spec, foreign }) => !spec.watch && foreign === undefined)) {
      const before = JSON.stringify(entry.shown);
      try {
        this.bind(entry, false);
      } catch (error) {
        entry.shown.message = messageOf(error);
      }
      if (JSON.stringify(entry.shown) !== before) link.emit({ type: 'breakpoint', change: 'changed', breakpoint: entry.shown });
    }
  }

  private create(spec: BreakpointSpec, by: string, frame: number | undefined): Entry {
    if (this.entries.length >= MOST_BREAKPOINTS) throw badBreakpoint(`there are ${MOST_BREAKPOINTS} already`, 'Clear some.');
    if (spec.hits !== undefined && !HITS.test(spec.hits))
      throw badBreakpoint(`the hit count ${JSON.stringify(spec.hits)} is not valid`, 'Write 5, >=5, >5, ==5, <5, <=5 or %5.');
    if (spec.condition) this.evaluating((evaluator) => evaluator.parse(spec.condition!));
    const sites = spec.watch ? this.watchSites(spec, frame) : [];
    this.lastId = Math.max(this.lastId + 1, spec.id ?? 0);
    const entry: Entry = { spec, sites, shown: { id: this.lastId, by, ...spec, hit_count: 0, ...this.binding(sites) } };
    if (!spec.watch) this.bind(entry, true, frame);
    return entry;
  }

  private remove(entry: Entry): void {
    this.entries = this.entries.filter((other) => other !== entry);
    if (entry.foreign !== undefined) this.traps.removeForeign(entry.foreign);
    if (!entry.spec.entry) link.emit({ type: 'breakpoint', change: 'removed', breakpoint: entry.shown });
  }

  /** With `lenient`, one that cannot be set comes back unbound with the reason, and an unknown id is passed over. */
  change({ remove = [], add = [], by, lenient, frame }: Args<'change_breakpoints'>): Result<'change_breakpoints'> {
    const unknown = remove === 'all' || lenient ? undefined : remove.find((id) => !this.entries.some(({ shown }) => shown.id === id));
    if (unknown !== undefined) throw noSuchBreakpoint(unknown);
    const removed = this.entries.filter(({ shown }) => remove === 'all' || remove.includes(shown.id));
    for (const entry of removed) this.remove(entry);
    const breakpoints = add.map((spec): Breakpoint => {
      try {
        const entry = this.create(spec, by, frame);
        this.entries.push(entry);
        if (!spec.entry) link.emit({ type: 'breakpoint', change: spec.id ? 'changed' : 'added', breakpoint: entry.shown });
        return entry.shown;
      } catch (error) {
        if (!lenient) throw error;
        return {
          ...spec,
          id: ++this.lastId,
          by,
          bound: false,
          addresses: [],
          hit_count: 0,
          message: this.target.engine.explain(error, 'set the breakpoint').message,
        };
      }
    });
    return { breakpoints, removed: removed.map(({ shown }) => shown.id) };
  }

  /** Raw commands make and remove breakpoints too. */
  reconcile(by: string): void {
    const { lost, foreign } = this.traps.survey();
    const gone = new Set(lost.map(siteKey));
    for (const entry of this.entries) {
      const isGone =
        entry.foreign === undefined
          ? entry.sites.length > 0 && entry.sites.every((site) => gone.has(siteKey(site)))
          : !foreign.some(({ id }) => id === entry.foreign);
      if (isGone) this.remove(entry);
    }
    for (const { id, address, expression, data } of foreign) {
      const sites = address === undefined ? [] : [{ process: this.process, address, watch: data ? { size: 1, access: 0 } : undefined }];
      const known = this.entries.find((entry) => entry.foreign === id);
      const spec: BreakpointSpec = { expression: expression ?? hex(address ?? 0n), watch: data ? { access: 'read_write' } : undefined };
      const shown = { id: known?.shown.id ?? ++this.lastId, by, hit_count: 0, ...known?.shown, ...spec, ...this.binding(sites) };
      if (known) Object.assign(known, { sites, shown });
      else
        link.emit({
          type: 'breakpoint',
          change: 'added',
          breakpoint: this.entries[this.entries.push({ spec, shown, sites, foreign: id }) - 1]!.shown,
        });
    }
  }

  private log(message: string): void {
    const text = message.replace(
      /\\([{}])|\{([^{}]+)\}/g,
      (_, brace?: string, expression?: string) =>
        brace ??
        this.evaluating((evaluator, describer) => {
          try {
            const { value, display } = describer.value({ name: '', ...evaluator.run(expression!) }, 0);
            return typeof value === 'string' && display?.endsWith('"') ? value : (display ?? '');
          } catch (error) {
            return `<${messageOf(error)}>`;
          }
        }),
    );
    link.emit({ type: 'output', category: 'log', text: `${text}\n` });
  }

  /** The breakpoints at a trap that want a stop, and a remark about a condition that failed. */
  hit(engineId: number): { stopping: Breakpoint[]; remark?: string } {
    const site = this.traps.siteOf(engineId);
    const here = this.entries.filter(({ sites, foreign }) =>
      site ? foreign === undefined && sites.some((own) => siteKey(own) === siteKey(site)) : foreign === engineId,
    );
    let remark: string | undefined;
    const stopping = here.filter((entry) => {
      const { condition, log, hits, ioctl } = entry.spec;
      if (condition || log) this.target.stacks.enter(levelOf(this.target, entry.shown));
      try {
        if (condition && !this.evaluating((evaluator) => evaluator.test(condition))) return false;
      } catch (error) {
        // Passing over it in silence would look like a condition that is never true.
        return (remark = `The breakpoint's condition failed: ${messageOf(error)}`);
      }
      if (!countMatches(hits, ++entry.shown.hit_count)) return false;
      if (ioctl) logIoctl(this.target);
      else if (log) this.log(log);
      if (entry.spec.entry) this.remove(entry);
      return !log && !ioctl;
    });
    return { stopping: stopping.map(({ shown }) => shown), remark };
  }
}
