// Runs one program of bench/, which the first argument names.
import { handOverToNode, prepare } from './prepare.mjs';

await prepare('bench');
const [name, ...args] = process.argv.slice(2).filter((argument) => argument !== '--accept-license');
handOverToNode(['--import', 'tsx', `bench/${name}.ts`, ...args]);
