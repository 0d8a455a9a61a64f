// Preloaded by tests: what a Windows computer puts in the way, and Wine does not.
const fs = require('node:fs');

// Wine gives every new process its own SystemRoot.
process.env.SystemRoot = process.env.FIRSTCHANCE_TEST_SYSTEM_ROOT ?? process.env.SystemRoot;

const denied = (call, path) => Object.assign(new Error(`EPERM: operation not permitted, ${call} '${path}'`), { code: 'EPERM' });

// A folder named Denied belongs to another user.
for (const name of ['accessSync', 'lstatSync', 'statSync']) {
  const original = fs[name];
  fs[name] = (path, ...rest) => {
    if (String(path).includes('\\Denied\\')) throw denied(name, path);
    return original(path, ...rest);
  };
}

// A virus scanner has the files of a new engine open for its first second.
const SCAN_MS = 1000;
let firstTry;
function isBeingScanned(path) {
  if (!path.endsWith('\\.partial\\engine')) return false;
  firstTry ??= Date.now();
  return Date.now() < firstTry + SCAN_MS;
}

const { rename, renameSync } = fs;
fs.rename = (from, to, done) => (isBeingScanned(from) ? setImmediate(done, denied('rename', from)) : rename(from, to, done));
fs.renameSync = (from, to) => {
  if (isBeingScanned(from)) throw denied('rename', from);
  renameSync(from, to);
};
