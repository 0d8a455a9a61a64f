import { launchFailed } from '../../common/errors/target';
import { array, layout, u32, u64 } from '../../common/layout';
import { attempt, ComError, wide } from '../com/call';
import { DEBUG_ECREATE_PROCESS_INHERIT_HANDLES } from '../com/constants.generated';
import { reasonFor, type Engine } from '../engine';
import { link } from '../io/link';
import { reportExit } from '../live/exit';
import type { LaunchSpec } from '../../protocol';
import { closeHandle, kernel32, lastError, openProcess, terminateProcess, type Handle } from '../win32/library';
import { explainLoaderFailure } from './dependencies';
import { keep } from './engine-call';
import { withStandardHandles } from './standard-handles';

const createProcess = kernel32('int CreateProcessW(void *, void *, void *, void *, int, uint32, void *, str16, void *, void *)');
const createJob = kernel32<Handle>('void *CreateJobObjectW(void *, void *)');
const setJobInformation = kernel32('int SetInformationJobObject(void *, int, void *, uint32)');
const assignToJob = kernel32('int AssignProcessToJobObject(void *, void *)');
const resumeThread = kernel32('uint32 ResumeThread(void *)');
const waitFor = kernel32('uint32 WaitForSingleObject(void *, uint32)');
const getExitCode = kernel32('int GetExitCodeProcess(void *, void *)');
const queryImageName = kernel32('int QueryFullProcessImageNameW(void *, uint32, void *, void *)');
const setStandardHandle = kernel32('int SetStdHandle(int32, void *)');

const PROCESS_ALL_ACCESS = 0x1fffff;
const STARTF_USESTDHANDLES = 0x100;
const WAIT_OBJECT_0 = 0;
const LONGEST_PATH = 32_767;
/** STD_INPUT_HANDLE, STD_OUTPUT_HANDLE and STD_ERROR_HANDLE. */
const STANDARD_HANDLES = [-10, -11, -12];
const CreateFlags = { debug: 1, suspended: 4, newConsole: 0x10, unicodeEnvironment: 0x400, noWindow: 0x8000000 };
const JobObjectExtendedLimitInformation = 9;
const JOB_OBJECT_LIMIT_BREAKAWAY_OK = 0x800;
const JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000;

const STARTUPINFOW = layout(104, { cb: u32(0), dwFlags: u32(60), /** hStdInput, hStdOutput and hStdError. */ hStd: array(80, 3, u64) });
const PROCESS_INFORMATION = layout(24, { hProcess: u64(0), hThread: u64(8), dwProcessId: u32(16) });
const JOBOBJECT_EXTENDED_LIMIT_INFORMATION = layout(144, { LimitFlags: u32(16) });
const DEBUG_CREATE_PROCESS_OPTIONS = layout(16, { CreateFlags: u32(0), EngCreateFlags: u32(4) });

/** Terminating takes longer only if a driver holds the process up. This leaves room in the 5 s that a worker gets at shutdown. */
const TERMINATE_LIMIT_MS = 2000;

function environmentBlock({ env = {}, debugHeap }: LaunchSpec): Buffer {
  const inherited = Object.entries(process.env).filter(
    ([name, value]) => value && !/^(FIRSTCHANCE_WORKER_|ELECTRON_RUN_AS_NODE|NODE_SKIP_PLATFORM_CHECK)/.test(name),
  );
  const given = [...inherited, ['_NO_DEBUG_HEAP', debugHeap ? null : '1'] as const, ...Object.entries(env)];
  // Names are unique and sorted without regard to case.
  const entries = new Map(given.map(([name, value]) => [name.toUpperCase(), value === null ? '' : `${name}=${value}\0`]));
  const names = [...entries.keys()].sort();
  return wide(names.map((name) => entries.get(name)).join(''));
}

function consoleFlag({ console }: LaunchSpec): number {
  if (console === 'window') return CreateFlags.newConsole;
  return typeof console === 'number' ? 0 : CreateFlags.noWindow;
}

/** The file that Windows has chosen for a command line. */
function imagePathOf(process: Handle): string | undefined {
  const path = Buffer.alloc(2 * LONGEST_PATH);
  const length = Buffer.alloc(4);
  length.writeUInt32LE(LONGEST_PATH);
  return queryImageName(process, 0, path, length) ? path.toString('utf16le', 0, 2 * length.readUInt32LE()) : undefined;
}

