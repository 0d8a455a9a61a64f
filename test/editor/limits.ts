// In milliseconds. These limits are against hangs only, and hold on a busy computer. Each leaves time for the one before it to be reported.

/** For one thing to happen in the editor. */
export const STEP_LIMIT = 90_000;
/** For the browser to answer, which may take a step and a picture. */
export const ANSWER_LIMIT = 2 * STEP_LIMIT;
export const TEST_LIMIT = 4 * STEP_LIMIT;
/** For the next test to end. The first waits for the editor to start. */
export const PROGRESS_LIMIT = TEST_LIMIT + 2 * STEP_LIMIT;
