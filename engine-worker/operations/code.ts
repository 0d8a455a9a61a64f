// Disassembly and symbol look-up.
import { badArgument } from '../../common/errors/session';
import { unreadable } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { pageOf } from '../../common/page';
import { attempt } from '../com/call';
import type { Args, Instruction, Result } from '../../protocol';
import { addressOf, checkOperand } from '../target/operands';
import { placeOf, symbolAt } from '../target/places';
import type { Target } from '../target/target';
import { matchingSymbols, splitSymbol } from '../target/symbol-search';

function instructionAt(target: Target, address: bigint): { instruction: Instruction; next: bigint } {
  const { engine, memory } = target;
  const { file, line } = placeOf(target, address);
  const [text, end] = (memory.exact(address, 1) && attempt(() => engine.control.DisassembleWide(memory.toEngine(address), 0))) || [];
  const next = end === undefined ? address + (target.arch.startsWith('arm') ? 4n : 1n) : memory.fromEngine(end);
  // The engine's line is the address, the bytes, then the instruction.
  const mnemonic = text
    ?.replace(/^\S+\s+\S+\s+/, '')
    .replace(/\s+/g, ' ')
    .replace(/\b([\da-f]{8})`([\da-f]{8})\b/g, (_, high: string, low: string) => hex(BigInt(`0x${high}${low}`)))
    .trim();
  const bytes = text && memory.read(address, Number(next - address)).toString('hex');
  return { instruction: { address: hex(address), bytes, text: mnemonic, symbol: symbolAt(target, address), file, line }, next };
}

function run(target: Target, from: bigint, more: (address: bigint, count: number) => boolean): Instruction[] {
  const found: Instruction[] = [];
  for (let address = from; more(address, found.length);) {
    const { instruction, next } = instructionAt(target, address);
    found.push(instruction);
    address = next > address ? next : address + 1n;
  }
  return found;
}

/** Instructions cannot be decoded backwards, so this starts early, at a function's start if it can, and must land on `end`. */
function before(target: Target, end: bigint, count: number): Instruction[] {
  const found: Instruction[] = [];
  for (let to = end; found.length < count; to = BigInt(found[0]!.address)) {
    if (to <= 0n) return found;
    const { displacement } = placeOf(target, to - 1n);
    const starts = [
      ...(displacement !== undefined && displacement < 0x4000n ? [to - 1n - displacement] : []),
      ...Array.from({ length: 16 }, (_, index) => to - BigInt(64 - index)),
    ];
    let piece: Instruction[] | undefined;
    for (const start of starts.filter((candidate) => candidate >= 0n)) {
      let landed = false;
      piece = run(target, start, (address) => ((landed = address === to), address < to));
      if (landed) break;
      piece = undefined;
    }
    found.unshift(...(piece ?? [{ address: hex(to - 1n) }]));
  }
  return found.slice(-count);
}

export function disassemble(target: Target, { address, count, offset, frame }: Args<'disassemble'>): Instruction[] {
  const main = target.isImage ? target.modules.main : undefined;
  const start = address
    ? addressOf(target, address, frame)
    : main
      ? main.base + BigInt(target.symbolFiles.image(main)?.entry ?? 0)
      : target.stacks.at(frame).physical.context.ip;
  target.symbolFiles.fetch([target.modules.at(start)]);
  placeOf(target, start);
  // The editor gives an offset, and wants a row for every place, readable or not.
  if (offset === undefined && !target.memory.exact(start, 1)) throw unreadable(hex(start));
  const earlier = offset !== undefined && offset < 0 ? before(target, start, -offset) : [];
  const skipped = Math.max(0, offset ?? 0);
  return [...earlier, ...run(target, start, (_, done) => done + earlier.length < count + skipped).slice(skipped)].slice(0, count);
}

export function lookupSymbol(target: Target, args: Args<'lookup_symbol'>): Result<'lookup_symbol'> {
  if ((args.symbol === undefined) === (args.address === undefined))
    throw badArgument('Exactly one of `symbol` and `address` is needed.', 'Give a name with wildcards, or an address.');
  if (args.address !== undefined) {
    const address = addressOf(target, args.address, args.frame);
    const module = target.modules.at(address);
    target.symbolFiles.fetch([module]);
    const { function: name, displacement, file, line } = placeOf(target, address);
    return module
      ? {
          symbols: [
            {
              name: name ?? symbolAt(target, address)!,
              module: module.name,
              address: hex(address),
              displacement: name && hex(displacement ?? 0n),
              file,
              line,
            },
          ],
          total: 1,
        }
      : { symbols: [], total: 0 };
  }
  const { modules, name } = splitSymbol(target, checkOperand(args.symbol!));
  const matches = modules.flatMap((module) => matchingSymbols(target, module, name).map((match) => ({ ...match, module })));
  const { symbols } = target.engine;
  const described = pageOf(matches, args).map(({ name, address, module }) => {
    const type = attempt(() => symbols.GetTypeNameWide(module.base, symbols.GetOffsetTypeId(target.memory.toEngine(address))[0]));
    const { file, line } = type && type !== '<function>' ? { file: undefined, line: undefined } : placeOf(target, address);
    return { name, module: module.name, address: hex(address), type: type && type !== '<function>' ? type : undefined, file, line };
  });
  return { symbols: described, total: matches.length };
}
