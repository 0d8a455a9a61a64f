import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { hex } from '../../common/hex';
import { baseName } from '../../common/text';
import type { Breakpoint, BreakpointSpec, ExceptionFilter } from '../../protocol';
import { mapPath } from '../../symbols/source';
import type { Client, Feature } from '../client';
import { toDapBreakpoint } from '../events';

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
];

const canStop = ({ handle: { session }, configuration }: Client): boolean =>
  (session.isLive || session.kind === 'trace') && !configuration.noDebug && session.state !== 'exited';
const conditions = ({ condition, hitCondition }: { condition?: string; hitCondition?: string }): BreakpointSpec => ({
  condition: condition || undefined,
  hits: hitCondition || undefined,
});
const identity = ({ file, line, expression, condition, hits, log, watch }: BreakpointSpec): string =>
  JSON.stringify([file ? line : expression, condition, hits, log, watch]);

/** The editor sends a whole list each time. Those that have not changed are kept, with their hit counts. */
async function replace(client: Client, list: string, specs: BreakpointSpec[]): Promise<{ breakpoints: Dap.Breakpoint[] }> {
  if (!canStop(client))
    return {
      breakpoints: specs.map(() => ({ verified: false, reason: 'failed', message: 'This target does not run under the debugger.' })),
    };
  const unused = [...(client.breakpoints.get(list) ?? [])];
  const kept = specs.map((spec) => {
    const index = unused.findIndex((known) => known.bound && identity(known) === identity(spec));
    return index < 0 ? undefined : unused.splice(index, 1)[0];
  });
  const [remove, add] = [unused.map(({ id }) => id), specs.filter((_, index) => !kept[index])];
  const { breakpoints: added } =
    remove.length + add.length
      ? await client.handle.call('change_breakpoints', { remove, add, by: 'person', lenient: true })
      : { breakpoints: [] };
  const all = kept.map((known): Breakpoint => known ?? added.shift()!);
  client.breakpoints.set(list, all);
  return {
    breakpoints: all.map((breakpoint) => ({
      ...toDapBreakpoint(client, breakpoint),
      ...(breakpoint.file && { source: { name: baseName(list), path: list } }),
    })),
  };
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
    exceptionBreakpointFilters: FILTERS.map(({ kind: _kind, chance: _chance, ...filter }) => ({ ...filter, supportsCondition: true })),
  },
  requests: {
    setBreakpoints({ source: { path = '', name }, breakpoints: wanted = [] }: Dap.SetBreakpointsArguments, client) {
      const file =
        mapPath(
          path,
          client.handle.session.sources.map.map(([from, to]) => [to, from]),
        ) ??
        (path || name);
      client.knownPaths.set(baseName(path).toLowerCase(), path);
      return replace(
        client,
        path,
        wanted.map((spec) => ({ file, line: spec.line + client.lineShift, log: spec.logMessage || undefined, ...conditions(spec) })),
      );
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
        dataId: `${address}/${bytes ?? size}`,
        description: `${name} (${bytes ?? size} bytes at ${address})`,
        accessTypes: ['write', 'readWrite'],
      };
    },

    setDataBreakpoints: ({ breakpoints: wanted }: Dap.SetDataBreakpointsArguments, client) =>
      replace(
        client,
        'data',
        wanted.map(({ dataId, accessType = 'write', ...spec }) => {
          const [expression, size] = dataId.split('/');
          return {
            expression,
            watch: { access: accessType === 'write' ? 'write' : 'read_write', size: Number(size) || undefined },
            ...conditions(spec),
          };
        }),
      ),

    async setExceptionBreakpoints({ filters = [], filterOptions = [] }: Dap.SetExceptionBreakpointsArguments, client) {
      const chosen = [...filters.map((filterId) => ({ filterId, condition: undefined })), ...filterOptions];
      client.stops.exceptions = chosen.flatMap(({ filterId, condition }) =>
        FILTERS.filter(({ filter }) => filter === filterId).map(({ kind, chance }) => ({ kind, chance, condition })),
      );
      if (canStop(client)) await client.handle.call('set_stops', client.stops);
      return { breakpoints: chosen.map(({ filterId }) => ({ verified: FILTERS.some(({ filter }) => filter === filterId) })) };
    },
  },
};
