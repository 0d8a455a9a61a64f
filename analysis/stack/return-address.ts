import type { TargetReader } from '../target-reader';

/**
 * What is known about a value that might be a return address.
 * `call`: the bytes before it are a call. `function`: it lies inside a known function. `module`: it lies in a module.
 */
export type Evidence = { kind: 'call'; target?: bigint } | { kind: 'function' | 'module' };

/** The length of an indirect call, from its ModRM and SIB bytes. */
function indirectLength(modrm: number, sib: number): number {
  const [mode, base] = [modrm >> 6, modrm & 7];
  if (mode === 3) return 2;
  const absolute = mode === 0 && (base === 5 || (base === 4 && (sib & 7) === 5));
  return 2 + (base === 4 ? 1 : 0) + (mode === 1 ? 1 : mode === 2 || absolute ? 4 : 0);
}

function callBefore(reader: TargetReader, address: bigint, code: Buffer): Evidence | undefined {
  if (reader.arch === 'arm') return { kind: 'call' };
  if (reader.arch === 'arm64') {
    const word = code.readUInt32LE(4);
    if (word >>> 26 === 0x25) return { kind: 'call', target: address - 4n + BigInt((word << 6) >> 4) };
    return (word & 0xfefff000) >>> 0 === 0xd63f0000 ? { kind: 'call' } : undefined;
  }
  const target = BigInt.asUintN(reader.arch === 'x86' ? 32 : 64, address + BigInt(code.readInt32LE(4)));
  if (code[3] === 0xe8 && (reader.moduleAt(target) || reader.isExecutable(target))) return { kind: 'call', target };
  for (let at = 6; at >= 1; at--) {
    if (code[at] === 0xff && ((code[at + 1]! >> 3) & 7) === 2 && indirectLength(code[at + 1]!, code[at + 2] ?? 0) === 8 - at)
      return { kind: 'call' };
  }
  return undefined;
}

/** The bytes before an address. Generated code may start at the edge of readable memory. */
function codeBefore(reader: TargetReader, address: bigint): Buffer | undefined {
  const inPage = Number(address % 0x1000n);
  const code = reader.readCode(address - 8n, 8);
  const whole =
    code.length < 8 && inPage >= 2 && inPage < 8
      ? Buffer.concat([Buffer.alloc(8 - inPage), reader.readCode(address - BigInt(inPage), inPage)])
      : code;
  return whole.length === 8 ? whole : undefined;
}

/** For an address in no module that exact unwinding gave. It is a smashed stack's, unless the memory or the bytes there vouch for it. */
export function isGeneratedCode(reader: TargetReader, address: bigint): boolean {
  const executable = address >= 0x10000n && reader.isExecutable(address - 1n);
  const code = executable === false ? undefined : codeBefore(reader, address);
  return code ? callBefore(reader, address, code) !== undefined : executable === true;
}

/** `undefined` when `address` cannot be a return address. */
export function examine(reader: TargetReader, address: bigint): Evidence | undefined {
  const module = reader.moduleAt(address);
  if (address < 0x10000n || (module && address - module.base < 0x400n) || (reader.arch === 'arm64' && address % 4n)) return undefined;
  const executable = module?.unloaded ? undefined : reader.isExecutable(address - 1n);
  if (executable === false || (!module && !executable)) return undefined;
  const code = codeBefore(reader, address);
  if (code) return callBefore(reader, address, code);
  if (!module) return undefined;
  const inside = reader.functionAt(address - 1n);
  if (inside) return address - inside.start > Math.max(1, inside.bodyStart) ? { kind: 'function' } : undefined;
  // A pointer to a function, then.
  return reader.functionAt(address)?.start === address ? undefined : { kind: 'module' };
}
