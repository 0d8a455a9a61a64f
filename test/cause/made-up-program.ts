// A program of a few hand-assembled functions, with the variables and types that its PDB would give.
import assert from 'node:assert/strict';
import { examineFault } from '../../analysis/cause/find-cause';
import { instructionText } from '../../analysis/cause/instruction';
import { MadeUpTarget } from '../support/made-up-target';

const CODE = 0x401000n;
const FUNCTION_SPACE = 0x100n;
export const DATA = 0x408000n;
export const STACK = 0x19f000n;
const TRANSFERS = { call: 'e8', jmp: 'e9', je: '0f84', jne: '0f85' };

export const int = { kind: 'scalar', size: 4, isSigned: true };
export const pointerTo = (target, size = 8) => ({ kind: 'pointer', size, isReference: false, target });
export const arrayOf = (element, count) => ({ kind: 'array', size: element.size * count, element });

/** `members` maps a name to its offset and type. */
export function struct(name, size, members) {
  const list = Object.entries(members).map(([member, [offset, type]]) => ({ name: member, offset, type }));
  return { kind: 'record', name, size, members: list, virtualMethods: [] };
}

/** A line is `8b01  mov eax, [rcx]`, or a call or jump to a function or label, or `label:`. `!` before it marks the frame's instruction. */
function parse(text) {
  const line = text.replace(/^!/, '');
  const [, mnemonic, target] = /^(call|jmp|je|jne) (\w+)$/.exec(line) ?? [];
  const [digits, source] = mnemonic ? [`${TRANSFERS[mnemonic]}00000000`] : line.split(/ {2,}/);
  const label = line.endsWith(':') ? line.slice(0, -1) : undefined;
  return { label, target, source, isCurrent: text.startsWith('!'), bytes: Buffer.from(label ? '' : digits, 'hex') };
}

export class MadeUpProgram extends MadeUpTarget {
  private readonly functions = new Map();
  private readonly globals = [];

  constructor(arch = 'x64') {
    super(arch);
    this.module('app.exe', 0x400000n, 0x10000).memory(STACK, Buffer.alloc(0x400));
  }

  /**
   * A function's lines count from 1. A variable is `[name, type, home]`, with a home of `rbx` or `rsp+8` for the whole function, and `*`
   * before the name of a parameter. A function with no `code` is a library's, which has only its name.
   */
  function(name, { code = undefined, variables = [], optimized = true, returns = pointerTo(int) } = {}) {
    const start = CODE + FUNCTION_SPACE * BigInt(this.functions.size);
    let end = start;
    const lines = (code ?? ['c3  ret']).map((text, index) => {
      const line = { ...parse(text), address: end, line: index + 1 };
      end += BigInt(line.bytes.length);
      return line;
    });
    const body = { name, ranges: [{ start, end }], returns };
    const declared = variables.map(([label, type, home]) => {
      const [, register, offset] = /^(\w+)([-+]\w+)?$/.exec(home);
      const homes = [{ register, offset: offset && Number.parseInt(offset), ranges: body.ranges }];
      return { name: label.replace('*', ''), type, isParameter: label.startsWith('*'), scope: body, homes };
    });
    const routine = { start, body, inlined: [], variables: declared, statics: [], optimized, neverReturns: false, lines: () => lines };
    this.functions.set(name, { start, end, lines, routine: code && routine });
    return this;
  }

  global(name, address, type) {
    this.globals.push({ name, address, type });
    return this;
  }

  /** `present` says which of a function's lines the dump holds. */
  private assemble(present) {
    for (const [name, { lines }] of this.functions) {
      for (const { address, bytes, target, source } of lines) {
        const to = lines.find(({ label }) => label && label === target)?.address ?? this.functions.get(target)?.start;
        if (target) bytes.writeInt32LE(Number(to - address) - bytes.length, bytes.length - 4);
        if (source) assert.equal(instructionText(bytes, address, this.arch).replace(/\w+ ptr /, ''), source);
      }
      const held = lines.filter(({ line }) => present(name, line));
      if (held.length) this.memory(held[0].address, Buffer.concat(held.map(({ bytes }) => bytes)));
    }
  }

  /** `stack` has `[function, registers]` for each frame, innermost first. A bare address in place of a function is in no module. */
  fault(code, parameters, stack, present = (_name, _line) => true) {
    this.assemble(present);
    const frames = stack.map(([name, registers], index) => {
      const { lines, routine } = this.functions.get(name) ?? {};
      const current = lines?.find(({ isCurrent }) => isCurrent) ?? lines?.[0];
      const ip = current ? current.address + BigInt(index ? current.bytes.length : 0) : name;
      const context = this.context({ sp: STACK, ...registers, ip });
      const known = { has: (register) => index === 0 || register in (registers ?? {}) };
      return { context, trust: index ? 'unwind' : 'context', index, isOwn: Boolean(routine), registers: known };
    });
    return examineFault(this, { code, address: frames[0].context.ip, parameters }, frames);
  }

  private functionHolding(address) {
    return [...this.functions].find(([, { start, end }]) => address >= start && address < end) ?? [];
  }

  override routineAt(address) {
    return this.functionHolding(address)[1]?.routine;
  }

  override globalAt(address) {
    return this.globals.find((global) => address >= global.address && address < global.address + BigInt(global.type.size));
  }

  override placeOf(address) {
    const [name, found] = this.functionHolding(address);
    if (!found) return {};
    const source = found.routine && { file: 'app.cpp', line: found.lines.findLast((line) => line.address <= address).line };
    return { function: name, displacement: address - found.start, ...source };
  }
}
