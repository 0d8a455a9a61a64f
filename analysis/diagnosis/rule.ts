import type { Cause } from '../../reports/cause';
import type { Blame, Category, ReportBugcheck, ReportException } from '../../reports/schema';
import type { LockWait } from '../../reports/waits';
import type { ThreadFacts } from './facts';

/** One row of a table of rules. The first whose `apply` answers decides. */
export interface Rule<Input, Answer> {
  name: string;
  apply(input: Input): Answer | undefined;
}

/** What happened, with no word yet on where. */
export interface Verdict {
  category: Category;
  /** Starts the summary: "Write through a null pointer". */
  what: string;
  /** The facts that made the rule apply. */
  evidence: string;
  /** What the rule adds to the exception's code, name and address. */
  exception?: Partial<ReportException>;
  /** The frames above this one only report the failure. */
  blameFrom?: number;
  /** That frame is at the line which the program's own message names. */
  isAtNamedLine?: boolean;
}

/** What happened, and where. */
export interface Finding {
  crashed: boolean;
  category: Category;
  evidence: string;
  summary: string;
  bucket: string;
  blame?: Blame;
  exception?: ReportException;
  cause?: Cause;
  /** The exception may yet be handled. */
  firstChance?: boolean;
  bugcheck?: ReportBugcheck;
  waits?: LockWait[];
  deadlock?: number[];
  /** For a hang: the thread that is stuck. `blame` is then about its frames. */
  stuckThread?: ThreadFacts;
}

export interface Diagnosis extends Finding {
  /** The name of the rule that decided. */
  rule: string;
}

export function firstAnswer<Input, Answer>(rules: Rule<Input, Answer>[], input: Input): (Answer & { rule: string }) | undefined {
  for (const rule of rules) {
    const answer = rule.apply(input);
    if (answer) return { ...answer, rule: rule.name };
  }
  return undefined;
}
