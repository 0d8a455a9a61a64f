// Finds the codes that a dispatch routine handles, by running it on paper with one code at a time. Each comparison
// on the way suggests further codes to try, so chains, search trees and tables of any depth are all just code.
import { hex, type Hex } from '../../common/hex';
import { decodeIoctl } from '../kernel/ioctl';
import { IO_STACK_LOCATION, IRP } from '../kernel/structures';
import { isTracked, Machine, pointerInto, type Value } from './machine';
import { decoderFor, pointerSizeOf, type Operation, type Program } from './program';

export interface IoctlMap {
  dispatch: Hex;
  codes: { code: Hex; handler: Hex; handler_symbol?: string; calls?: string; method: string; access: string; risky?: boolean }[];
  /** Where unknown codes go. */
  default_handler?: Hex;
  complete: boolean;
  warnings: string[];
}

/** The last choice on a path that depended on the code. */
interface Choice {
  to: bigint;
  /** For choices without a branch, as by `cmov` or `sete`: a 0 or 1 for each, since they all lead to the same place. */
  outcomes: string;
  /** How many choices the path has made. */
  count: number;
}

interface Path {
  at: bigint;
  machine: Machine;
  /** The return addresses of the calls that were followed. */
  returns: bigint[];
  choice?: Choice;
}

// These two bound the time, at seconds. Past either, the result says that it is incomplete.
const MOST_STEPS = 20_000;
const MOST_CODES = 8192;
/** A comparison with a number up to this may be a table's bounds check, so every number below it is tried. */
const WIDEST_TABLE = 2048n;
/** A dispatch routine may hand the request on, but its switch is seldom more than a wrapper or two away. */
const DEEPEST_CALL = 3;
/** Against a loop of jumps. Compilers leave one or two. */
const MOST_JUMPS_IN_A_ROW = 8;
/** Enough instructions to set up a call's arguments without optimisation. A later call is not what the case is about. */
const LONGEST_CALL_SETUP = 24;

/** No driver handles these; whatever happens to them is the default. There is one below, among and above the real codes. */
const UNHANDLED = { low: 0x00000ff5n, middle: 0x5a5a3ff5n, high: 0xfffffff5n };
/** A code with this bit flipped is of another device type, and so is unhandled too. */
const OTHER_DEVICE_TYPE = 0x40000n;
/** The driver framework passes the code as the fifth argument, and a helper may take it as any. */
const CODE_ARGUMENTS = [4, 0, 1, 2, 3];

class Search {
  readonly warnings = new Set<string>();
  /** The codes to try. It grows as they are tried. */
  readonly candidates = new Set<bigint>(Object.values(UNHANDLED));
  private readonly choices = new Map<bigint, Choice | undefined>();
  private readonly decode: (address: bigint) => Operation | undefined;

  /** `codeArgument` holds the code itself; without it, the second argument is the IRP. */
  constructor(
    private readonly program: Program,
    private readonly start: bigint,
    private readonly codeArgument?: number,
  ) {
    this.decode = decoderFor(program);
  }

  /** Adds the codes that would make this comparison come out in each way. */
  private suggest(left: Value, right: Value): void {
    const fromCode = isTracked(left) ? left : right;
    const other = isTracked(left) ? right : left;
    if (fromCode.kind !== 'number' || !fromCode.tracked || !fromCode.invert || other.kind !== 'number') return;
    const limit = BigInt.asUintN(32, other.value);
    const first = limit <= WIDEST_TABLE ? 0n : limit - 1n;
    for (let value = first; value <= limit + 1n; value++) this.candidates.add(BigInt.asUintN(32, fromCode.invert(value)));
  }

  /** Compilers leave plain jumps between a comparison and its case. */
  private pastJumps(address: bigint): bigint {
    let at = address;
    for (let count = 0; count < MOST_JUMPS_IN_A_ROW; count++) {
      const operation = this.decode(at);
      if (operation?.flow !== 'jump' || operation.target === undefined) break;
      at = operation.target;
    }
    return at;
  }

  /** The function that a case calls first, or jumps to. */
  firstCall(address: bigint): bigint | undefined {
    let operation = this.decode(address);
    for (let count = 0; count < LONGEST_CALL_SETUP && operation?.flow === 'next'; count++) operation = this.decode(operation.next);
    if (operation?.target === undefined) return undefined;
    const { flow, target } = operation;
    return flow === 'call' || (flow === 'jump' && this.program.functionStart(target) === target) ? target : undefined;
  }

