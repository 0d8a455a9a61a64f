import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { noCycle } from './scripts/no-cycle.mjs';

/** Who may import whom. Every folder may also import `common`. docs/architecture.md explains the table. */
const mayImport = {
  extension: ['adapter', 'mcp', 'crashes', 'sessions', 'symbols', 'protocol', 'host', 'analysis', 'reports'],
  cli: ['adapter', 'mcp', 'crashes', 'sessions', 'symbols', 'protocol', 'host', 'analysis', 'reports'],
  adapter: ['sessions', 'symbols', 'protocol', 'host', 'analysis', 'reports'],
  mcp: ['crashes', 'sessions', 'symbols', 'protocol', 'host', 'analysis', 'reports'],
  crashes: ['sessions', 'symbols', 'protocol', 'host', 'analysis', 'reports'],
  sessions: ['symbols', 'protocol', 'host', 'analysis', 'reports'],
  symbols: ['protocol', 'host', 'analysis', 'reports'],
  protocol: ['analysis', 'reports'],
  'engine-worker': ['protocol', 'analysis', 'reports'],
  analysis: ['reports'],
  reports: [],
  host: [],
  common: [],
};
const packageOwners = { vscode: 'extension', koffi: 'engine-worker' };
const folders = Object.keys(mayImport);

/** The layers inside engine-worker/, lowest first. A part may import those in the rows above its own. The threads' entry files may import all. */
const workerLayers = [
  ['com'],
  ['win32'],
  ['io'],
  ['wine.ts'],
  ['wine-start.ts'],
  ['engine.ts'],
  ['target', 'etw'],
  ['values'],
  ['triage', 'kernel', 'history', 'heap'],
  ['live'],
  ['trace'],
  ['open'],
  ['operations'],
];

/** Outside sessions/, a session is a `SessionView` to read and a `Handle` to act through. */
const sessionInsides = {
  regex: '/sessions/(session|queue|stops|history/\\w+|open/(opening|start|visualizers)|worker/(job|process|repair))$',
  message: 'Use a Handle, or a function in sessions/actions.',
};

function importRules(folder, files = `${folder}/**/*.ts`, morePatterns = []) {
  const allowed = [folder, 'common', ...mayImport[folder]];
  const regex = `^(\\.\\./)+(?!(${allowed.join('|')})(/|$))(${[...folders, 'test', 'bench', 'scripts'].join('|')})(/|$)`;
  const paths = Object.entries(packageOwners)
    .filter(([, owner]) => owner !== folder)
    .map(([name, owner]) => ({ name, message: `Only ${owner}/ imports ${name}.` }));
  const patterns = [{ regex, message: `${folder}/ may import only: ${allowed.slice(1).join(', ')}.` }, sessionInsides, ...morePatterns];
  return { files: [files], rules: { 'no-restricted-imports': ['error', { paths, patterns }] } };
}

function workerRules(part) {
  const layer = workerLayers.findIndex((parts) => parts.includes(part));
  const forbidden = workerLayers
    .slice(layer)
    .flat()
    .filter((other) => other !== part);
  const isFile = part.endsWith('.ts');
  const names = forbidden.map((other) => other.replace(/\.ts$/, '')).join('|');
  const regex = `^${isFile ? '\\./' : '(\\.\\./)+'}(${names})(/|$)`;
  const message = `engine-worker/${part} may not import: ${forbidden.join(', ')}.`;
  return importRules('engine-worker', `engine-worker/${part}${isFile ? '' : '/**/*.ts'}`, forbidden.length ? [{ regex, message }] : []);
}

export default tseslint.config(
  { ignores: ['dist', 'build', '.vscode-test'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      'no-nested-ternary': 'error',
      'no-restricted-syntax': [
        'error',
        { selector: 'SequenceExpression', message: 'Write two statements, not a comma expression.' },
        { selector: 'VariableDeclarator[id.type=ArrayPattern][init.type=ArrayExpression]', message: 'Declare each variable by itself.' },
      ],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', varsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: folders.map((folder) => `${folder}/**/*.ts`),
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { firstchance: { rules: { 'no-cycle': noCycle } } },
    rules: {
      'firstchance/no-cycle': 'error',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-unsafe-assignment': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
    },
  },
  folders.map((folder) => importRules(folder)),
  workerLayers.flat().map(workerRules),
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
);
