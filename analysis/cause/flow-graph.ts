// One function's instructions, and which can run before which. A small dump without its image has only some of them.
import { floorOf } from '../formats/bytes';
import { covers, type Range, type Routine } from '../debug-info/model';
import { readExact, type TargetReader } from '../target-reader';
import type { Callees } from './callees';
import { decodeAll, type Instruction, type X86 } from './instruction';

/** Of a larger function only the part around the frame's instruction is decoded, at about 2 ms for each KiB. */
const LARGEST_FUNCTION = 0x10000n;
const AROUND = 0x1000n;
/** Compilers read a `switch` table within a few instructions of the jump. */
const TABLE_READ_DISTANCE = 6;
const LARGEST_TABLE = 1024;
const TABLE_ENTRY_SIZE = 4;

const fallsThrough = ({ flow }: Instruction): boolean => flow === 'next' || flow === 'call' || flow === 'branch';
const isPadding = ({ mnemonic }: Instruction): boolean => mnemonic === 'Nop' || mnemonic === 'Int3';

export class FlowGraph {
  /** In the order of their addresses. */
  instructions: Instruction[] = [];
  /** Some of the function's code was not to be had. */
  isPartial = false;
  /** Where control arrives from code that is not in the graph: exception handlers, and code that is missing. */
  readonly sideEntries = new Set<Instruction>();
  /** Where missing code may jump to. Any statement may be the top of a loop. */
  readonly statements = new Set<Instruction>();
  /** Jumps to other functions, through pointers too. */
  readonly tailCalls: Instruction[] = [];
  private readonly byAddress = new Map<bigint, Instruction>();
  private readonly forward = new Map<Instruction, Instruction[]>();
  private readonly backward = new Map<Instruction, Instruction[]>();
  private readonly reachable = new Map<Instruction, Set<Instruction>>();

  /** `anchor` lies in the instruction that the analysis starts from. With `isExact`, that instruction starts there. */
  constructor(
    private readonly reader: TargetReader,
    private readonly callees: Callees,
    private readonly routine: Routine,
    anchor: bigint,
    isExact: boolean,
  ) {
    const pieces = routine.body.ranges.toSorted((a, b) => Number(a.start - b.start));
    this.instructions = pieces.flatMap((range) => this.decode(range, anchor, isExact));
    for (const instruction of this.instructions) this.byAddress.set(instruction.address, instruction);
    this.connect();
    if (this.isPartial) this.markStatements();
  }

  private decode({ start, end }: Range, anchor: bigint, isExact: boolean): Instruction[] {
    const arch = this.reader.arch as X86;
    if (end - start <= LARGEST_FUNCTION) {
      const whole = this.reader.readCode(start, Number(end - start));
      if (BigInt(whole.length) === end - start) return decodeAll(whole, start, arch);
    }
    this.isPartial = true;
    if (anchor < start || anchor >= end) return [];
    // Instructions have no marks, so decoding must begin where one is known to start.
    const last = end < anchor + AROUND ? end : anchor + AROUND;
    const starts = [start, ...this.routine.lines().map(({ address }) => address), ...(isExact ? [anchor] : [])];
    for (const from of starts.filter((address) => address >= start && address <= anchor && anchor - address < AROUND)) {
      const code = this.reader.readCode(from, Number(last - from));
      if (from + BigInt(code.length) > anchor) return decodeAll(code, from, arch);
    }
    return [];
  }

  /**
   * The table of a `switch`, and its targets. x86 code has addresses in it. x64 code has offsets from an address that a `lea`
   * loads: the table's own with clang, the module's with MSVC.
   */
  private jumpTable(position: number): { address: bigint; targets: Instruction[] } | undefined {
    const before = this.instructions.slice(0, position + 1);
    const read = before
      .slice(-TABLE_READ_DISTANCE)
      .flatMap(({ accesses }) => accesses)
      .findLast(({ index, scale }) => index && scale === TABLE_ENTRY_SIZE);
    if (!read) return undefined;
    const loaded = before.findLast(({ mnemonic, writes }) => mnemonic === 'Lea' && writes[0] === read.base)?.operands[1];
    const origin = loaded?.kind === 'memory' ? loaded.displacement : 0n;
    const toAddress = (offset: bigint): bigint => BigInt.asUintN(this.reader.arch === 'x86' ? 32 : 64, origin + offset);
    const address = toAddress(read.displacement);
    const targets = new Set<Instruction>();
    for (let entry = 0; entry < LARGEST_TABLE; entry++) {
      const offset = readExact(this.reader, address + BigInt(entry * TABLE_ENTRY_SIZE), TABLE_ENTRY_SIZE)?.readInt32LE();
      const target = offset === undefined ? undefined : this.byAddress.get(toAddress(BigInt(offset)));
      if (!target) break;
      targets.add(target);
    }
    return { address, targets: [...targets] };
  }