  private choose({ choice }: Path, to: bigint, outcomes = ''): Choice {
    return { to: this.pastJumps(to), outcomes, count: (choice?.count ?? 0) + 1 };
  }

  private afterPlain(path: Path, operation: Operation): Path[] {
    const { machine, choice } = path;
    const holds = machine.holds(operation.condition);
    const dependsOnCode = holds !== undefined && machine.flags!.tracked;
    machine.execute(operation);
    if (!dependsOnCode) return [{ ...path, at: operation.next }];
    // A run of such choices counts as lying at its first instruction.
    const place = choice?.outcomes ? choice.to : operation.address;
    const outcomes = (choice?.outcomes ?? '') + Number(holds);
    return [{ ...path, at: operation.next, choice: this.choose(path, place, outcomes) }];
  }

  private afterBranch(path: Path, { condition, next, target }: Operation): Path[] {
    const { machine } = path;
    const holds = machine.holds(condition);
    if (holds === undefined) {
      return [
        { ...path, at: next },
        { ...path, at: target!, machine: machine.clone() },
      ];
    }
    const at = holds ? target! : next;
    return [{ ...path, at, choice: machine.flags!.tracked ? this.choose(path, at) : path.choice }];
  }

  private afterReturn(path: Path): Path[] {
    const at = path.returns.at(-1);
    path.machine.moveStack(1);
    return at === undefined ? [] : [{ ...path, at, returns: path.returns.slice(0, -1) }];
  }

  /** Of a call or a jump. `byCode`: it came from a table that the code indexes. */
  private destination({ machine }: Path, operation: Operation): { to: bigint; byCode: boolean } | undefined {
    if (operation.target !== undefined) return { to: operation.target, byCode: false };
    const value = machine.read(operation.operands[0]!);
    return value.kind === 'number' && this.program.isExecutable(value.value) ? { to: value.value, byCode: isTracked(value) } : undefined;
  }

  private afterJump(path: Path, operation: Operation): Path[] {
    const destination = this.destination(path, operation);
    if (destination) return [{ ...path, at: destination.to, choice: destination.byCode ? this.choose(path, destination.to) : path.choice }];
    // One through a fixed slot is a tail call of an import.
    if (operation.slot === undefined) this.warnings.add(`The jump at ${hex(operation.address)} could not be followed.`);
    return [];
  }

  /** Whether the switch may lie in the function that is called: none has been met yet, and the function is given the request. */
  private mayHoldSwitch({ machine, choice, returns }: Path, callee: bigint): boolean {
    const isImportThunk = this.decode(callee)?.slot !== undefined;
    if (choice || returns.length >= DEEPEST_CALL || isImportThunk) return false;
    const args = [0, 1, 2, 3].map((index) => machine.read(machine.argument(index, 'before call')));
    return args.some((value) => isTracked(value) || (value.kind === 'pointer' && value.into !== 'stack'));
  }

  private afterCall(path: Path, operation: Operation): Path[] {
    const { machine, returns } = path;
    const destination = this.destination(path, operation);
    if (destination && !destination.byCode && this.mayHoldSwitch(path, destination.to)) {
      machine.moveStack(-1);
      return [{ ...path, at: destination.to, returns: [...returns, operation.next] }];
    }
    machine.skipCall();
    return [{ ...path, at: operation.next, choice: destination?.byCode ? this.choose(path, destination.to) : path.choice }];
  }

  /** The paths that follow from one instruction. */
  private step(path: Path, operation: Operation): Path[] {
    switch (operation.flow) {
      case 'next':
        return this.afterPlain(path, operation);
      case 'branch':
        return this.afterBranch(path, operation);
      case 'jump':
        return this.afterJump(path, operation);
      case 'call':
        return this.afterCall(path, operation);
      case 'return':
        return this.afterReturn(path);
      case 'trap':
        return [];
    }
  }

