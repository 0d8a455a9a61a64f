// A TargetReader over made-up memory, for testing analysis/ with no engine.
import { Context, CONTEXTS } from '../../analysis/stack/context';
import type { TargetReader } from '../../analysis/target-reader';
import { pointerOf } from '../../common/layout';

/** Addresses are bigints. Each method that adds something returns the target, so that calls chain. */
export class MadeUpTarget implements TargetReader {
  private readonly regions = [];
  private readonly modules = [];
  private readonly symbols = [];
  private readonly threads = new Map();

  constructor(readonly arch: TargetReader['arch'] = 'x64') {}

  /** `bytes` is a buffer, or hex digits. Where regions overlap, the later one is written into the earlier. */
  memory(base, bytes, { executable = undefined } = {}) {
    const contents = typeof bytes === 'string' ? Buffer.from(bytes.replaceAll(' ', ''), 'hex') : bytes;
    const holder = this.regionAt(base);
    if (holder) contents.copy(holder.bytes, Number(base - holder.base));
    else this.regions.push({ base, bytes: contents, executable });
    return this;
  }

  pointers(base, values) {
    const pointer = pointerOf(CONTEXTS[this.arch].pointerSize)(0);
    const bytes = Buffer.alloc(values.length * pointer.size);
    values.forEach((value, index) => pointer.write(bytes, value, index * pointer.size));
    return this.memory(base, bytes);
  }

  module(name, base, size, { system = false, unloaded = undefined } = {}) {
    this.modules.push({ name, base, size, system, unloaded });
    return this;
  }

  /** A function or a global. `details` has `file` and `line`, and the fields of a FunctionExtent. */
  symbol(name, start, size, details = {}) {
    this.symbols.push({ name, start, size, bodyStart: 0, ...details });
    return this;
  }

  thread(id, registers, stackEnd = undefined) {
    this.threads.set(id, { context: this.context(registers), stackEnd });
    return this;
  }

  /** From `ip`, `sp`, `fp`, `lr` and registers by name. */
  context(registers) {
    const { bytes } = Context.blank(this.arch);
    const layout = CONTEXTS[this.arch];
    for (const [name, value] of Object.entries(registers)) (layout.registers[name] ?? layout[name]).write(bytes, value);
    return new Context(this.arch, bytes);
  }

  private regionAt(address) {
    return this.regions.find(({ base, bytes }) => address >= base && address < base + BigInt(bytes.length));
  }

  private symbolHolding(address) {
    return this.symbols.find(({ start, size }) => address >= start && address < start + BigInt(size));
  }

  read(address, size) {
    const region = this.regionAt(address);
    return region ? region.bytes.subarray(Number(address - region.base)).subarray(0, size) : Buffer.alloc(0);
  }

  readCode(address, size) {
    return this.read(address, size);
  }

  isExecutable(address) {
    return this.regionAt(address)?.executable;
  }

  moduleAt(address) {
    return this.modules.find(({ base, size }) => address >= base && address < base + BigInt(size));
  }

  moduleNamed(name) {
    return this.modules.find((module) => [module.name, module.name.replace(/\.\w+$/, '')].includes(name));
  }

  imageAt() {
    return undefined;
  }

  threadIds() {
    return [...this.threads.keys()];
  }

  contextOf(thread) {
    return this.threads.get(thread)?.context;
  }

  stackEnd(thread) {
    return this.threads.get(thread)?.stackEnd;
  }

  fetchSymbols() {}

  placeOf(address) {
    const symbol = this.symbolHolding(address);
    return symbol ? { function: symbol.name, displacement: address - symbol.start, file: symbol.file, line: symbol.line } : {};
  }

  symbolAt(address) {
    return this.symbolHolding(address)?.name;
  }

  functionAt(address) {
    return this.symbolHolding(address);
  }

  functionStart(address) {
    return this.symbolHolding(address)?.start;
  }

  undecorateType(name) {
    return name;
  }

  routineAt(_address) {
    return undefined;
  }

  globalAt(_address) {
    return undefined;
  }

  threadLocalAt(_code, _offset) {
    return undefined;
  }

  placesAt(address) {
    return [this.placeOf(address)];
  }

  canUnwind(_address) {
    return false;
  }

  unwindRulesAt(_address) {
    return undefined;
  }

  parameterSizeAt(_address) {
    return undefined;
  }

  generatedFunctionAt(_address) {
    return undefined;
  }

  unwind(_context, _count) {
    return [];
  }

  checkCancelled() {}
}
