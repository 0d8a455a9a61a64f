// The breakpoints that are in the target. The engine does not merge two at one address, so users and steps share them here.
// Where it can be, a breakpoint is a patch of our own, which costs nothing until it is hit; otherwise the engine holds it.
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import type { IDebugBreakpoint2 } from '../com/interfaces.generated';
import type { CodePatch } from '../target/code-patches';
import type { Target } from '../target/target';
import { patchFor } from './patchable';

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

/** What a resume needs. */
export interface Placement {
  /** The user's. While this is the same array, they are not looked at again. */
  standing: Site[];
  /** Those of this turn. */
  passing?: Site[];
  /** The addresses at which the engine must hold the breakpoint itself; without this, it holds them all. */
  leftToEngine?: bigint[];
}

interface Placed {
  id: number;
  site: Site;
  patch?: CodePatch;
  inEngine: boolean;
  /** A raw command such as `bd` has changed it, and only the engine knows what that means. */
  isAltered?: boolean;
}

const byKey = (sites: Site[]): Map<string, Site> => new Map(sites.map((site) => [siteKey(site), site]));

function isAltered(breakpoint: IDebugBreakpoint2): boolean {
  const hasThread = attempt(() => breakpoint.GetMatchThreadId()) !== undefined;
  const hasCommand = Boolean(attempt(() => breakpoint.GetCommandWide()));
  return breakpoint.GetFlags() !== C.DEBUG_BREAKPOINT_ENABLED || breakpoint.GetPassCount() > 1 || hasThread || hasCommand;
}

export class EngineBreakpoints {
  private readonly placed = new Map<string, Placed>();
  private readonly placedById = new Map<number, Placed>();
  private readonly everPlaced = new Set<bigint>();
  private readonly processes = new Set<number>();
  private lastId = FIRST_ID;
  private standing = { sites: [] as Site[], byKey: byKey([]) };
  /** The keys that the next placement has to look at, even if the standing sites are the same. */
  private unsettled: string[] = [];
  /** The count of lost patches at the last placement. */
  private losses = 0;

  constructor(
    private readonly target: Target,
    /** Only a process on this computer can be patched. */
    readonly usesPatches: boolean,
  ) {}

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

  /** The same, if the engine may not know it as a breakpoint. */
  patchIdAt(process: number, address: bigint): number | undefined {
    const placed = this.placed.get(siteKey({ process, address }));
    return placed?.patch && !placed.isAltered ? placed.id : undefined;
  }

  siteOf(id: number): Site | undefined {
    return this.placedById.get(id)?.site;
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

  /** Makes the target have exactly these. */
  place({ standing, passing = [], leftToEngine }: Placement): void {
    const { losses } = this.target.memory.patches;
    const isSettled = standing === this.standing.sites && losses === this.losses && leftToEngine !== undefined;
    if (standing !== this.standing.sites) this.standing = { sites: standing, byKey: byKey(standing) };
    if (losses !== this.losses) this.dropLostPatches();
    this.losses = losses;

    const passingByKey = byKey(passing);
    const engineKeys = [...this.processes].flatMap((process) => (leftToEngine ?? []).map((address) => siteKey({ process, address })));
    const earlier = isSettled ? this.unsettled : [...this.placed.keys(), ...this.standing.byKey.keys()];
    const keys = [...new Set([...earlier, ...passingByKey.keys(), ...engineKeys])];
    const siteFor = (key: string): Site | undefined => this.standing.byKey.get(key) ?? passingByKey.get(key);
    // Removing comes first, since it frees debug registers.
    for (const key of keys) if (!siteFor(key)) this.remove(key);
    for (const key of keys) {
      const site = siteFor(key);
      if (!site) continue;
      const placed = this.placed.get(key) ?? this.add(key, site);
      this.put(placed, leftToEngine !== undefined && !leftToEngine.includes(site.address) && !placed.isAltered);
    }
    this.unsettled = keys.filter((key) => passingByKey.has(key) || this.placed.get(key)?.inEngine);
  }

  /** Another module may be there now, so whether a patch suits the place is decided anew. */
  private dropLostPatches(): void {
    for (const placed of this.placed.values()) if (placed.patch?.original === undefined) placed.patch = undefined;
  }

  private add(key: string, site: Site): Placed {
    this.lastId++;
    const placed = { id: this.lastId, site, inEngine: false };
    this.placed.set(key, placed);
    this.placedById.set(placed.id, placed);
    this.everPlaced.add(site.address);
    this.processes.add(site.process);
    return placed;
  }

  private remove(key: string): void {
    const placed = this.placed.get(key);
    if (!placed) return;
    this.placed.delete(key);
    this.placedById.delete(placed.id);
    if (placed.patch) this.target.memory.patches.remove(placed.patch);
    this.setInEngine(placed, false);
  }

  private put(placed: Placed, mayPatch: boolean): void {
    const { target } = this;
    const { patches } = target.memory;
    const { process, address, watch } = placed.site;
    if (mayPatch && this.usesPatches && !watch && process === target.threads.current.process.id) placed.patch ??= patchFor(target, address);
    if (placed.patch && !mayPatch) patches.remove(placed.patch);
    if (placed.patch && mayPatch && !patches.write(placed.patch)) placed.patch = undefined;
    this.setInEngine(placed, !placed.patch || !mayPatch);
  }

  private setInEngine(placed: Placed, inEngine: boolean): void {
    if (placed.inEngine === inEngine) return;
    placed.inEngine = inEngine;
    this.inProcess(placed.site.process, () => (inEngine ? attempt(() => this.addToEngine(placed)) : this.removeById(placed.id)));
  }

  private addToEngine({ id, site }: Placed): void {
    const { engine, memory } = this.target;
    const breakpoint = engine.control.AddBreakpoint2(site.watch ? C.DEBUG_BREAKPOINT_DATA : C.DEBUG_BREAKPOINT_CODE, id);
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
    const lost = [...this.placed].filter(([, { id, inEngine }]) => inEngine && !ids.has(id));
    for (const [key] of lost) this.remove(key);
    for (const breakpoint of all) {
      const placed = this.placedById.get(breakpoint.GetId());
      if (placed) placed.isAltered = isAltered(breakpoint);
    }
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
    this.place({ standing: [] });
    for (const { id } of this.survey().foreign) this.removeById(id);
  }
}
