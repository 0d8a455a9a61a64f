// The engine's breakpoints. It does not merge two at one address, so users and steps share them here.
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { Target } from '../target/target';

export interface Site {
  process: number;
  address: bigint;
  /** For a debug register. */
  watch?: { size: number; access: number };
}

/** One that a raw command, such as `bp`, has made. */
export interface ForeignBreakpoint {
  id: number;
  address?: bigint;
  expression?: string;
  data: boolean;
}

/** Ours are numbered from here, so that `bp` in a console starts at 0 as usual. */
const FIRST_ID = 1000;

export const siteKey = ({ process, address, watch }: Site): string => `${process} ${hex(address)} ${watch?.size} ${watch?.access}`;

export class EngineBreakpoints {
  private readonly placed = new Map<string, { id: number; site: Site }>();
  private readonly everPlaced = new Set<bigint>();
  private lastId = FIRST_ID;

  constructor(private readonly target: Target) {}

  get wereUsed(): boolean {
    return this.everPlaced.size > 0;
  }

  hasBeenAt(address: bigint): boolean {
    return this.everPlaced.has(address);
  }

  idOf(site: Site): number | undefined {
    return this.placed.get(siteKey(site))?.id;
  }

  /** Of the breakpoint in the code at that address. */
  idAt(process: number, address: bigint): number | undefined {
    return this.idOf({ process, address });
  }

  siteOf(id: number): Site | undefined {
    return [...this.placed.values()].find((breakpoint) => breakpoint.id === id)?.site;
  }

  /** Runs `work` with that process as the current one. */
  private inProcess(process: number, work: () => void): void {
    const { system } = this.target.engine;
    if (attempt(() => system.GetCurrentProcessSystemId()) === process || this.target.isKernel) return work();
    const before = system.GetCurrentThreadId();
    const index = attempt(() => system.GetProcessIdBySystemId(process));
    if (index === undefined) return;
    system.SetCurrentProcessId(index);
    work();
    system.SetCurrentThreadId(before);
  }

  /** Makes the engine hold exactly these. */
  place(sites: Site[]): void {
    const wanted = new Map(sites.map((site) => [siteKey(site), site]));
    for (const [key, { id, site }] of this.placed) {
      if (wanted.has(key)) continue;
      this.placed.delete(key);
      this.inProcess(site.process, () => this.removeById(id));
    }
    for (const [key, site] of wanted) {
      if (!this.placed.has(key)) this.inProcess(site.process, () => attempt(() => this.add(site)));
    }
  }

  private add(site: Site): void {
    const { engine, memory } = this.target;
    this.lastId++;
    const breakpoint = engine.control.AddBreakpoint2(site.watch ? C.DEBUG_BREAKPOINT_DATA : C.DEBUG_BREAKPOINT_CODE, this.lastId);
    this.placed.set(siteKey(site), { id: this.lastId, site });
    this.everPlaced.add(site.address);
    if (site.watch) breakpoint.SetDataParameters(site.watch.size, site.watch.access);
    breakpoint.SetOffset(memory.toEngine(site.address));
    breakpoint.AddFlags(C.DEBUG_BREAKPOINT_ENABLED);
  }

  /** After raw commands: those of ours that they removed, and the ones that they made. */
  survey(): { lost: Site[]; foreign: ForeignBreakpoint[] } {
    const { control } = this.target.engine;
    const length = attempt(() => control.GetNumberBreakpoints()) ?? 0;
    const listed = Array.from({ length }, (_, index) => attempt(() => control.GetBreakpointByIndex2(index)));
    const all = listed.filter((breakpoint) => breakpoint !== undefined);
    const ids = new Set(all.map((breakpoint) => breakpoint.GetId()));
    const lost = [...this.placed].filter(([, { id }]) => !ids.has(id));
    for (const [key] of lost) this.placed.delete(key);
    const foreign = all
      .filter((breakpoint) => !this.siteOf(breakpoint.GetId()))
      .map((breakpoint) => ({
        id: breakpoint.GetId(),
        address: attempt(() => this.target.memory.fromEngine(breakpoint.GetOffset())),
        expression: attempt(() => breakpoint.GetOffsetExpressionWide()) || undefined,
        data: breakpoint.GetType()[0] === C.DEBUG_BREAKPOINT_DATA,
      }));
    return { lost: lost.map(([, { site }]) => site), foreign };
  }

  removeById(id: number): void {
    const { control } = this.target.engine;
    // Removing destroys the object, so its reference is not released.
    attempt(() => control.RemoveBreakpoint2(control.GetBreakpointById2(id)));
  }

  clear(): void {
    this.place([]);
    for (const { id } of this.survey().foreign) this.removeById(id);
  }
}
