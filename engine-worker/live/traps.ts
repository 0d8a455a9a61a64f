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

/** Ours are numbered from here, so that `bp` in a console starts at 0 as usual. */
const FIRST_ID = 1000;

export const siteKey = ({ process, address, watch }: Site): string => `${process} ${hex(address)} ${watch?.size} ${watch?.access}`;

export class Traps {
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

  /** Of the trap in the code at that address. */
  idAt(process: number, address: bigint): number | undefined {
    return this.placed.get(siteKey({ process, address }))?.id;
  }

  siteOf(id: number): Site | undefined {
    return [...this.placed.values()].find((trap) => trap.id === id)?.site;
  }

  /** Runs `work` with that process as the current one. */
  private inProcess(process: number, work: () => void): void {
    const { system } = this.target.engine;
    if (attempt(() => system.GetCurrentProcessSystemId()) === process || this.target.isKernel) return work();
    const [before, index] = [system.GetCurrentThreadId(), attempt(() => system.GetProcessIdBySystemId(process))];
    if (index === undefined) return;
    system.SetCurrentProcessId(index);
    work();
    system.SetCurrentThreadId(before);
  }

  /** Makes the engine hold exactly these. */
  place(sites: Site[]): void {
    const { control } = this.target.engine;
    const wanted = new Map(sites.map((site) => [siteKey(site), site]));
    for (const [key, { id, site }] of this.placed) {
      if (wanted.has(key)) continue;
      this.placed.delete(key);
      // Removing destroys the object, so its reference is not released.
      this.inProcess(site.process, () => attempt(() => control.RemoveBreakpoint2(control.GetBreakpointById2(id))));
    }
    for (const [key, site] of wanted) {
      if (this.placed.has(key)) continue;
      this.inProcess(site.process, () =>
        attempt(() => {
          const trap = control.AddBreakpoint2(site.watch ? C.DEBUG_BREAKPOINT_DATA : C.DEBUG_BREAKPOINT_CODE, ++this.lastId);
          this.placed.set(key, { id: this.lastId, site });
          this.everPlaced.add(site.address);
          if (site.watch) trap.SetDataParameters(site.watch.size, site.watch.access);
          trap.SetOffset(this.target.memory.toEngine(site.address));
          trap.AddFlags(C.DEBUG_BREAKPOINT_ENABLED);
        }),
      );
    }
  }

  /** After raw commands: those of ours that they removed, and the ones that they made. */
  survey(): { lost: Site[]; foreign: { id: number; address?: bigint; expression?: string; data: boolean }[] } {
    const { control } = this.target.engine;
    const all = Array.from(
      { length: attempt(() => control.GetNumberBreakpoints()) ?? 0 },
      (_, index) => attempt(() => control.GetBreakpointByIndex2(index)) ?? [],
    ).flat();
    const ids = new Set(all.map((trap) => trap.GetId()));
    const lost = [...this.placed].filter(([, { id }]) => !ids.has(id));
    for (const [key] of lost) this.placed.delete(key);
    const foreign = all
      .filter((trap) => !this.siteOf(trap.GetId()))
      .map((trap) => ({
        id: trap.GetId(),
        address: attempt(() => this.target.memory.fromEngine(trap.GetOffset())),
        expression: attempt(() => trap.GetOffsetExpressionWide()) || undefined,
        data: trap.GetType()[0] === C.DEBUG_BREAKPOINT_DATA,
      }));
    return { lost: lost.map(([, { site }]) => site), foreign };
  }

  /** A raw command may have disabled them. */
  enable(sites: Site[]): void {
    const { control } = this.target.engine;
    for (const site of sites) {
      const id = this.placed.get(siteKey(site))?.id;
      if (id !== undefined) attempt(() => control.GetBreakpointById2(id).AddFlags(C.DEBUG_BREAKPOINT_ENABLED));
    }
  }

  removeForeign(id: number): void {
    const { control } = this.target.engine;
    attempt(() => control.RemoveBreakpoint2(control.GetBreakpointById2(id)));
  }

  clear(): void {
    this.place([]);
    for (const { id } of this.survey().foreign) this.removeForeign(id);
  }
}
