// Modules and source files.
import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { baseName } from '../../common/text';
import type { Where } from '../../protocol';
import { sourceAt } from '../../sessions/actions/sources';
import { readSource } from '../../sessions/actions/tasks';
import { localSource } from '../../symbols/source';
import type { Client, Feature } from '../client';

const STATUS = {
  pdb: 'Symbols loaded.',
  sym: 'Breakpad symbols loaded.',
  deferred: 'Not needed yet.',
  exports: 'Exports only.',
  none: 'No symbols.',
  mismatched: 'Symbols do not match.',
};

/** Looks for a file once, by its checksum, and warns if only another of its name is here. */
export async function checkSource(client: Client, file: string, where: Where): Promise<void> {
  const { handle, checkedSources } = client;
  if (checkedSources.has(file)) return;
  const found = await sourceAt(handle, file, where);
  checkedSources.set(file, found && { path: found.path, differs: found.matches === false });
  if (found?.matches === false)
    client.say(`Warning: ${found.path} is not the file that was compiled (its checksum differs), so lines may be off.`, 'important');
}

export const sources: Feature = {
  capabilities: { supportsModulesRequest: true, supportsLoadedSourcesRequest: true },
  requests: {
    async source({ source, sourceReference }: Dap.SourceArguments, client, task): Promise<Dap.SourceResponse['body']> {
      const { handle } = client;
      const { thread, frame } = client.resolve(source?.sourceReference ?? sourceReference);
      const origin = await handle.call('source_origin', { thread, frame }, task);
      const { text } = await readSource(handle, origin);
      return { content: text };
    },

    async modules({ startModule: start, moduleCount }: Dap.ModulesArguments, client, task): Promise<Dap.ModulesResponse['body']> {
      const { modules, total } = await client.handle.call('modules', { start, limit: moduleCount || undefined }, task);
      const described = modules.map(({ name, base, image_path: path, version, symbols, reason, pdb_path: symbolFilePath }) => ({
        id: base,
        name,
        path,
        version,
        symbolFilePath,
        addressRange: base,
        symbolStatus: `${STATUS[symbols]} ${reason ?? ''}`.trim(),
      }));
      return { modules: described, totalModules: total };
    },

    async loadedSources(_: object, client, task): Promise<Dap.LoadedSourcesResponse['body']> {
      const { session } = client.handle;
      const { sources: files } = session.state === 'stopped' ? await client.handle.call('source_files', {}, task) : { sources: [] };
      return {
        sources: files.map(({ file }) => ({ name: baseName(file), path: localSource(file, { map: session.sources.map }) ?? file })),
      };
    },
  },
};
