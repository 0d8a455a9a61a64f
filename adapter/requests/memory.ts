import type { DebugProtocol as Dap } from '@vscode/debugprotocol';
import { tooLarge } from '../../common/errors/session';
import { hex } from '../../common/hex';
import { baseName } from '../../common/text';
import { localSource } from '../../symbols/source';
import type { Feature } from '../client';

// VS Code asks for a few kilobytes, or a few hundred instructions, at a time. These only keep a wrong request from stalling the session.
const LARGEST_READ = 4 << 20;
const MOST_INSTRUCTIONS = 10_000;

const addressOf = (reference: string, offset = 0): string => hex(BigInt.asUintN(64, BigInt(reference) + BigInt(offset)));

export const memory: Feature = {
  capabilities: { supportsReadMemoryRequest: true, supportsWriteMemoryRequest: true, supportsDisassembleRequest: true },
  requests: {
    async readMemory({ memoryReference, offset, count }: Dap.ReadMemoryArguments, client, task): Promise<Dap.ReadMemoryResponse['body']> {
      if (count > LARGEST_READ) throw tooLarge('The read', '4 MiB');
      const {
        address,
        hex: digits,
        unreadable,
      } = await client.handle.call('read_memory', { address: addressOf(memoryReference, offset), size: count }, task);
      // DAP wants only the bytes before the first that cannot be read.
      const [readable = ''] = digits.split('?');
      return { address, data: Buffer.from(readable, 'hex').toString('base64'), unreadableBytes: unreadable?.[0]?.size };
    },

    async writeMemory({ memoryReference, offset, data }: Dap.WriteMemoryArguments, client, task): Promise<Dap.WriteMemoryResponse['body']> {
      const { written } = await client.handle.call(
        'write_memory',
        { address: addressOf(memoryReference, offset), hex: Buffer.from(data, 'base64').toString('hex') },
        task,
      );
      return { bytesWritten: written };
    },

    async disassemble(
      { memoryReference, offset, instructionOffset = 0, instructionCount: count }: Dap.DisassembleArguments,
      client,
      task,
    ): Promise<Dap.DisassembleResponse['body']> {
      if (count + Math.abs(instructionOffset) > MOST_INSTRUCTIONS) throw tooLarge('The disassembly', `${MOST_INSTRUCTIONS} instructions`);
      const { instructions } = await client.handle.call(
        'disassemble',
        { address: addressOf(memoryReference, offset), offset: instructionOffset, count },
        task,
      );
      const { sources } = client.handle.session;
      const files = new Set(instructions.flatMap(({ file }) => file ?? []));
      const paths = new Map([...files].map((file) => [file, localSource(file, sources)]));
      return {
        instructions: instructions.map(({ address, bytes, text, symbol, file, line }) => ({
          address,
          instruction: text ?? '??',
          instructionBytes: bytes?.replace(/..(?!$)/g, '$& '),
          symbol: symbol?.includes('+') ? undefined : symbol,
          presentationHint: text ? undefined : 'invalid',
          ...(file && paths.get(file) && { location: { name: baseName(file), path: paths.get(file) }, line: line! - client.lineShift }),
        })),
      };
    },
  },
};
