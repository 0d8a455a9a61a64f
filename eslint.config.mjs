import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { noCycle } from './scripts/no-cycle.mjs';

/** Who may import whom. Every folder may also import `common`. docs/architecture.md explains the table. */
const mayImport = {
  extension: ['adapter', 'mcp', 'crashes', 'sessions', 'symbols', 'protocol', 'host', 'analysis', 'reports'],
  cli: ['adapter', 'mcp', 'crashes', 'sessions', 'symbols', 'protocol', 'host', 'analysis', 'reports'],
  adapter: ['sessions', 'symbols', 'protocol', 'analysis', 'reports'],
  mcp: ['crashes', 'sessions', 'symbols', 'protocol', 'analysis', 'reports'],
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

function importRules(folder) {
  const allowed = [folder, 'common', ...mayImport[folder]];
  const regex = `^(\\.\\./)+(?!(${allowed.join('|')})(/|$))(${[...folders, 'test', 'bench', 'scripts'].join('|')})(/|$)`;
  const paths = Object.entries(packageOwners)
    .filter(([, owner]) => owner !== folder)
    .map(([name, owner]) => ({ name, message: `Only ${owner}/ imports ${name}.` }));
  const patterns = [{ regex, message: `${folder}/ may import only: ${allowed.slice(1).join(', ')}.` }];
  return { files: [`${folder}/**/*.ts`], rules: { 'no-restricted-imports': ['error', { paths, patterns }] } };
}

export default tseslint.config(
  { ignores: ['dist', 'build', '.vscode-test'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      'no-nested-ternary': 'warn',
      'no-restricted-syntax': [
        'warn',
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
      'firstchance/no-cycle': 'warn',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-unsafe-assignment': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
    },
  },
  folders.map(importRules),
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
);
