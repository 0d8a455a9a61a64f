// What the suite asks of the browser that shows the editor.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { STEP_LIMIT } from './limits';

/** Each look searches every frame, which takes time from the editor. */
const LOOK_INTERVAL = 100;
/** After this the element is looked for again, since its page may have been replaced. */
const ACTION_LIMIT = 15_000;
const ANIMATION_TIME = 1500;

/** Uses the first visible match in any frame, as soon as there is one. Each of the editor's own pages is a frame. */
async function withElement(page, selector, use) {
  const deadline = Date.now() + STEP_LIMIT;
  let failure = '';
  while (Date.now() < deadline) {
    for (const frame of page.frames()) {
      const element = frame.locator(selector).filter({ visible: true }).first();
      try {
        if (await element.count()) return await use(element, { timeout: ACTION_LIMIT });
      } catch (error) {
        failure = error.message;
      }
    }
    await sleep(LOOK_INTERVAL);
  }
  throw new Error(`Timed out waiting for ${selector}\n${failure}`);
}

async function takePicture(page, name) {
  const folder = process.env.FIRSTCHANCE_TEST_PICTURES;
  if (!folder) return;
  await sleep(ANIMATION_TIME);
  await page.screenshot({ path: join(folder, `${name}.png`), timeout: STEP_LIMIT });
}

/** Does what is given, in this order. The answer is the text of the element `text`, or what the script `evaluate` returns for that `element`. */
export async function serve(page, { picture, click, button, type, press, text, evaluate }) {
  if (picture) await takePicture(page, picture);
  // The pointer is moved by hand: Playwright's own click can time out after it has clicked, and would then be repeated.
  if (click) {
    await withElement(page, click, (element, options) => element.hover(options));
    await page.mouse.down({ button });
    await page.mouse.up({ button });
  }
  if (type) await page.keyboard.insertText(type);
  if (press) await page.keyboard.press(press);
  if (!text) return '';
  const run = (element, script) => new Function('element', script)(element);
  return withElement(page, text, (element, options) =>
    evaluate ? element.evaluate(run, evaluate, options) : element.textContent(options),
  );
}
