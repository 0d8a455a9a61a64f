import { launchFailed } from '../../common/errors/target';
import { attempt, ComError, wide } from '../com/call';
import { DEBUG_ECREATE_PROCESS_INHERIT_HANDLES } from '../com/constants.generated';
import { reasonFor, type Engine } from '../engine';
import { link } from '../io/link';
import { reportExit } from '../live/exit';
import type { LaunchSpec } from '../../protocol';
import { closeHandle, kernel32, lastError, openProcess, terminateProcess, type Handle } from '../win32/library';

const createFile = kernel32<bigint>('void *CreateFileW(str16, uint32, uint32, void *, uint32, uint32, void *)');
const createProcess = kernel32('int CreateProcessW(void *, void *, void *, void *, int, uint32, void *, str16, void *, void *)');
const setHandleInformation = kernel32('int SetHandleInformation(void *, uint32, uint32)');
const createJob = kernel32<Handle>('void *CreateJobObjectW(void *, void *)');
const setJobInformation = kernel32('int SetInformationJobObject(void *, int, void *, uint32)');
const assignToJob = kernel32('int AssignProcessToJobObject(void *, void *)');
const resumeThread = kernel32('uint32 ResumeThread(void *)');
const waitFor = kernel32('uint32 WaitForSingleObject(void *, uint32)');
const getExitCode = kernel32('int GetExitCodeProcess(void *, void *)');
const setStandardHandle = kernel32('int SetStdHandle(int32, void *)');
const attachConsole = kernel32('int AttachConsole(uint32)');
const freeConsole = kernel32('int FreeConsole()');

const [READ, WRITE, SHARED, OPEN_EXISTING] = [0x80000000, 0x40000000, 3, 3];
const ALL_RIGHTS = 0x1fffff;
const Create = { debug: 1, suspended: 4, newConsole: 0x10, unicodeEnvironment: 0x400, noWindow: 0x8000000 };
const [USE_STD_HANDLES, EXTENDED_LIMITS, KILL_ON_CLOSE, BREAKAWAY_OK] = [0x100, 9, 0x2000, 0x800];

function environmentBlock({ env = {}, debugHeap }: LaunchSpec): Buffer {
  const inherited = Object.entries(process.env).filter(
    ([name, value]) => value && !/^(FIRSTCHANCE_WORKER_|ELECTRON_RUN_AS_NODE|NODE_SKIP_PLATFORM_CHECK)/.test(name),
  );
  const given = [...inherited, ['_NO_DEBUG_HEAP', debugHeap ? null : '1'] as const, ...Object.entries(env)];
  // Names are unique and sorted without regard to case.
  const variables = [...new Map(given.map(([name, value]) => [name.toUpperCase(), value === null ? '' : `${name}=${value}\0`]))].sort(
    ([a], [b]) => (a < b ? -1 : 1),
  );
  return wide(variables.map(([, text]) => text).join(''));
}

function standardHandles({ console = 'pipes', input = false }: LaunchSpec): bigint[] {
  if (console === 'window') return [];
  const shared = typeof console === 'number' && attachConsole(console);
  const names = shared ? ['CONIN$', 'CONOUT$', 'CONOUT$'] : link.ask<string[]>(() => link.tell({ pipes: { input } }), 10_000)!;
  return names.map((name, index) => {
    const handle = createFile(name, shared ? (READ | WRITE) >>> 0 : index ? WRITE : READ, SHARED, null, OPEN_EXISTING, 0, null);
    setHandleInformation(handle, 1, 1);
    return handle;
  });
}

function withStandardHandles(spec: LaunchSpec, use: (handles: bigint[]) => void): void {
  const handles = standardHandles(spec);
  try {
    use(handles);
  } finally {
    for (const handle of handles) closeHandle(handle);
    if (typeof spec.console === 'number') freeConsole();
  }
}

const flagsFor = ({ console }: LaunchSpec): number =>
  Create.unicodeEnvironment | (console === 'window' ? Create.newConsole : typeof console === 'number' ? 0 : Create.noWindow);

/** A program that we started. It and its children are in a job, so none outlives the worker unless it is let go. */
export class Launched {
  private readonly job = createJob(null, null);

  private constructor(
    readonly pid: number,
    private readonly handle: Handle,
  ) {
    this.limitJob(KILL_ON_CLOSE);
    assignToJob(this.job, handle);
  }

  /** When `suspended`, the debugger's attach is what resumes it. */
  static start(spec: LaunchSpec, suspended: boolean): Launched {
    const [startup, information] = [Buffer.alloc(104), Buffer.alloc(24)];
    withStandardHandles(spec, (handles) => {
      startup.writeUInt32LE(startup.length);
      if (handles.length) startup.writeUInt32LE(USE_STD_HANDLES, 60);
      handles.forEach((handle, index) => startup.writeBigUInt64LE(handle, 80 + index * 8));
      lastError();
      const created = createProcess(
        null,
        wide(spec.commandLine),
        null,
        null,
        handles.length ? 1 : 0,
        flagsFor(spec) | Create.suspended,
        environmentBlock(spec),
        spec.cwd ?? null,
        startup,
        information,
      );
      if (!created) throw launchFailed('<file>', reasonFor((0x80070000 | lastError()) >>> 0));
    });
    const launched = new Launched(information.readUInt32LE(16), information.readBigUInt64LE(0));
    if (!suspended) resumeThread(information.readBigUInt64LE(8));
    closeHandle(information.readBigUInt64LE(8));
    return launched;
  }

  /** The engine itself creates the process, which then inherits our standard handles. */
  static startWithChildren(spec: LaunchSpec, { client, system }: Engine, wait: () => void): Launched | undefined {
    const [options, line, environment] = [Buffer.alloc(16), wide(spec.commandLine), environmentBlock(spec)];
    options.writeUInt32LE((flagsFor(spec) & Create.newConsole) | Create.debug);
    options.writeUInt32LE(DEBUG_ECREATE_PROCESS_INHERIT_HANDLES, 4);
    withStandardHandles(spec, (handles) => {
      handles.forEach((handle, index) => setStandardHandle(-10 - index, handle));
      try {
        client.CreateProcess2Wide(0n, line, options, options.length, spec.cwd ?? null, environment);
        wait();
      } catch (error) {
        throw error instanceof ComError ? launchFailed('<file>', reasonFor(error.hresult)) : error;
      } finally {
        // The engine has read these by now.
        for (const buffer of [line, environment]) buffer.fill(0);
      }
    });
    const pid = attempt(() => system.GetCurrentProcessSystemId());
    return pid === undefined ? undefined : new Launched(pid, openProcess(ALL_RIGHTS, 0, pid));
  }

  private limitJob(flags: number): void {
    const limits = Buffer.alloc(144);
    limits.writeUInt32LE(flags | BREAKAWAY_OK, 16);
    setJobInformation(this.job, EXTENDED_LIMITS, limits, limits.length);
  }

  reportIfExited(): boolean {
    const code = Buffer.alloc(4);
    if (waitFor(this.handle, 0) !== 0) return false;
    getExitCode(this.handle, code);
    reportExit(code.readUInt32LE());
    return true;
  }

  end(terminate: boolean): void {
    if (!terminate) return this.limitJob(0);
    terminateProcess(this.handle, 1);
    closeHandle(this.job);
    waitFor(this.handle, 2000);
  }
}
