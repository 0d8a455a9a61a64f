// What all of an x64 process's stacks together say about the values on them. Leftovers count too: they were true frames once.
import type { CodeModule, TargetReader } from '../../target-reader';
import { isX64ReturnSlot } from '../x64';
import { Cookies, mayBeCookie } from './cookies';

export interface StackRange {
  start: bigint;
  end: bigint;
}

/** A value that points into a module. */
interface Sighting {
  slot: bigint;
  module: CodeModule;
}

// Choices that bound the time that a survey takes.
const MOST_BYTES = 2 << 20;
const MOST_BYTES_OF_A_STACK = 256 << 10;
const MOST_SIGHTINGS_COMPARED = 16;
/** How many possible return addresses may lie within one frame. */
export const MOST_LEFTOVERS = 48;

/** The system never maps the first 64 KiB. */
const LOWEST_ADDRESS = 0x10000n;

/** Slots are looked up very often, and numbers make much faster keys. An address's upper bits only repeat its 48th. */
const positionOf = (slot: bigint): number => Number(BigInt.asUintN(48, slot));

export class StackSurvey {
  /** The slots that a call could have filled, and the address in a module that each holds. */
  private readonly returnSlots = new Map<number, bigint>();
  private readonly slotsByAddress = new Map<bigint, number[]>();
  /** Addresses that were seen where no call could have put them. */
  private readonly strays = new Set<bigint>();
  readonly cookies = new Cookies();

  constructor(
    private readonly reader: TargetReader,
    stacks: StackRange[],
  ) {
    let room = MOST_BYTES;
    for (const { start, end } of stacks) {
      const base = start - (start % 8n);
      const bytes = reader.read(base, Math.max(0, Math.min(Number(end - base), MOST_BYTES_OF_A_STACK, room)));
      room -= bytes.length;
      this.add(base, bytes);
    }
  }

  private add(base: bigint, bytes: Buffer): void {
    const sightings: Sighting[] = [];
    for (let offset = 0; offset + 8 <= bytes.length; offset += 8) {
      const address = bytes.readBigUInt64LE(offset);
      if (address < LOWEST_ADDRESS) continue;
      const module = this.reader.moduleAt(address);
      if (!module) {
        // The frame that holds a cookie starts just above one of the return addresses below it. The nearest is the likeliest.
        const below = mayBeCookie(address) ? sightings.slice(-MOST_LEFTOVERS).reverse() : [];
        for (const sighting of below) this.cookies.consider(address, sighting.module, sighting.slot + 8n);
        continue;
      }
      const slot = base + BigInt(offset);
      if (!isX64ReturnSlot(slot)) {
        this.strays.add(address);
        continue;
      }
      sightings.push({ slot, module });
      this.returnSlots.set(positionOf(slot), address);
      const slots = this.slotsByAddress.get(address) ?? [];
      this.slotsByAddress.set(address, slots);
      if (slots.length < MOST_SIGHTINGS_COMPARED) slots.push(positionOf(slot));
    }
  }

  isStray(address: bigint): boolean {
    return this.strays.has(address);
  }

  /** Where else `address` lies, as a return address would. */
  otherSlotsOf(address: bigint, slot: bigint): number[] {
    return (this.slotsByAddress.get(address) ?? []).filter((other) => other !== positionOf(slot));
  }

  hasCallerAt(slots: number[], distance: number, caller: bigint): boolean {
    return slots.some((slot) => this.returnSlots.get(slot + distance) === caller);
  }

  /** One return address has one frame size. How many of `slots` have a possible caller at that distance. */
  countWithCallerAt(slots: number[], distance: number): number {
    return slots.filter((slot) => this.returnSlots.has(slot + distance)).length;
  }
}
