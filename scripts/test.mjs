// Other arguments go to mocha: `npm test -- test/triage -g bucket`.
import { join } from 'node:path';
import { handOverToNode, prepare, root } from './prepare.mjs';

/** Two files at a time. The Windows programs are all in one long file, which therefore starts first. */
const WHOLE_SUITE = ['--parallel', '--jobs', '2', 'test/windows', 'test/!(windows)/**/*.test.ts'];

await prepare('test');
const args = process.argv.slice(2).filter((argument) => argument !== '--accept-license');
handOverToNode([join(root, 'node_modules', 'mocha', 'bin', 'mocha.js'), ...(args.length > 0 ? args : WHOLE_SUITE)]);
