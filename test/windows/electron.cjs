// Preloaded into every Node of the Windows run: the marks by which Electron differs from Node.
const { isMainThread } = require('node:worker_threads');

/** Claude Desktop starts a server in a utility process, and its executable never acts as Node. Tests ask for that with this variable. */
function actsAsNode({ ELECTRON_RUN_AS_NODE, FIRSTCHANCE_TEST_UTILITY_PROCESS }) {
  if (!FIRSTCHANCE_TEST_UTILITY_PROCESS) return Boolean(ELECTRON_RUN_AS_NODE);
  process.env.FIRSTCHANCE_TEST_UTILITY_PROCESS = 'started';
  return FIRSTCHANCE_TEST_UTILITY_PROCESS === 'next';
}

// Only the stand-in editor is Electron. A node.exe that it starts is not.
if (!/\\node\.exe$/i.test(process.execPath)) {
  Object.defineProperty(process.versions, 'electron', { value: '35.5.1', enumerable: true });
  // Electron would open a window of the application, and never run the script.
  if (isMainThread && !actsAsNode(process.env)) process.exit(0);
}

// Wine 8 refuses the keep-alive option that `fetch` sets on each socket, and the connection fails with it.
require('node:net').Socket.prototype.setKeepAlive = function () {
  return this;
};
