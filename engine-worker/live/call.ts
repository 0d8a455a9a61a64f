// Calls a function in the target. It returns to an address with no memory, so the end of the call is an exception
// that nothing else raises, and no code is patched.
import { exceptionName } from '../../analysis/codes/names';
import { Context, LAYOUTS } from '../../analysis/stack/context';
import { callFailed, notLive } from '../../common/errors/target';
import { hex } from '../../common/hex';
import { attempt } from '../com/call';
import { link } from '../io/link';
import { splitSymbol, matchingSymbols } from '../target/symbol-search';
import { functionAt } from '../target/stack-world';
import type { Target } from '../target/target';
import { addressOf, convert, refuse, scalar } from '../values/arithmetic';
import { Datum, encode } from '../values/datum';
import { builtInType, typesOf, type CType } from '../values/types';
import { isSignal } from './exceptions';
import { isStep } from './exception-codes';
import type { Runner } from './runner';

const NOWHERE = 0xfc00n;
const WATCHDOG = 3000;
const XMM0 = 0x1a0;

interface Callable {
  address: bigint;
  returns: CType;
  parameters: CType[];
  self?: Datum;
}

function findFunction(target: Target, qualified: string, count: number): Callable | undefined {
  const { modules, name } = splitSymbol(target, qualified);
  const types = typesOf(target);
  for (const module of modules) {
    using host = types.hostModule(module);
    for (const { address } of matchingSymbols(target, module, name).filter(
      (match) => functionAt(target, match.address)?.start === match.address,
    )) {
      using symbol = attempt(() => host?.FindSymbolByRVA(address - module.base));
      const type = symbol && attempt(() => types.adopt(symbol.GetType()));
      const parameters = Array.from({ length: Number(attempt(() => type?.host?.GetFunctionParameterTypeCount()) ?? 0) }, (_, index) =>
        types.adopt(type!.host!.GetFunctionParameterTypeAt(BigInt(index))),
      );
      if (type && parameters.length === count) return { address, returns: type.inner!, parameters };
    }
  }
  return undefined;
}

function findMethod(self: Datum, name: string, count: number): Callable | undefined {
  const own = findFunction(self.target, `${self.type.name}::${name}`, count);
  if (own) return { ...own, self };
  return (self.type.members ?? []).reduce<Callable | undefined>(
    (found, member) => found ?? (member.base ? findMethod(self.of(member), name, count) : undefined),
    undefined,
  );
}

/** The registers and stack for the call, below everything that the thread is using. */
function prepare(target: Target, saved: Context, { address, parameters, self }: Callable, args: Datum[]): Context {
  const { memory } = target;
  const size = memory.pointerSize;
  let top = saved.sp - 0x200n;
  const values = args.map((argument, index) => {
    const type = parameters[index]!;
    if (argument.storage.text === undefined)
      return type.reference
        ? addressOf(argument)
        : type.kind === 'struct'
          ? refuse('a structure cannot be passed by value')
          : convert(scalar(argument), type);
    const text = Buffer.from(`${argument.storage.text}\0`, type.inner?.size === 2 ? 'utf16le' : 'utf8');
    memory.write((top -= BigInt(text.length + (text.length % 2))), text);
    return Datum.of(target, type, top);
  });
  const slot = (value: Datum): Buffer =>
    value.type.kind === 'float'
      ? Buffer.concat([value.bytes()], Math.max(size, value.type.size))
      : encode(builtInType('__int64'), value.integer).subarray(0, Math.max(size, value.type.size));
  const slots = [...(self && size === 8 ? [addressOf(self)] : []), ...values].map(slot);
  const frame = Buffer.concat([encode(builtInType('__int64'), NOWHERE).subarray(0, size), ...slots, Buffer.alloc(32)]);
  const sp = ((top - BigInt(frame.length)) & ~15n) - BigInt(size);
  memory.write(sp, frame);
  const { bytes } = saved.with({ ip: address, sp });
  const { general } = LAYOUTS[saved.arch];
  if (size === 4 && self) bytes.writeUInt32LE(Number(self.address), general.ecx!);
  if (size === 8)
    ['rcx', 'rdx', 'r8', 'r9'].forEach((register, index) =>
      [general[register]!, XMM0 + index * 16].forEach((offset) => slots[index]?.copy(bytes, offset)),
    );
  return new Context(saved.arch, bytes);
}

/** Runs until `thread` faults at NOWHERE. Nothing stops it but the watchdog, and nobody is told that it ran. */
function runCall(runner: Runner, thread: number): string {
  const { pump } = runner;
  const deadline = Date.now() + WATCHDOG;
  link.tell({ watchdog: WATCHDOG });
  try {
    for (pump.passOn = false; ;) {
      pump.goUnwatched();
      if (!pump.wait()) return (runner.exit(), 'exited');
      const event = pump.look();
      const fault = event.type === 'exception' && !isStep(event.record) && !pump.isBreakIn(event.record) ? event.record : undefined;
      if (fault && pump.eventThread === thread && !isSignal(fault))
        return fault.address === NOWHERE ? 'returned' : (exceptionName(fault.code) ?? hex(fault.code));
      pump.passOn = fault !== undefined;
      if (Date.now() >= deadline || link.isCancelled()) return 'timeout';
    }
  } finally {
    link.tell({ watchdog: 0 });
  }
}

export function callInTarget(runner: Runner | undefined, name: string, self: Datum | undefined, args: Datum[]): Datum {
  if (!runner?.execution.canCall || runner.target.isKernel) throw notLive('A call');
  const { target } = runner;
  const { threads } = target;
  if (target.arch !== 'x64' && target.arch !== 'x86') refuse(`calls are not supported on ${target.arch}`);
  const callable =
    (self ? findMethod(self, name, args.length) : findFunction(target, name, args.length)) ??
    refuse(`there is no code for ${name} with ${args.length} arguments; it may have been inlined`);
  const { returns } = callable;
  if (returns.kind === 'struct' || (returns.kind === 'float' && target.arch === 'x86'))
    refuse(`${name} returns ${returns.name} by value, which is not supported`);
  // A thread that waits in the system would not run the call.
  if (target.modules.at(threads.context().ip)?.system) threads.select(runner.pump.eventThread);
  const [thread, saved] = [threads.current.id, threads.context()];
  threads.setContext(prepare(target, saved, callable, args));
  const outcome = runCall(runner, thread);
  if (outcome === 'exited') throw callFailed(name, 'ended the process');
  threads.select(thread);
  const after = threads.context();
  threads.setContext(saved);
  if (outcome !== 'returned')
    throw callFailed(
      name,
      outcome === 'timeout' ? `did not return within ${WATCHDOG / 1000} seconds and was abandoned` : `raised ${outcome}`,
    );
  const { general } = after;
  const integer = target.arch === 'x86' ? general.get('eax')! | (general.get('edx')! << 32n) : general.get('rax')!;
  return returns.kind === 'float' ? new Datum(target, returns, { bytes: after.bytes.subarray(XMM0) }) : Datum.of(target, returns, integer);
}