  private connect(): void {
    const jumps = new Map<Instruction, Instruction[]>();
    const tables: bigint[] = [];
    for (const [position, instruction] of this.instructions.entries()) {
      const { flow, target } = instruction;
      if (flow !== 'jump' && flow !== 'branch') continue;
      const table = target === undefined ? this.jumpTable(position) : undefined;
      if (table) {
        jumps.set(instruction, table.targets);
        tables.push(table.address);
        if (table.targets.length === 0) this.isPartial = true;
      } else if (target === undefined || !covers(this.routine.body.ranges, target)) this.tailCalls.push(instruction);
      else if (this.byAddress.has(target)) jumps.set(instruction, [this.byAddress.get(target)!]);
    }

    // MSVC puts the tables at the end of the function, where they decode as nonsense.
    const data = tables.flatMap((start) =>
      this.routine.body.ranges.filter((range) => covers([range], start)).map(({ end }) => ({ start, end })),
    );
    if (data.length) this.instructions = this.instructions.filter(({ address }) => !covers(data, address));

    const targets = new Set([...jumps.values()].flat());
    for (const instruction of this.instructions) {
      const isReached = instruction.address === this.routine.start || targets.has(instruction) || this.backward.has(instruction);
      if (!isReached && isPadding(instruction)) continue;
      if (!isReached) this.sideEntries.add(instruction);
      const next = fallsThrough(instruction) ? this.byAddress.get(instruction.next) : undefined;
      // What follows a call of `abort` is another path's code. Only a join makes that matter, so only there is the callee looked up.
      const ends = next && instruction.flow === 'call' && this.leadsToJoin(next, targets) && this.callees.neverReturns(instruction);
      const successors = [...(next && !ends ? [next] : []), ...(jumps.get(instruction) ?? [])];
      this.forward.set(instruction, successors);
      for (const successor of successors) this.backward.set(successor, [...this.before(successor), instruction]);
    }
  }

  private leadsToJoin(start: Instruction, targets: Set<Instruction>): boolean {
    let instruction: Instruction | undefined = start;
    while (instruction?.mnemonic === 'Nop' && !targets.has(instruction)) instruction = this.byAddress.get(instruction.next);
    return instruction !== undefined && targets.has(instruction);
  }

  private markStatements(): void {
    let previous: number | undefined;
    for (const { address, line } of this.routine.lines()) {
      const instruction = this.byAddress.get(address);
      if (instruction && line !== previous && address !== this.routine.start) this.statements.add(instruction);
      previous = line;
    }
  }

  get entry(): Instruction | undefined {
    return this.byAddress.get(this.routine.start);
  }

  holding(address: bigint): Instruction | undefined {
    const instruction = floorOf(this.instructions, address, (candidate) => candidate.address);
    return instruction && address < instruction.next ? instruction : undefined;
  }

  before(instruction: Instruction): Instruction[] {
    return this.backward.get(instruction) ?? [];
  }

  after(instruction: Instruction): Instruction[] {
    return this.forward.get(instruction) ?? [];
  }

  /** The instructions that must have run just before this one, latest first. It ends where two paths join. */
  *straightBefore(instruction: Instruction): Generator<Instruction> {
    // A loop that no code enters would go round for ever.
    const seen = new Set<Instruction>();
    for (
      let [earlier, other] = this.before(instruction);
      earlier && !other && !seen.has(earlier);
      [earlier, other] = this.before(earlier)
    ) {
      seen.add(earlier);
      yield earlier;
    }
  }

  /** `to` can run after `from`. An instruction reaches itself only in a loop. */
  reaches(from: Instruction, to: Instruction): boolean {
    if (!this.reachable.has(from)) {
      const found = new Set(this.after(from));
      for (const instruction of found) for (const next of this.after(instruction)) found.add(next);
      this.reachable.set(from, found);
    }
    return this.reachable.get(from)!.has(to);
  }
}
