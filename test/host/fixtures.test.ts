import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clangCommand } from '../../scripts/compile.mjs';
import { onlyWithClang, sourceOf } from '../support/fixtures';
import { temporary } from '../support/product';

/** The fixtures of the suites that run on Windows itself. */
const BUILT_BY_MSVC = [
  'app.cpp',
  'calls.cpp',
  'checks.cpp',
  'codepage.cpp',
  'crashes.cpp',
  'crowd.cpp',
  'hangs.cpp',
  'hits.cpp',
  'large.cpp',
  'plugin.cpp',
  'reloader.cpp',
  'replayed.c',
  'scopes.cpp',
  'server.cpp',
  'steps.cpp',
  'terminal.c',
  'threads.cpp',
  'unwinding.cpp',
];

// MSVC runs only in the Windows workflow. This catches, where changes are made, what it would surely refuse.
onlyWithClang('the fixtures that MSVC builds', () => {
  for (const name of BUILT_BY_MSVC) {
    it(`${name} is standard, but for the attributes that msvc.h translates`, () => {
      const [compiler, ...args] = clangCommand(sourceOf(name), join(temporary(), 'unused.exe'), {});
      execFileSync(compiler, [...args, '-fsyntax-only', '-pedantic-errors', '-Qunused-arguments'], { stdio: 'pipe' });

      const input = readFileSync(sourceOf(name), 'utf8').replace(/^#include.*/gm, '');
      const asMsvc = ['-E', '-P', '--target=x86_64-pc-windows-msvc', '-U__clang__', '-include', sourceOf('msvc.h'), '-x', 'c++', '-'];
      const seenByMsvc = execFileSync(compiler, asMsvc, { input, encoding: 'utf8' });
      assert.deepEqual(
        seenByMsvc.match(/\b(MSVC_\w+|__attribute\w*|__builtin_\w+|_*asm_*|__int128|__cxa_\w+|__sync_\w+|__atomic_\w+)\b/g),
        null,
      );
    });
  }
});
