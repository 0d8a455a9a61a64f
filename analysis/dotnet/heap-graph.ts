// Which managed objects refer to which, to find what keeps one alive. Objects are numbered in the order of their addresses.
import { referenceMapOf, walkHeap, type HeapSource, type ReferenceMap } from './heap';

const NONE = -1;
const STEPS_PER_CHECK = 65_536;

/** A list of numbers that may be longer than an array can be, and that the garbage collector need not scan. */
class Numbers {
  length = 0;
  private items = new Float64Array(1024);

  push(value: number): void {
    if (this.length === this.items.length) {
      const larger = new Float64Array(2 * this.length);
      larger.set(this.items);
      this.items = larger;
    }
    this.items[this.length++] = value;
  }

  at(index: number): number {
    return this.items[index]!;
  }
}

export class HeapGraph {
  readonly skippedBytes: number;
  private readonly addresses = new Numbers();
  /** Each reference has a number. Those to one object are a linked list. */
  private readonly referrers = new Numbers();
  private readonly firstReferenceTo: Int32Array;
  private readonly nextReference: Int32Array;

  /** `dependents` are pairs of which the first keeps the second alive with no reference to it. `check` may throw to end the work. */
  constructor(
    source: HeapSource,
    dependents: [primary: number, secondary: number][],
    private readonly check: () => void,
  ) {
    const { addresses, referrers } = this;
    const targets = new Numbers();
    const maps = new Map<number, ReferenceMap | undefined>();
    const refer = (referrer: number, target: number): void => {
      if (target === 0 || referrer === NONE) return;
      referrers.push(referrer);
      targets.push(target);
    };
    this.skippedBytes = walkHeap(source, (address, methodTable, size, memory) => {
      if (!maps.has(methodTable)) maps.set(methodTable, referenceMapOf(source, methodTable));
      maps.get(methodTable)?.(size, (offset) => refer(addresses.length, memory.word(address + offset)));
      addresses.push(address);
    });
    for (const [primary, secondary] of dependents) refer(this.indexOf(primary), secondary);

    this.firstReferenceTo = new Int32Array(addresses.length).fill(NONE);
    this.nextReference = new Int32Array(targets.length);
    for (let reference = 0; reference < targets.length; reference++) {
      if (reference % STEPS_PER_CHECK === 0) check();
      const target = this.indexOf(targets.at(reference));
      if (target === NONE) continue;
      this.nextReference[reference] = this.firstReferenceTo[target]!;
      this.firstReferenceTo[target] = reference;
    }
  }

  /** Of the last object that starts at or before `address`. */
  private floorIndex(address: number): number {
    let low = 0;
    let high = this.addresses.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.addresses.at(middle) <= address) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  private indexOf(address: number): number {
    const index = this.floorIndex(address);
    return index !== NONE && this.addresses.at(index) === address ? index : NONE;
  }

  /** The object that an address would lie in, if it lies in any. */
  objectAtOrBefore(address: number): number | undefined {
    const index = this.floorIndex(address);
    return index === NONE ? undefined : this.addresses.at(index);
  }

  /**
   * The shortest path to `object` from each of the nearest `most` objects in `rooted`.
   * The search does not go on through those in `final`.
   */
  pathsTo(object: number, rooted: Set<number>, final: Set<number>, most: number): number[][] {
    const goal = this.indexOf(object);
    const towardsGoal = new Int32Array(this.addresses.length).fill(NONE);
    const queue = new Int32Array(this.addresses.length);
    const paths: number[][] = [];
    let queued = 0;
    const reach = (index: number, next: number): void => {
      if (towardsGoal[index] !== NONE) return;
      towardsGoal[index] = next;
      queue[queued++] = index;
    };
    const pathFrom = (start: number): number[] => {
      const path = [];
      for (let index = start; index !== goal; index = towardsGoal[index]!) path.push(this.addresses.at(index));
      return [...path, object];
    };

    if (goal !== NONE) reach(goal, goal);
    for (let taken = 0; taken < queued && paths.length < most; taken++) {
      if (taken % STEPS_PER_CHECK === 0) this.check();
      const index = queue[taken]!;
      const address = this.addresses.at(index);
      if (rooted.has(address)) paths.push(pathFrom(index));
      if (final.has(address)) continue;
      for (let reference = this.firstReferenceTo[index]!; reference !== NONE; reference = this.nextReference[reference]!)
        reach(this.referrers.at(reference), index);
    }
    return paths;
  }
}
