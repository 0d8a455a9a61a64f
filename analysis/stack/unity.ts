// Unity's stacks, as far as the dump bears them out. A log may be from another run, and its walk may have gone astray.
import { hex } from '../../common/hex';
import type { UnityFrame, UnityLog, UnityStack } from '../formats/unity-log';
import { pointerSizeOf, type Place, type TargetReader } from '../target-reader';
import type { Context } from './context';
import { DEEPEST_SEARCH, slotsOf, type RecordedStack } from './recorded';

const UNITY_MODULES = ['UnityPlayer.dll', 'Unity.exe', 'Unity.dll', 'mono.dll', 'mono-2.0-bdwgc.dll'];

export const isUnityProgram = (reader: TargetReader): boolean => UNITY_MODULES.some((name) => reader.moduleNamed(name));

/** The frames from `ip` down, while each lies on the stack above the one before. */
function borneOut(reader: TargetReader, { frames }: UnityStack, { ip, sp }: Context): UnityFrame[] {
  const addresses = frames.map(({ address }) => BigInt(address));
  const top = addresses.indexOf(ip);
  // After a call to a bad address, the player's log starts at the caller.
  const isBadCall = top < 0 && !reader.moduleAt(ip) && !reader.generatedFunctionAt(ip);
  if (top < 0 && !isBadCall) return [];
  const slots = slotsOf(reader.read(sp, DEEPEST_SEARCH), pointerSizeOf(reader), addresses.slice(top + 1));
  if (isBadCall && slots[0] !== 0) return [];
  const callers = frames.slice(top + 1);
  const isCode = ({ address, isJit, function: name }: UnityFrame): boolean =>
    Boolean(isJit ?? name ?? reader.moduleAt(BigInt(address)) ?? reader.generatedFunctionAt(BigInt(address)));
  const end = callers.findIndex((frame, index) => slots[index] === undefined || !isCode(frame));
  return [frames[top] ?? { address: hex(ip) }, ...callers.slice(0, end < 0 ? undefined : end)];
}

/** The stack that a log has for a thread whose registers are `context`. `crashed`: it is the thread that crashed. */
export function unityStack(
  reader: TargetReader,
  logs: UnityLog[],
  thread: { id: number; crashed: boolean },
  context: Context,
): RecordedStack | undefined {
  const versions = logs
    .flatMap(({ stacks }) => stacks)
    .filter((stack) => (stack.thread === undefined ? thread.crashed : stack.thread === thread.id))
    .map((stack) => borneOut(reader, stack, context))
    .filter((frames) => frames.length > 1)
    .sort((a, b) => b.length - a.length);
  const [longest] = versions;
  if (!longest) return undefined;

  const places = new Map<bigint, Place>();
  for (const { address, function: name, isExact, file, line } of versions.flat()) {
    // Without a PDB, Unity names native code after the nearest export, which is nearly always another function.
    const isNamed = name !== undefined && (isExact === true || !reader.moduleAt(BigInt(address)));
    if (isNamed) places.set(BigInt(address), { function: name, ...(file && { file, line }), ...places.get(BigInt(address)) });
  }
  const callers = longest.slice(1).map(({ address }) => BigInt(address));
  // Only a thread's first frame, which is ntdll's, shows that Unity's walk came to the end.
  const isCut = reader.moduleAt(callers.at(-1)!)?.name.toLowerCase() !== 'ntdll.dll';
  return { callers, isCut, gap: 0, places };
}
