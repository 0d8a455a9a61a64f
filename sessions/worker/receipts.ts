import { within } from '../../common/time';
import { OUTPUT_WINDOW, weightOf } from '../../protocol';

/** Well under the window, so that a worker whose readers keep up never waits. */
const SMALLEST_RECEIPT = OUTPUT_WINDOW / 4;
/** An editor that has hung slows the program to one window in this time, but does not freeze it. */
const READER_LIMIT = 10_000;

/** Tells a worker how much of the program's output has been shown, which lets it send more. */
export class Receipts {
  private owed = 0;
  private isWaiting = false;

  constructor(
    private readonly untilShown: () => Promise<unknown>,
    private readonly send: (weight: number) => void,
  ) {}

  received(text: string): void {
    this.owed += weightOf(text);
    if (!this.isWaiting) void this.settle();
  }

  private async settle(): Promise<void> {
    this.isWaiting = true;
    while (this.owed >= SMALLEST_RECEIPT) {
      const weight = this.owed;
      this.owed = 0;
      await within(READER_LIMIT, this.untilShown());
      this.send(weight);
    }
    this.isWaiting = false;
  }
}
