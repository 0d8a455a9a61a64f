// What a report could not know, and why.
import type { Warning } from '../../reports/schema';
import type { LoadedModule } from '../target/modules';
import { whyImageDiffers } from '../target/other-images';
import type { Frame } from '../target/stacks';
import type { Target } from '../target/target';

/** A choice that keeps a warning to a line or two. */
const MOST_MODULES_NAMED = 12;
/** Each gets a warning of its own, and those at the top of the stack matter most. */
const MOST_IMAGES_EXAMINED = 4;

function about(code: string, states: { module: LoadedModule }[], message: (names: string) => string): Warning[] {
  const modules = states.slice(0, MOST_MODULES_NAMED).map(({ module }) => module.name);
  return modules.length ? [{ code, message: message(modules.join(', ')), modules }] : [];
}

function symbolWarnings({ modules, symbolFiles, arch }: Target, frames: Frame[]): Warning[] {
  const involved = new Set([...frames.map(({ site }) => modules.at(site)), modules.main]);
  const states = [...involved].flatMap((module) => (module && !module.unloaded ? [{ module, ...symbolFiles.status(module) }] : []));
  const mismatched = states.filter(({ symbols }) => symbols === 'mismatched');
  const missing = states
    .filter(({ symbols }) => symbols !== 'pdb' && symbols !== 'sym' && symbols !== 'mismatched')
    .sort((a, b) => Number(a.module.system) - Number(b.module.system));
  // x86 images have no unwind data.
  const bare =
    arch === 'x86' ? [] : states.filter(({ module }) => !symbolFiles.hasUnwindData(module) && !symbolFiles.sym(module)?.hasUnwindRules);
  return [
    ...about('symbols-mismatched', mismatched, (names) => `The symbols for ${names} do not match. ${mismatched[0]?.reason}`),
    ...about('symbols-missing', missing, (names) => `No symbols for ${names}. ${missing[0]?.reason}`),
    ...about('image-missing', bare, (names) => `No image file for ${names}, so the frames below theirs were recovered, not unwound.`),
  ];
}

/** The engine says nothing of an image that it finds by name and then refuses. */
function imageWarnings({ modules, symbolFiles, arch, isLive }: Target, frames: Frame[]): Warning[] {
  if (isLive) return [];
  const involved = new Set([...frames.map(({ site }) => modules.at(site)), modules.main]);
  const lacking = [...involved].flatMap((module) =>
    module && !module.unloaded && !module.system && !symbolFiles.hasUnwindData(module) ? [module] : [],
  );
  return lacking.slice(0, MOST_IMAGES_EXAMINED).flatMap((module) => {
    const message = whyImageDiffers(module, arch, symbolFiles.folders);
    return message ? [{ code: 'image-mismatched', message, modules: [module.name] }] : [];
  });
}

function registerWarnings({ crash, arch }: Target, [first]: Frame[]): Warning[] {
  if (!crash?.fromTrapFrame || arch === 'x86' || !first || first.physical.context !== crash.context) return [];
  const message =
    "The registers come from a trap frame, which lacks those that functions preserve, so locals kept in them may be wrong. With the kernel's image they are recovered.";
  return [{ code: 'trap-frame', message }];
}

function stackWarnings({ memory }: Target, [first, second]: Frame[]): Warning[] {
  if (second || (first && memory.exact(first.physical.context.sp, 4))) return [];
  return [{ code: 'stack-missing', message: "The thread's stack is not in the dump, so its callers cannot be found." }];
}

/** Even exact unwinding is only as good as the frame that it starts from. The system's frames at a thread's start are not worth it. */
function uncertaintyWarnings({ modules, isKernel }: Target, frames: Frame[]): Warning[] {
  const lastKnown = frames.findLastIndex(({ physical }) => physical.isRecorded ?? physical.method);
  const first = frames.findIndex(({ physical }, index) => index > lastKnown && physical.trust === 'scan');
  if (first < 0 || (!isKernel && frames.slice(first).every(({ site }) => modules.at(site)?.system))) return [];
  const message = `The stack is uncertain from frame ${first} down: it was found by scanning, so callers may be missing, and some frames may be leftovers of earlier calls.`;
  return [{ code: 'stack-uncertain', message }];
}

export function warningsAbout(target: Target, stack: Frame[]): Warning[] {
  const native = stack.filter(({ physical }) => !physical.method);
  return [
    ...target.warnings,
    ...symbolWarnings(target, native),
    ...imageWarnings(target, native),
    ...registerWarnings(target, stack),
    ...stackWarnings(target, stack),
    ...uncertaintyWarnings(target, stack),
  ];
}
