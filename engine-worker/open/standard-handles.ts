// A launched program's standard input, output and error: our pipes, a console, or files.
import { interrupted } from '../../common/errors/session';
import { badRedirection } from '../../common/errors/target';
import type { LaunchSpec, OutputFile, Redirections } from '../../protocol';
import { reasonFor } from '../engine';
import { link } from '../io/link';
import { closeHandle, INVALID_HANDLE, kernel32, lastError } from '../win32/library';

const createFile = kernel32<bigint>('void *CreateFileW(str16, uint32, uint32, void *, uint32, uint32, void *)');
const setFilePointer = kernel32('int SetFilePointerEx(void *, int64, void *, uint32)');
const setHandleInformation = kernel32('int SetHandleInformation(void *, uint32, uint32)');
const attachConsole = kernel32('int AttachConsole(uint32)');
const freeConsole = kernel32('int FreeConsole()');

const GENERIC_READ = 0x80000000;
const GENERIC_WRITE = 0x40000000;
const FILE_SHARE_READ_WRITE = 3;
const CREATE_ALWAYS = 2;
const OPEN_EXISTING = 3;
const OPEN_ALWAYS = 4;
const FILE_END = 2;
const HANDLE_FLAG_INHERIT = 1;
/** In STARTUPINFO, it leaves that stream to the program's new console. */
const NO_HANDLE = 0n;

/** The I/O thread makes the pipes in milliseconds; this only bounds the wait. */
const PIPES_LIMIT_MS = 10_000;

function shareConsoleOf(pid: number): boolean {
  // A process has one console at most, and Electron attaches itself to its parent's.
  freeConsole();
  return attachConsole(pid) !== 0;
}

/** Handles that a new process can inherit. Ours are closed when this is disposed. */
class Inheritable implements Disposable {
  private readonly handles: bigint[] = [];

  open(name: string, access: number, disposition = OPEN_EXISTING): bigint {
    const handle = createFile(name, access, FILE_SHARE_READ_WRITE, null, disposition, 0, null);
    if (handle === INVALID_HANDLE) return handle;
    setHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    this.handles.push(handle);
    return handle;
  }

  openFile(use: 'input' | 'output', path: string, disposition: number): bigint {
    // Its first call looks the function up, which would overwrite the error.
    lastError();
    const handle = this.open(path, use === 'input' ? GENERIC_READ : GENERIC_WRITE, disposition);
    if (handle === INVALID_HANDLE) throw badRedirection(use, path, reasonFor((0x80070000 | lastError()) >>> 0));
    return handle;
  }

  openOutput({ path, append }: OutputFile): bigint {
    const handle = this.openFile('output', path, append ? OPEN_ALWAYS : CREATE_ALWAYS);
    if (append) setFilePointer(handle, 0, null, FILE_END);
    return handle;
  }

  [Symbol.dispose](): void {
    for (const handle of this.handles) closeHandle(handle);
  }
}

function consoleHandles(handles: Inheritable, { console = 'pipes', outputEncoding: encoding }: LaunchSpec): bigint[] {
  if (console === 'window') return [NO_HANDLE, NO_HANDLE, NO_HANDLE];
  if (typeof console === 'number' && shareConsoleOf(console))
    return ['CONIN$', 'CONOUT$', 'CONOUT$'].map((name) => handles.open(name, (GENERIC_READ | GENERIC_WRITE) >>> 0));
  const pipes = link.ask<string[]>({ pipes: { input: console === 'pipes', encoding } }, PIPES_LIMIT_MS);
  if (!pipes) throw interrupted();
  return pipes.map((name, index) => handles.open(name, index === 0 ? GENERIC_READ : GENERIC_WRITE));
}

function fileHandles(handles: Inheritable, { stdin, stdout, stderr }: Redirections): (bigint | undefined)[] {
  const input = stdin ? handles.openFile('input', stdin, OPEN_EXISTING) : undefined;
  const output = stdout && handles.openOutput(stdout);
  // Two handles would each have a position of their own, and write over each other.
  const isShared = stderr?.path.toLowerCase() === stdout?.path.toLowerCase();
  return [input, output, isShared ? output : stderr && handles.openOutput(stderr)];
}

/** `use` gets the three handles, or none if the program is to have a new console for all. */
export function withStandardHandles(spec: LaunchSpec, use: (handles: bigint[]) => void): void {
  try {
    using handles = new Inheritable();
    const files = fileHandles(handles, spec.redirections ?? {});
    const chosen = consoleHandles(handles, spec).map((handle, index) => files[index] ?? handle);
    use(chosen.every((handle) => handle === NO_HANDLE) ? [] : chosen);
  } finally {
    if (typeof spec.console === 'number') freeConsole();
  }
}