/** A program that we started. It and its children are in a job, so none outlives the worker unless it is let go. */
export class Launched {
  private readonly job = createJob(null, null);
  readonly imagePath?: string;
  private hasExplained = false;

  private constructor(
    readonly pid: number,
    private readonly handle: Handle,
    private readonly spec: LaunchSpec,
  ) {
    this.imagePath = imagePathOf(handle);
    this.limitJob(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
    assignToJob(this.job, handle);
  }

  /** When `suspended`, the debugger's attach is what resumes it. */
  static start(spec: LaunchSpec, suspended: boolean): Launched {
    const information = PROCESS_INFORMATION.encode();
    withStandardHandles(spec, (handles) => {
      const startup = STARTUPINFOW.encode({ cb: STARTUPINFOW.size, dwFlags: handles.length ? STARTF_USESTDHANDLES : 0, hStd: handles });
      // Its first call looks the function up, which would overwrite the error.
      lastError();
      const created = createProcess(
        null,
        wide(spec.commandLine),
        null,
        null,
        handles.length ? 1 : 0,
        consoleFlag(spec) | CreateFlags.unicodeEnvironment | CreateFlags.suspended,
        environmentBlock(spec),
        spec.cwd ?? null,
        startup,
        information,
      );
      if (!created) throw launchFailed('<file>', reasonFor((0x80070000 | lastError()) >>> 0));
    });
    const { hProcess, hThread, dwProcessId } = PROCESS_INFORMATION.decode(information);
    const launched = new Launched(dwProcessId, hProcess, spec);
    if (!suspended) resumeThread(hThread);
    closeHandle(hThread);
    return launched;
  }

  /** The engine itself creates the process, which then inherits our standard handles. */
  static startWithChildren(spec: LaunchSpec, { client, system }: Engine, wait: () => void): Launched | undefined {
    const line = keep(spec.commandLine);
    const environment = environmentBlock(spec);
    const options = DEBUG_CREATE_PROCESS_OPTIONS.encode({
      CreateFlags: (consoleFlag(spec) & CreateFlags.newConsole) | CreateFlags.debug,
      EngCreateFlags: DEBUG_ECREATE_PROCESS_INHERIT_HANDLES,
    });
    withStandardHandles(spec, (handles) => {
      handles.forEach((handle, index) => setStandardHandle(STANDARD_HANDLES[index], handle));
      try {
        client.CreateProcess2Wide(0n, line, options, options.length, spec.cwd ?? null, environment);
        wait();
      } catch (error) {
        throw error instanceof ComError ? launchFailed('<file>', reasonFor(error.hresult)) : error;
      } finally {
        // The engine reads it during the wait. Using it afterwards keeps it from being collected before then.
        environment.fill(0);
      }
    });
    const pid = attempt(() => system.GetCurrentProcessSystemId());
    return pid === undefined ? undefined : new Launched(pid, openProcess(PROCESS_ALL_ACCESS, 0, pid), spec);
  }

  private limitJob(flags: number): boolean {
    const limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION.encode({ LimitFlags: flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK });
    return setJobInformation(this.job, JobObjectExtendedLimitInformation, limits, limits.length) !== 0;
  }

  /** For its exit code, or the code of an unhandled exception. */
  reportLoaderFailure(status: number): void {
    const why = this.hasExplained ? undefined : explainLoaderFailure(status, this.imagePath, this.spec);
    if (!why) return;
    this.hasExplained = true;
    link.emit({ type: 'output', category: 'log', text: `The program cannot run: ${why}.\n` });
  }

  reportIfExited(): boolean {
    if (waitFor(this.handle, 0) !== WAIT_OBJECT_0) return false;
    const code = Buffer.alloc(4);
    getExitCode(this.handle, code);
    this.reportLoaderFailure(code.readUInt32LE());
    reportExit(code.readUInt32LE());
    return true;
  }

  /** Terminates it, or lets it outlive the worker. True if that was seen to succeed. */
  end(terminate: boolean): boolean {
    if (!terminate) return this.limitJob(0);
    terminateProcess(this.handle, 1);
    closeHandle(this.job);
    return waitFor(this.handle, TERMINATE_LIMIT_MS) === WAIT_OBJECT_0;
  }
}
