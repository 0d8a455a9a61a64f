import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { hex } from '../../common/hex';
import { PANICS, type BreakpointSpec, type ExceptionFilter } from '../../protocol';
import { setExceptionStops } from '../../sessions/actions/stops';
import { mapPath } from '../../symbols/source';
import type { List } from '../breakpoint-lists';
import type { Client, Feature } from '../client';

const TYPES = 'Types, joined by commas, such as std::out_of_range. A leading ! inverts the list.';
const CODES = 'Codes, joined by commas, such as 0xc0000005. A leading ! inverts the list.';
const FILTERS: (Dap.ExceptionBreakpointsFilter & Omit<ExceptionFilter, 'condition'>)[] = [
  { filter: 'cpp-first', label: 'C++ exceptions: thrown', kind: 'cpp', chance: 'first', conditionDescription: TYPES },
  { filter: 'cpp-second', label: 'C++ exceptions: unhandled', kind: 'cpp', chance: 'second', conditionDescription: TYPES, default: true },
  { filter: 'win32-first', label: 'Win32 exceptions: first chance', kind: 'win32', chance: 'first', conditionDescription: CODES },
  {
    filter: 'win32-second',
    label: 'Win32 exceptions: unhandled',
    kind: 'win32',
    chance: 'second',
    conditionDescription: CODES,
    default: true,
  },
  { filter: 'rust-panic', label: 'Rust panics', ...PANICS, default: true, supportsCondition: false },
];

/** The first is the default. */
const MODES: Dap.BreakpointMode[] = [
  { mode: 'stop', label: 'Stop', appliesTo: ['source'] },
  { mode: 'snapshot', label: 'Snapshot', description: 'Keep a moment to step back to, and run on.', appliesTo: ['source'] },
];

function canStop({ handle: { session } }: Client): boolean {
  return session.can.stop && session.state !== 'exited';
}

function conditions({ condition, hitCondition }: { condition?: string; hitCondition?: string }): BreakpointSpec {
  return { condition: condition || undefined, hits: hitCondition || undefined };
}

const refused = (message: string): Dap.Breakpoint => ({ verified: false, reason: 'failed', message });

async function replace(client: Client, list: List, specs: BreakpointSpec[]): Promise<{ breakpoints: Dap.Breakpoint[] }> {
  if (!canStop(client)) return { breakpoints: specs.map(() => refused('This target does not run under the debugger.')) };
  return { breakpoints: await client.breakpoints.replace(list, specs) };
}

/**
 * A data id is `ADDRESS/SIZE/RUN`. The editor sends its data breakpoints to every session, and again after a restart,
 * but an address means something only in the run that gave it. `undefined` for one of another run.
 */
function watchOf({ dataId, accessType = 'write', ...rest }: Dap.DataBreakpoint, runId: string): BreakpointSpec | undefined {
  const [expression, size, run = runId] = dataId.split('/');
  if (run !== runId) return undefined;
  const access = accessType === 'write' ? 'write' : 'read_write';
  return { expression, watch: { access, size: Number(size) || undefined }, ...conditions(rest) };
}

export const breakpoints: Feature = {
  capabilities: {
    supportsConditionalBreakpoints: true,
    supportsHitConditionalBreakpoints: true,
    supportsLogPoints: true,
    supportsFunctionBreakpoints: true,
    supportsInstructionBreakpoints: true,
    supportsDataBreakpoints: true,
    supportsDataBreakpointBytes: true,
    supportsExceptionFilterOptions: true,
    breakpointModes: MODES,
    exceptionBreakpointFilters: FILTERS.map(({ kind: _kind, chance: _chance, ...filter }) => ({ supportsCondition: true, ...filter })),
  },
  requests: {
    setBreakpoints({ source: { path = '', name }, breakpoints: wanted = [] }: Dap.SetBreakpointsArguments, client) {
      const toPdbPaths = client.handle.session.sources.map.map(([from, to]): [string, string] => [to, from]);
      const file = mapPath(path, toPdbPaths) ?? (path || name);
      const specs = wanted.map((spec) => ({
        file,
        line: spec.line + client.lineShift,
        log: spec.logMessage || undefined,
        snapshot: spec.mode === 'snapshot' || undefined,
        ...conditions(spec),
      }));
      return replace(client, { path: path || (name ?? '') }, specs);
    },

    setFunctionBreakpoints: ({ breakpoints: wanted }: Dap.SetFunctionBreakpointsArguments, client) =>
      replace(
        client,
        'functions',
        wanted.map((spec) => ({ expression: spec.name, ...conditions(spec) })),
      ),

    setInstructionBreakpoints: ({ breakpoints: wanted }: Dap.SetInstructionBreakpointsArguments, client) =>
      replace(
        client,
        'instructions',
        wanted.map((spec) => ({ expression: hex(BigInt(spec.instructionReference) + BigInt(spec.offset ?? 0)), ...conditions(spec) })),
      ),

    async dataBreakpointInfo(
      { variablesReference, frameId, name, bytes, asAddress }: Dap.DataBreakpointInfoArguments,
      client,
    ): Promise<Dap.DataBreakpointInfoResponse['body']> {
      const { thread, frame, ref, scope } = client.resolve(variablesReference || frameId);
      if (!canStop(client) || scope === 'registers') return { dataId: null, description: 'It cannot be watched.' };
      const { address, size } = asAddress
        ? await client.handle.call('read_memory', { address: name, size: bytes ?? 1, thread, frame })
        : await client.handle.call('locate', { ref, name, thread, frame });
      if (!address) return { dataId: null, description: `${name} is not in memory.` };
      return {
        dataId: `${address}/${bytes ?? size}/${client.handle.session.runId}`,
        description: `${name} (${bytes ?? size} bytes at ${address})`,
        accessTypes: ['write', 'readWrite'],
      };
    },

    async setDataBreakpoints({ breakpoints: wanted }: Dap.SetDataBreakpointsArguments, client) {
      const specs = wanted.map((breakpoint) => watchOf(breakpoint, client.handle.session.runId));
      const ofThisRun = specs.filter((spec) => spec !== undefined);
      const { breakpoints: set } = await replace(client, 'data', ofThisRun);
      return { breakpoints: specs.map((spec) => (spec ? set.shift() : refused('It watched memory of another run. Set it again.'))) };
    },

    async setExceptionBreakpoints({ filters = [], filterOptions = [] }: Dap.SetExceptionBreakpointsArguments, client) {
      const chosen = [...filters.map((filterId) => ({ filterId, condition: undefined })), ...filterOptions];
      const stops = chosen.flatMap(({ filterId, condition }) =>
        FILTERS.filter(({ filter }) => filter === filterId).map(({ kind, chance }) => ({ kind, chance, condition })),
      );
      if (canStop(client)) await setExceptionStops(client.handle, stops);
      return { breakpoints: chosen.map(({ filterId }) => ({ verified: FILTERS.some(({ filter }) => filter === filterId) })) };
    },
  },
};
