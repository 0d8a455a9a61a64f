// The engine's own exception filters, which `sx` lists.
import { attempt } from '../com/call';
import * as C from '../com/constants.generated';
import { DEBUG_EXCEPTION_FILTER_PARAMETERS as FILTER } from '../com/structures';
import type { Engine } from '../engine';

export type Filter = ReturnType<typeof FILTER.decode>;

/** The code of the filter for exceptions that have none of their own. */
const DEFAULT_FILTER = 0;
const RESET = /(^|;)\s*sxr\b/i;
const BREAK_AT_CODE = /(?:^|;)\s*sxe\s+(?:0x)?([\da-f]{8})\b/gi;

const codeOf = ({ ExceptionCode }: Filter): number => ExceptionCode;
const breaks = ({ ExecutionOption }: Filter): boolean => ExecutionOption === C.DEBUG_FILTER_BREAK;

export class EngineFilters {
  /** As the engine starts, many filters break at a first chance. Such a one counts only once a raw command has set it. */
  private breakAtStart?: Set<number>;
  private readonly setByUser = new Set<number>();
  /** By code: whether the user wants a stop at the first chance. */
  private stops = new Map<number, boolean>();

  constructor(private readonly engine: Engine) {}

  /** In the engine's order. They are numbered after the filters of other events. */
  private list(): { first: number; filters: Filter[] } {
    const { control } = this.engine;
    const [first, specific, arbitrary] = control.GetNumberEventFilters();
    const table = Buffer.alloc((specific + arbitrary) * FILTER.size);
    control.GetExceptionFilterParameters(specific + arbitrary, null, first, table);
    return { first, filters: FILTER.decodeAll(table) };
  }

  read(): Filter[] {
    return this.list().filters;
  }

  /** False if the engine has refused, as when its table is full. */
  write(filters: Filter[]): boolean {
    const table = Buffer.concat(filters.map((filter) => FILTER.encode(filter)));
    return attempt(() => this.engine.control.SetExceptionFilterParameters(filters.length, table)) !== undefined;
  }

  /** Before a raw command. Call the result after it, with the numbers of the filters that the engine has reported as changed. */
  follow(command: string): (changed: number[]) => void {
    this.breakAtStart ??= new Set(this.read().filter(breaks).map(codeOf));
    return (changed) => {
      const { first, filters } = this.list();
      // The engine reports neither of these two.
      if (RESET.test(command)) this.setByUser.clear();
      for (const [, code] of command.matchAll(BREAK_AT_CODE)) this.setByUser.add(parseInt(code!, 16));
      for (const filter of changed.flatMap((number) => filters[number - first] ?? [])) this.setByUser.add(codeOf(filter));
      const isUsers = (code: number): boolean => this.setByUser.has(code) || !this.breakAtStart!.has(code);
      this.stops = new Map(filters.map((filter) => [codeOf(filter), breaks(filter) && isUsers(codeOf(filter))]));
    };
  }

  /** Whether `sxe` has asked for a stop at the first chance of this code. */
  stopsAt(code: number): boolean {
    return this.stops.get(code) ?? this.stops.get(DEFAULT_FILTER) ?? false;
  }
}
