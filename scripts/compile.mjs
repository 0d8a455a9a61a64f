// Builds Windows programs with PDBs, for the tests, the benchmarks and the sample.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';

const TRIPLES = { x64: 'x86_64-w64-mingw32', x86: 'i686-w64-mingw32' };

function clang(source, output, { optimize = 0, kind = 'exe', arch = 'x64', flags = [], natvis, recordedAs }) {
  const triple = TRIPLES[arch];
  const gcc = join(
    '/usr/lib/gcc',
    triple,
    readdirSync(join('/usr/lib/gcc', triple)).find((name) => name.endsWith('win32')),
  );
  const isC = source.endsWith('.c');
  const byKind = {
    exe: ['-static'],
    dll: ['-static', '-shared'],
    driver: [
      `-I/usr/${triple}/include/ddk`,
      '-nostdlib',
      '-shared',
      '-Wl,--subsystem,native',
      `-Wl,--entry,${arch === 'x86' ? '_DriverEntry@8' : 'DriverEntry'}`,
      '-lntoskrnl',
      '-w',
    ],
  };
  const cpp = isC ? [] : ['-std=c++20', '-isystem', `${gcc}/include/c++`, '-isystem', `${gcc}/include/c++/${triple}`];
  const link = [
    '-fuse-ld=lld',
    `-L${gcc}`,
    `-Wl,--pdb=${output.replace(/\.\w+$/, '.pdb')}`,
    ...(natvis ? [`-Wl,-Xlink=-natvis:${natvis}`] : []),
  ];
  return [
    isC ? 'clang-19' : 'clang++-19',
    `--target=${triple}`,
    `-O${optimize}`,
    '-g',
    '-gcodeview',
    ...(recordedAs ? [`-fdebug-prefix-map=${source}=${recordedAs}`] : []),
    ...cpp,
    source,
    '-o',
    output,
    ...link,
    ...byKind[kind],
    ...flags,
  ];
}

/** From a developer prompt. */
function msvc(source, output, { optimize = 0, kind = 'exe', natvis }) {
  const compatibility = [
    '/D__attribute__(x)=',
    '/D__builtin_debugtrap=__debugbreak',
    '/D__builtin_trap=__ud2',
    '/DNOMINMAX',
    '/FIintrin.h',
    ...(optimize ? ['/O2', '/Ob1'] : ['/Od']),
  ];
  return [
    'cl',
    '/nologo',
    '/std:c++20',
    '/utf-8',
    '/EHsc',
    '/Z7',
    '/MT',
    ...compatibility,
    ...(kind === 'exe' ? [] : ['/LD']),
    source,
    `/Fe${output}`,
    '/link',
    '/DEBUG',
    '/OPT:NOREF',
    '/INCREMENTAL:NO',
    'shell32.lib',
    'advapi32.lib',
    ...(natvis ? [`/NATVIS:${natvis}`] : []),
  ];
}

/** Does nothing if `output` was built from the same source in the same way. */
export function compile(source, output, options = {}) {
  const [program, ...args] = (process.platform === 'win32' ? msvc : clang)(source, output, options);
  const stamp = createHash('sha256').update(readFileSync(source)).update(args.join()).digest('hex');
  const stampFile = join(dirname(output), `.${parse(output).base}.stamp`);
  if (existsSync(output) && existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return output;
  mkdirSync(dirname(output), { recursive: true });
  execFileSync(program, args, { cwd: dirname(output), stdio: ['ignore', 'inherit', 'inherit'], timeout: 300_000 });
  writeFileSync(stampFile, stamp);
  return output;
}
