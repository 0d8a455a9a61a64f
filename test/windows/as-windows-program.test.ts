import assert from 'node:assert/strict';
import { runAsWindowsProgram, SUITE_LIMIT } from './run';

/**
 * The suites that run as Windows programs. All but those of this folder also run here, so `only` and `skip` leave out what
 * takes long and meets nothing that differs on Windows.
 */
const SUITES = {
  'windows/electron.suite.ts': {},
  'windows/engine.suite.ts': {},
  'windows/paths.suite.ts': {},
  // Wine 8's taskkill does not end a process's children, so the classifier that hangs would be left running.
  'access/levels.test.ts': { skip: /after a timeout/ },
  'adapter/dump.test.ts': {},
  'adapter/live.test.ts': {},
  'adapter/restart.test.ts': {},
  'adapter/terminal.test.ts': {},
  'adapter/together.test.ts': {},
  'cli/commands.test.ts': {},
  'history/editor.test.ts': {},
  'host/engines.test.ts': {},
  'live/attaching.test.ts': {},
  'live/remote.test.ts': {},
  // Under Wine the engine must create a program whose children it follows, and it gives that a console of its own.
  'live/running.test.ts': { skip: /-O2|follows child processes/ },
  'mcp/dump.test.ts': {},
  'mcp/http.test.ts': {},
  'mcp/join.test.ts': {},
  'symbols/crowded.test.ts': {},
  'symbols/rebuild.test.ts': { skip: /runs on/ },
  'symbols/servers.test.ts': { only: /cut short|_NT_SYMBOL_PROXY|beyond the engine|local store/ },
  'symbols/stores.test.ts': {},
  'triage/crashes.test.ts': { only: /null-write|throw|PDB alone|buckets|page/ },
  'triage/files.test.ts': { skip: /damaged dumps/ },
};

(process.platform === 'win32' ? describe.skip : describe)("as a Windows program, with Electron's marks", function () {
  this.timeout(2 * SUITE_LIMIT);
  for (const [file, filter] of Object.entries(SUITES)) {
    it(`passes ${file}`, async () => {
      const { status, output } = await runAsWindowsProgram(file, filter);
      const quoted = output.trimEnd().replace(/^/gm, '    | ');
      // In the failure itself, because a long log is often cut to its end.
      assert.match(output, /^[1-9]\d* passed, 0 failed/m, `Tests failed there, or none ran:\n${quoted}`);
      console.log(quoted);
      assert.equal(status, 0);
    });
  }
});
