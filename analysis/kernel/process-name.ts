// Finds a process's name in its EPROCESS with no symbols. The field moves from one build of Windows to the next, but it is the
// only text in the structure, and the priority class has followed it in every one.
import { layout, raw, u8 } from '../../common/layout';

/** Since Windows 7. Before, the name had all 16 bytes. */
const NAME_AND_PRIORITY = layout(16, { ImageFileName: raw(0, 15), PriorityClass: u8(15) });
/** PROCESS_PRIORITY_CLASS_ABOVE_NORMAL. */
const HIGHEST_PRIORITY_CLASS = 6;
/** A file's name, padded with zeros. The kernel keeps its first 14 characters, so a shorter one ends in an extension. */
const NAME =
  /^([^\0-\x1f\x7f-\x9f"*/:<>?\\|]{14}\0|[^\0-\x1f\x7f-\x9f"*/:<>?\\|]+\.[a-z]{3}\0+|(System|Idle|Registry|Secure System|vmmem\w*)\0+)$/i; // eslint-disable-line no-control-regex

/** Nothing, unless exactly one place fits. */
export function processNameIn(eprocess: Buffer, pointerSize: number): string | undefined {
  const names: string[] = [];
  for (let at = 0; at + NAME_AND_PRIORITY.size <= eprocess.length; at += pointerSize) {
    const { ImageFileName, PriorityClass } = NAME_AND_PRIORITY.decode(eprocess, at);
    const text = ImageFileName.toString('latin1');
    if (PriorityClass > HIGHEST_PRIORITY_CLASS || !NAME.test(text)) continue;
    names.push(text.replace(/\0+$/, ''));
    // The end of a name could pass for another.
    at += NAME_AND_PRIORITY.size - pointerSize;
  }
  return names.length === 1 ? names[0] : undefined;
}
