// The natvis files that we have given the engine. Where two name one type, the engine uses the one that it got first.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseNatvis, writeNatvis, type Element, type Mistake } from '../../analysis/natvis/document';
import { forEngine } from '../../analysis/natvis/for-engine';
import { mayMatchIn } from '../../analysis/natvis/type-stems';
import { viewsIn, type ViewName } from '../../analysis/natvis/views';
import { baseName } from '../../common/text';
import { SCRATCH_VARIABLE, type VisualizerProblem } from '../../protocol';
import { attempt } from '../com/call';
import type { Engine } from '../engine';
import { quoted } from '../target/operands';
import type { Target } from '../target/target';

export type Source = 'standard' | 'user' | 'embedded';

interface Natvis {
  source: Source;
  text: string;
  root: Element;
  views: Set<string>;
  mayMatch(typeName: string): boolean;
  /** Of the engine's copy. */
  path: string;
  mistakes: Mistake[];
  /** Its copy has been given to the engine, and not taken back. */
  isHanded?: boolean;
  /** The engine took it. It does not if earlier files cover all its types. */
  isTaken?: boolean;
}

/** `"file": Error (0x80004005): why (line 12 (@ 3))` */
const COMPLAINT = /^"[^"]*": (?:Error \(\w+\): )?(.*?)(?: \(line (\d+) \(@ \d+\)\))?\s*$/gm;
/** Of a file's own name, in that of its copy; well within MAX_PATH. */
const LONGEST_NAME = 40;
let lastFile = 0;

export class NatvisSet {
  private files: Natvis[] = [];

  constructor(private readonly engine: Engine) {}

  /** Returns what the engine says. */
  private hand(path: string, text: string): string {
    // The engine reads any other file in the system's code page, whatever its declaration says.
    writeFileSync(path, `\ufeff${text}`, 'utf16le');
    return attempt(() => this.engine.command(`.nvload ${quoted(path)}`)) ?? this.engine.takeOutput();
  }

  /** The engine leaves out each entry that it cannot parse, and says so. */
  private load(natvis: Natvis, view?: ViewName): Mistake[] {
    const { text, origins } = writeNatvis(forEngine(natvis.root, view));
    natvis.isHanded = true;
    const output = this.hand(natvis.path, text);
    natvis.isTaken = /^Successfully/m.test(output);
    return [...output.matchAll(COMPLAINT)].map(([, why, written]) => {
      const { line, entry } = origins[Number(written) - 1] ?? {};
      const name = entry?.attributes.Name;
      return { line, message: name ? `the engine refuses ${name}, which is left out: ${why}` : why! };
    });
  }

  private unload(files: Natvis[]): void {
    for (const natvis of files.filter(({ isHanded }) => isHanded)) {
      const { path } = natvis;
      natvis.isHanded = false;
      attempt(() => this.engine.command(`.nvunload ${quoted(path)}`));
      rmSync(path, { force: true });
    }
  }

  /** A file that is there already is not loaded again. */
  add(source: Source, file: string, text: string): VisualizerProblem[] {
    const known = this.files.find((natvis) => natvis.source === source && natvis.text === text);
    if (known) return known.mistakes.map((mistake) => ({ file, ...mistake }));
    const root = parseNatvis(text);
    if ('message' in root) return [{ file, ...root }];
    lastFile++;
    const name = baseName(file).replace(/[^\w.-]/g, '_');
    const path = join(process.env[SCRATCH_VARIABLE]!, `${lastFile}-${name.slice(-LONGEST_NAME)}`);
    const natvis: Natvis = { source, text, root, views: viewsIn(root), mayMatch: mayMatchIn(root), path, mistakes: [] };
    this.files.push(natvis);
    natvis.mistakes = this.load(natvis);
    return natvis.mistakes.map((mistake) => ({ file, ...mistake }));
  }

  textsFrom(source: Source): string[] {
    return this.files.filter((natvis) => natvis.source === source).map(({ text }) => text);
  }

  mayMatch(typeName: string): boolean {
    return this.files.some((natvis) => natvis.mayMatch(typeName));
  }

  remove(source: Source): void {
    this.unload(this.files.filter((natvis) => natvis.source === source));
    this.files = this.files.filter((natvis) => natvis.source !== source);
  }

  unloadAll(): void {
    this.unload(this.files);
  }

  loadAll(): void {
    for (const natvis of this.files) this.load(natvis);
  }

  /** The engine drops files without a word, as when it is given another target. What is left of the set then does not work. */
  restore(): void {
    if (this.files.length === 0) return;
    const listed = attempt(() => this.engine.command('.nvlist')) ?? '';
    if (this.files.every(({ path, isTaken }) => !isTaken || listed.includes(`\\${baseName(path)}`))) return;
    this.unloadAll();
    this.loadAll();
  }

  /** An object keeps the visualizer that it is made with, so the files are swapped only while `read` runs. */
  inView<T>(view: ViewName, read: () => T): T {
    const first = view === undefined ? -1 : this.files.findIndex(({ views }) => views.has(view));
    if (first < 0) return read();
    const swapped = this.files.slice(first);
    const swapTo = (name: ViewName): void => {
      this.unload(swapped);
      for (const natvis of swapped) this.load(natvis, name);
    };
    try {
      swapTo(view);
      return read();
    } finally {
      swapTo(undefined);
    }
  }
}

/** A worker may serve one target after another, and need not parse the same files for each. */
const sets = new WeakMap<Engine, NatvisSet>();

export function natvisSetOf(target: Target): NatvisSet {
  return target.untilClosed('natvis', () => {
    const set = sets.get(target.engine) ?? new NatvisSet(target.engine);
    sets.set(target.engine, set);
    // Those were the last target's.
    set.remove('embedded');
    return set;
  });
}