  /** A machine at the routine's entry, with a request for this code. */
  private machineFor(code: bigint): Machine {
    const size = pointerSizeOf(this.program);
    const codeValue: Value = { kind: 'number', value: code, tracked: true, invert: (same) => same };
    const machine = new Machine(this.program, {
      load(into, offset) {
        if (into === 'irp' && offset === BigInt(IRP[size].CurrentStackLocation.offset)) return pointerInto('location');
        if (into === 'location' && offset === BigInt(IO_STACK_LOCATION[size].IoControlCode.offset)) return codeValue;
        return undefined;
      },
      compared: (left, right) => this.suggest(left, right),
    });
    if (this.codeArgument === undefined) machine.write(machine.argument(1, 'at entry'), pointerInto('irp'));
    else machine.write(machine.argument(this.codeArgument, 'at entry'), codeValue);
    return machine;
  }

  /** Branches that do not depend on the code are taken both ways. The path with the most choices is the one that reached the switch. */
  private run(code: bigint): Choice | undefined {
    const open: Path[] = [{ at: this.start, machine: this.machineFor(code), returns: [] }];
    const seen = new Set<string>();
    let deepest: Choice | undefined;
    while (open.length > 0) {
      const path = open.pop()!;
      const key = `${path.at} ${path.returns.join()} ${path.choice?.to}`;
      const operation = this.decode(path.at);
      if (!operation || seen.has(key)) continue;
      seen.add(key);
      if (seen.size > MOST_STEPS) {
        this.warnings.add('The routine is too large to follow to its end.');
        break;
      }
      if ((path.choice?.count ?? 0) > (deepest?.count ?? 0)) deepest = path.choice;
      open.push(...this.step(path, operation));
    }
    return deepest;
  }

  /** Where a code ends up. */
  choiceFor(code: bigint): Choice | undefined {
    if (!this.choices.has(code)) this.choices.set(code, this.run(code));
    return this.choices.get(code);
  }

  /** A search tree has several ways out for codes that it does not know; a code's unhandled neighbour shows its own. */
  private isDefault(code: bigint, { to, outcomes }: Choice): boolean {
    const others = [...Object.values(UNHANDLED), code ^ OTHER_DEVICE_TYPE];
    return others.some((other) => this.choiceFor(other)?.to === to && this.choiceFor(other)?.outcomes === outcomes);
  }

  /** In ascending order. */
  handledCodes(): { code: bigint; handler: bigint }[] {
    for (const code of this.candidates) {
      this.program.checkCancelled();
      this.choiceFor(code);
      if (this.choices.size >= MOST_CODES) {
        this.warnings.add(`The search stopped after ${MOST_CODES} codes.`);
        break;
      }
    }
    const handled = [...this.choices].flatMap(([code, choice]) =>
      choice && !this.isDefault(code, choice) ? [{ code, handler: choice.to }] : [],
    );
    return handled.sort((a, b) => Number(a.code - b.code));
  }
}

function mapWith(program: Program, start: bigint, codeArgument?: number): IoctlMap {
  const search = new Search(program, start, codeArgument);
  const codes = search.handledCodes().map(({ code, handler }) => {
    const { method, access, warnings } = decodeIoctl(Number(code));
    const callee = search.firstCall(handler);
    return {
      code: hex(code),
      handler: hex(handler),
      handler_symbol: program.name(handler),
      calls: callee === undefined ? undefined : program.name(callee),
      method,
      access,
      risky: warnings.length > 0 || undefined,
    };
  });
  const fallback = search.choiceFor(UNHANDLED.middle);
  return {
    dispatch: hex(start),
    codes,
    default_handler: fallback && hex(fallback.to),
    complete: codes.length > 0 && search.warnings.size === 0,
    warnings: [...search.warnings],
  };
}

const withWarning = (map: IoctlMap, warning: string): IoctlMap => ({ ...map, warnings: [...map.warnings, warning] });

/** A real code has a device type in its upper half. A switch on any other argument has small numbers. */
const hasDeviceType = ({ code }: { code: Hex }): boolean => Number(code) > 0xffff;

export function mapIoctls(program: Program, start: bigint): IoctlMap {
  const map = mapWith(program, start);
  const readsCodeFromIrp = map.default_handler !== undefined;
  for (const argument of readsCodeFromIrp ? [] : CODE_ARGUMENTS) {
    const direct = mapWith(program, start, argument);
    if (direct.codes.length && direct.codes.every(hasDeviceType))
      return withWarning(direct, `The code was taken to be argument ${argument + 1}.`);
  }
  if (map.codes.length) return map;
  return withWarning(
    map,
    'No comparison of a whole control code was found; it may not be a dispatch routine, or may test only part of the code.',
  );
}
