// Other arguments go to mocha: `npm test -- test/triage -g bucket`.
import { join } from 'node:path';
import { handOverToNode, prepare, root } from './prepare.mjs';

await prepare('test');
const args = process.argv.slice(2).filter((argument) => argument !== '--accept-license');
handOverToNode([join(root, 'node_modules', 'mocha', 'bin', 'mocha.js'), ...args]);
