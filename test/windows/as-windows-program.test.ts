import assert from 'node:assert/strict';
import { runAsWindowsProgram } from './run';

/** The suites that run a second time, as Windows programs. Left out is what repeats them on more input, for minutes. */
const SUITES = {
  'cli/commands.test.ts': {},
  'mcp/dump.test.ts': {},
  'adapter/live.test.ts': {},
};

(process.platform === 'win32' ? describe.skip : describe)("as a Windows program, with Electron's marks", function () {
  this.timeout(600_000);
  for (const [file, filter] of Object.entries(SUITES)) {
    it(`passes ${file}`, async () => {
      const { status, output } = await runAsWindowsProgram(file, filter);
      console.log(output.trimEnd().replace(/^/gm, '    | '));
      assert.match(output, /^[1-9]\d* passed, 0 failed/m, 'Tests failed there, or none ran; see above.');
      assert.equal(status, 0);
    });
  }
});
