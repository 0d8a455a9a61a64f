import { assertHas } from './match';

/** Leaves the service stopped at a breakpoint, with a debug register in use too. Returns the worker's id. */
export async function attachAtBreakpoint(agent, { pid }) {
  await agent.call('attach_process', { pid });
  await agent.call('set_breakpoint', { expression: 'app!ticks', watch: true, condition: 'false' });
  await agent.call('set_breakpoint', { expression: 'app!tick' });
  assertHas(await agent.call('go'), { reason: 'breakpoint' });
  return (await agent.call('session_status')).sessions[0].worker_pid;
}

export const ENDINGS = {
  'the session ends': (agent) => agent.call('end_session'),
  'the client disconnects': (agent) => agent.close(),
  'the server gets Ctrl-C': (agent) => process.kill(agent.pid, 'SIGINT'),
  'the server is killed': (agent) => process.kill(agent.pid, 'SIGKILL'),
  'its worker is killed': (_, worker) => process.kill(worker, 'SIGKILL'),
};

// Windows has no signal that stops a process.
if (process.platform !== 'win32') {
  ENDINGS['its worker hangs'] = (agent, worker) => {
    process.kill(worker, 'SIGSTOP');
    return agent.close();
  };
}
