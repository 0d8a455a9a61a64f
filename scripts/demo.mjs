import { join } from 'node:path';
import { cliPath, handOverToNode, prepare, root } from './prepare.mjs';

await prepare('demo');
handOverToNode([cliPath, 'triage', '--offline', join(root, 'samples', 'inventory.dmp')]);
