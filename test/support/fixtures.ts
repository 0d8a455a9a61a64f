import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { homeFolder } from '../../host/home';
import { compile, compiler } from './compiler';
import { root } from './product';

const EXTENSIONS = { exe: 'exe', dll: 'dll', driver: 'sys' };
/** Test files that run at the same time must not overwrite each other's programs and dumps. */
export const JOB = process.env.MOCHA_WORKER_ID ? `-job${process.env.MOCHA_WORKER_ID}` : '';

/** Wine fills this folder only if its 32-bit half was there when the prefix was made. */
export const runs32Bit = compiler === 'msvc' || existsSync(homeFolder('wine', 'drive_c', 'windows', 'syswow64', 'kernel32.dll'));

export const sourceOf = (name) => join(root, 'test', 'fixtures', name.includes('.') ? name : `${name}.cpp`);

/** Builds a program from test/fixtures, once for each set of options. */
export function fixture(name, options = {}) {
  const { optimize = 0, arch = 'x64', kind = 'exe', as = name.replace(/\..*/, '') } = options;
  // Programs for the run under Windows Node are kept apart: their PDBs hold Windows paths.
  const folder = join(root, 'build', 'fixtures', `${arch}-O${optimize}${process.platform === 'win32' ? '-windows' : ''}${JOB}`);
  return compile(sourceOf(name), join(folder, `${as}.${options.extension ?? EXTENSIONS[kind]}`), options);
}

/** The line that ends with `// tag`. */
export function lineOf(name, tag) {
  const index = readFileSync(sourceOf(name), 'utf8')
    .split('\n')
    .findIndex((line) => line.endsWith(`// ${tag}`));
  if (index < 0) throw new Error(`${name} has no line tagged ${tag}`);
  return index + 1;
}

/** For suites whose programs need MinGW's headers or libstdc++; on Windows the fixtures are built by MSVC. */
export const onlyWithClang = (title, suite) => (compiler === 'msvc' ? describe.skip : describe)(title, suite);
