/** Every function from `top` down to main. What lies below main differs by compiler, and what lies above `top` by the moment of a pause. */
export async function stackOf(agent, top?) {
  const names = (await agent.call('backtrace')).frames.map((frame) => frame.function);
  return names.slice(top ? names.indexOf(top) : 0, names.indexOf('main') + 1);
}
