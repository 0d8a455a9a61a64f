// Natvis inside PDBs. The engine loads it by itself, for that module alone; but as it is, and with no word if it refuses it.
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parseNatvis, writeNatvis } from '../../analysis/natvis/document';
import { forEngine } from '../../analysis/natvis/for-engine';
import { viewsIn } from '../../analysis/natvis/views';
import { baseName } from '../../common/text';
import { attempt } from '../com/call';
import { link } from '../io/link';
import type { LoadedModule } from '../target/modules';
import type { Target } from '../target/target';
import { natvisSetOf } from './natvis-set';

const NATVIS_STREAM = /^\/src\/files\/.*\.natvis$/i;

function engineReadsItRight(text: string): boolean {
  if (/[^\t-~]/.test(text)) return false;
  const root = parseNatvis(text);
  return !('message' in root) && viewsIn(root).size === 0 && writeNatvis(forEngine(root)).text === writeNatvis(root).text;
}

function tellOnce(target: Target, text: string): void {
  target.untilClosed(`told ${text}`, () => {
    link.emit({ type: 'output', category: 'notice', text });
    return true;
  });
}

function takeOver(target: Target, module: LoadedModule): void {
  const streams = target.symbolFiles.pdb(module)?.namedStreamsWithNames(NATVIS_STREAM) ?? [];
  if (streams.length === 0) return;
  const run = (command: string): string => attempt(() => target.engine.command(command)) ?? '';
  const files = streams.map(([name, bytes]) => ({ name: baseName(name), text: legacyHookDecode(bytes, 'utf-8') }));
  const listed = run('.nvlist')
    .split('\n')
    .map((line) => /^\s*(.+) \(embedded NatVis /.exec(line)?.[1])
    .filter((image) => image !== undefined && baseName(image).toLowerCase() === module.name.toLowerCase());
  const isRight = (text: string): boolean => target.untilClosed(`natvis ${text}`, () => engineReadsItRight(text));
  if (listed.length === files.length && files.every(({ text }) => isRight(text))) return;

  // The engine's own copy would win over ours.
  for (const image of listed) run(`.nvunload ${image}`);
  for (const { name, text } of files) {
    for (const { line, message } of natvisSetOf(target).add('embedded', name, text))
      tellOnce(target, `${name}${line ? `:${line}` : ''}, in the PDB of ${module.name}: ${message}.`);
  }
}

/** For every module whose PDB is loaded by now. */
export function loadEmbeddedVisualizers(target: Target): void {
  for (const module of target.modules.all) {
    if (module.system || module.unloaded || !target.symbolFiles.hasLoadedPdb(module.base)) continue;
    target.whileLoaded(`embedded natvis ${module.base}`, () => {
      takeOver(target, module);
      return true;
    });
  }
}
