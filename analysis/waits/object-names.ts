// Names the lock or handle at an address as the source would: a global, or what a variable of the waiting thread leads to.
import { registerAt } from '../cause/definitions';
import { pathIn } from '../cause/member-path';
import { covers, type Type, type Variable } from '../debug-info/model';
import { readPointer, type TargetReader } from '../target-reader';
import type { Invocation } from './invocation';

/** An object in memory. With `isPointer`, `text` is a pointer to it. */
interface Place {
  text: string;
  type: Type;
  address: bigint;
  isPointer?: boolean;
}

/** What is inside these is of no use to a reader. */
const SYNC_TYPES =
  /^(_RTL_(SRWLOCK|CRITICAL_SECTION|CONDITION_VARIABLE)|(std::(__1::)?|__gnu_cxx::)(\w*mutex|condition_variable(_any)?|j?thread))$/;
/** Members that only the standard library's authors know. */
export const RESERVED_MEMBER = /(^|\.|->)_[A-Z_]|\.data\(\)/;
const INT_SIZE = 4;
const VECTOR_START = '.data()';
/** Only a damaged PDB nests types this deeply. */
const DEEPEST_TYPE = 32;
/** A choice: a few pointers deep from each variable of a frame. */
const MOST_PLACES = 300;

/** clang leaves out the definition of a class whose constructor is in a library, such as std::condition_variable. */
const extentOf = (type: Type): number => (type.kind === 'record' ? Math.max(1, type.size) : type.size);

/** The members and subscripts down to the lock. A class that holds nothing but the lock stands for it. */
function pathTo(type: Type, offset: number, depth = 0): string | undefined {
  if (depth > DEEPEST_TYPE || offset < 0 || offset >= extentOf(type)) return undefined;
  if (type.kind === 'array') {
    const { element } = type;
    const inner = element.size ? pathTo(element, offset % element.size, depth + 1) : undefined;
    return inner === undefined ? undefined : `[${Math.floor(offset / element.size)}]${inner}`;
  }
  if (type.kind !== 'record') return offset === 0 ? '' : undefined;
  if (SYNC_TYPES.test(type.name)) return '';
  const member = type.members.findLast((each) => each.offset <= offset && offset < each.offset + extentOf(each.type));
  const inner = member && pathTo(member.type, offset - member.offset, depth + 1);
  if (!member || inner === undefined) return undefined;
  // No lock is an int. One that starts with an int has that int's address.
  if (offset === 0 && member.type.kind === 'scalar' && member.type.size <= INT_SIZE) return '';
  const isTransparent = !member.name || type.name.startsWith('std::array<') || (type.members.length === 1 && inner === '');
  return isTransparent ? inner : `.${member.name}${inner}`;
}

function joined({ text, isPointer }: Place, path: string): string {
  if (!isPointer || !path) return text + path;
  return path.startsWith('.') ? `${text}->${path.slice(1)}` : `(*${text})${path}`;
}

function nameIn(place: Place, address: bigint): string | undefined {
  const path = pathTo(place.type, Number(address - place.address));
  // The methods of a lock's own class do not say which lock it is.
  if (path === undefined || (path === '' && place.text === 'this')) return undefined;
  const name = joined(place, path);
  return RESERVED_MEMBER.test(name) ? undefined : name;
}

function pointedAt(text: string, type: Type, address: bigint | undefined): Place[] {
  return type.kind === 'pointer' && address ? [{ text, type: type.target, address, isPointer: !type.isReference }] : [];
}

/** The objects that the pointers in one lead to. */
function neighbours(reader: TargetReader, place: Place, pointerSize: number): Place[] {
  const found: Place[] = [];
  for (let offset = 0; offset < Math.min(place.type.size, MOST_PLACES); offset += pointerSize) {
    const path = pathIn(place.type, { offset, size: pointerSize, subscripts: [] });
    if (path?.type.kind !== 'pointer') continue;
    const at = place.address + BigInt(offset);
    const address = readPointer(reader, at);
    if (!path.text.endsWith(VECTOR_START)) {
      if (!RESERVED_MEMBER.test(path.text)) found.push(...pointedAt(joined(place, path.text), path.type, address));
      continue;
    }
    // In every standard library, a vector's end follows its start.
    const end = readPointer(reader, at + BigInt(pointerSize));
    if (!address || !end || path.type.target.kind !== 'record') continue;
    const type: Type = { kind: 'array', size: Number(end - address), element: path.type.target };
    found.push({ text: joined(place, path.text.slice(0, -VECTOR_START.length)), type, address });
  }
  return found;
}

/** A lambda's `this` is its captures, which the source uses as variables. */
function withCaptures(reader: TargetReader, place: Place): Place[] {
  const { text, type, address } = place;
  if (text !== 'this' || type.kind !== 'record' || !/<lambda[^:]*$/.test(type.name)) return [place];
  return type.members.flatMap(({ name = '', offset, type: captured }) => {
    const capture: Place = { text: name === '__this' ? 'this' : name, type: captured, address: address + BigInt(offset) };
    return [capture, ...pointedAt(capture.text, captured, readPointer(reader, capture.address))];
  });
}

function placesOf(frame: Invocation, { name, type, homes }: Variable): Place[] {
  const { activation } = frame;
  const { at, code, pointerSize } = activation;
  const home = homes.find(({ ranges, piece }) => piece === undefined && covers(ranges, at.address));
  if (!home) return [];
  if (home.offset === undefined) return pointedAt(name, type, frame.valueOf(registerAt(at, home.register, pointerSize)));
  const slot = code.layout.slotOfHome(at, home);
  const address = slot && activation.addressOf(slot);
  if (address === undefined) return [];
  const own: Place = { text: name, type, address };
  return [own, ...pointedAt(name, type, readPointer(activation.reader, address))];
}

export function globalName(reader: TargetReader, frames: Invocation[], address: bigint): string | undefined {
  if (!reader.moduleAt(address)) return undefined;
  const statics = frames.flatMap(({ activation }) => activation.code.routine.statics);
  for (const global of [...statics, reader.globalAt(address)]) {
    const name = global && nameIn({ text: global.name, type: global.type, address: global.address }, address);
    if (name) return name;
  }
  const place = reader.placeOf(address);
  return place.displacement === 0n ? place.function : undefined;
}

/** The nearest name wins, except that a pointer to the lock itself, as a guard or a helper has, says least. */
export function localName(reader: TargetReader, frames: Invocation[], address: bigint): string | undefined {
  const variablePlaces = frames.flatMap((frame) => {
    const { activation } = frame;
    const { variables } = activation.code.routine;
    return activation
      .ownScopesAt(activation.at)
      .flatMap((scope) => variables.filter((variable) => variable.scope === scope).flatMap((variable) => placesOf(frame, variable)));
  });
  const roots = variablePlaces.flatMap((place) => withCaptures(reader, place));
  const places = [...roots];
  let alias: string | undefined;
  for (const place of places) {
    const name = nameIn(place, address);
    const isAlias = name === place.text && place.isPointer !== undefined;
    if (name && !isAlias) return name;
    if (name && (!alias || roots.includes(place))) alias = name;
    const { pointerSize } = frames[0]!.activation;
    if (place.type.kind === 'record' && places.length < MOST_PLACES) places.push(...neighbours(reader, place, pointerSize));
  }
  return alias;
}
