// Builds Windows programs with PDBs, for the tests, the benchmarks and the sample: by MSVC on Windows, elsewhere by clang.
// A .rs file is built by rustc, with `optimize` and `flags`.
//
// Options: `optimize` (0 or 2), `kind` (exe, dll or driver), `natvis` (a file to embed), and `barePdbName`, with which
// the image names its PDB without a folder. `arch` is x64 or x86. For clang alone: further `flags`, and `recordedAs`, the source's path in the PDB.
// With `abi: 'msvc'`, clang follows Microsoft's ABI in place of MinGW's.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { addMissingDll, rustCommand } from './rust.mjs';

const TRIPLES = { x64: 'x86_64-w64-mingw32', x86: 'i686-w64-mingw32' };
/** The largest fixture takes ten seconds on an idle computer; this is a limit against hangs. */
export const COMPILE_LIMIT = 300_000;

const pdbOf = (output) => output.replace(/\.\w+$/, '.pdb');

function clangFlagsFor(kind, arch) {
  if (kind === 'exe') return ['-static'];
  if (kind === 'dll') return ['-static', '-shared'];
  const entry = arch === 'x86' ? '_DriverEntry@8' : 'DriverEntry';
  const ddk = `/usr/${TRIPLES[arch]}/include/ddk`;
  return [`-I${ddk}`, '-nostdlib', '-shared', '-Wl,--subsystem,native', `-Wl,--entry,${entry}`, '-lntoskrnl', '-w'];
}

export function clangCommand(source, output, { optimize = 0, kind = 'exe', arch = 'x64', flags = [], natvis, barePdbName, recordedAs }) {
  const triple = TRIPLES[arch];
  const versions = join('/usr/lib/gcc', triple);
  const version = readdirSync(versions).find((name) => name.endsWith('win32'));
  const gcc = join(versions, version);
  const isC = source.endsWith('.c');

  const command = [isC ? 'clang-19' : 'clang++-19', `--target=${triple}`, `-O${optimize}`, '-g', '-gcodeview'];
  if (recordedAs) command.push(`-fdebug-prefix-map=${source}=${recordedAs}`);
  if (!isC) command.push('-std=c++20', '-isystem', `${gcc}/include/c++`, '-isystem', `${gcc}/include/c++/${triple}`);
  command.push(source, '-o', output, '-fuse-ld=lld', `-L${gcc}`, `-Wl,--pdb=${pdbOf(output)}`);
  if (natvis) command.push(`-Wl,-Xlink=-natvis:${natvis}`);
  if (barePdbName) command.push(`-Wl,-Xlink=-pdbaltpath:${basename(pdbOf(output))}`);
  return [...command, ...clangFlagsFor(kind, arch), ...flags];
}

/** For a program with no headers and its own entry point, which takes the runtime from ucrtbase.dll. */
function clangMsvcAbiCommand(source, output, { optimize = 0, recordedAs }) {
  const command = ['clang++-19', '--target=x86_64-pc-windows-msvc', `-O${optimize}`, '-g', '-gcodeview', '-std=c++20'];
  if (recordedAs) command.push(`-fdebug-prefix-map=${source}=${recordedAs}`);
  return [...command, source, '-o', output, '-fuse-ld=lld', '-nostdlib', `-Wl,/usr/${TRIPLES.x64}/lib/libucrtbase.a`];
}

/** From a developer prompt for x64. */
function msvcCommand(source, output, { optimize = 0, kind = 'exe', arch = 'x64', natvis, barePdbName }) {
  const cl = arch === 'x86' ? join(process.env.VCToolsInstallDir, 'bin', 'Hostx64', 'x86', 'cl.exe') : 'cl';
  const header = fileURLToPath(new URL('../test/fixtures/msvc.h', import.meta.url));
  const command = [cl, '/nologo', '/utf-8', '/Z7', '/MT', '/Zc:preprocessor', `/FI${header}`];
  command.push(...(source.endsWith('.c') ? ['/std:c17'] : ['/std:c++20', '/EHsc']));
  command.push(optimize ? '/O2' : '/Od');
  if (kind !== 'exe') command.push('/LD');
  // Unused functions stay, and functions with the same code keep their own names.
  command.push(source, `/Fe${output}`, '/link', '/DEBUG', '/OPT:NOREF,NOICF', '/INCREMENTAL:NO', 'shell32.lib', 'advapi32.lib');
  if (natvis) command.push(`/NATVIS:${natvis}`);
  if (barePdbName) command.push('/PDBALTPATH:%_PDB%');
  return command;
}

/** Each of MSVC's library folders for x64 has a twin for x86. */
function environmentFor({ arch }) {
  if (process.platform !== 'win32' || arch !== 'x86') return process.env;
  return { ...process.env, LIB: process.env.LIB.replace(/\\x64(?=\\?(;|$))/gi, '\\x86') };
}

function commandFor(source, { abi }) {
  if (source.endsWith('.rs')) return rustCommand;
  if (process.platform === 'win32') return msvcCommand;
  return abi === 'msvc' ? clangMsvcAbiCommand : clangCommand;
}

/** Does nothing if `output` was built from the same source in the same way. */
export function compile(source, output, options = {}) {
  const [program, ...args] = commandFor(source, options)(source, output, options);
  const stamp = createHash('sha256').update(readFileSync(source)).update(args.join()).digest('hex');
  const stampFile = join(dirname(output), `.${basename(output)}.stamp`);
  if (existsSync(output) && existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return output;
  mkdirSync(dirname(output), { recursive: true });
  execFileSync(program, args, {
    cwd: dirname(output),
    env: environmentFor(options),
    stdio: ['ignore', 'inherit', 'inherit'],
    timeout: COMPILE_LIMIT,
  });
  if (source.endsWith('.rs')) addMissingDll(dirname(output));
  writeFileSync(stampFile, stamp);
  return output;
}
