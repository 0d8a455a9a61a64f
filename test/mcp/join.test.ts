import { parseGroups } from '../../mcp/catalog';
import { Cursors } from '../../mcp/cursors';
import { serveWindow } from '../../mcp/transports/window';
import { Registry } from '../../sessions/registry';
import { WorkerPool } from '../../sessions/worker/pool';
import { startAgent } from '../support/agent';
import { fixture } from '../support/fixtures';
import { assertHas } from '../support/match';
import { cliJson, dist, sampleDump, temporary } from '../support/product';

// The window is served from this process, as the extension serves it: over a named pipe on Windows.
describe("joining an editor window's sessions", () => {
  let registry, window, agent;

  before(async () => {
    const pool = new WorkerPool({ dist });
    registry = new Registry({ workers: { take: () => pool.take(), launcher: () => pool.launcher() } });
    const service = { registry, cursors: new Cursors(), groups: parseGroups(undefined), screens: [] };
    window = await serveWindow(
      () => service,
      () => ({ kind: 'agent', access: 'debug' }),
      [temporary()],
    );
    agent = await startAgent(['--join'], { FIRSTCHANCE_WINDOW: window.note });
  });

  after(async () => {
    await agent?.close();
    window?.[Symbol.dispose]();
    await registry.close();
  });

  it("lets an agent triage a dump, which the terminal's commands then see", async () => {
    const { session_id } = await agent.call('open_dump', { path: sampleDump });
    assertHas(await agent.call('triage'), { blame: { function: 'take', line: 26 } });
    assertHas(await cliJson(['sessions'], { FIRSTCHANCE_WINDOW: window.note }), { sessions: [{ session_id, opened_by: 'agent' }] });
  });

  it("lets an agent debug a program, which the terminal's commands then step", async () => {
    const { session_id } = await agent.call('launch', { program: fixture('app') });
    await agent.call('set_breakpoint', { expression: 'add' });
    assertHas(await agent.call('go'), { reason: 'breakpoint', frame: { function: 'add' } });
    const stepped = await cliJson(['exec', '--session', session_id, 'gu', 'k 1'], { FIRSTCHANCE_WINDOW: window.note });
    assertHas(JSON.stringify(stepped), /app!(twice|steps)/);
  });
});
