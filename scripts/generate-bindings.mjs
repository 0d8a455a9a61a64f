// Reads the engine package's headers and writes the tables that engine-worker/com/ calls through.
// Usage: node scripts/generate-bindings.mjs HEADERS_FOLDER
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

// The newest versions that the engine in Windows 10's System32 also has.
const debugInterfaces = `IDebugClient5 IDebugControl7 IDebugSymbols5 IDebugDataSpaces4 IDebugSystemObjects4 IDebugAdvanced3
  IDebugRegisters2 IDebugBreakpoint2 IDebugSymbolGroup2 IDebugEventCallbacksWide IDebugOutputCallbacksWide IDebugInputCallbacks`.split(
  /\s+/,
);
const unusedModelInterfaces = /ScriptDebug|ScriptTemplate|Action|TargetComposition|Extensibility|ContextExtension/;
const typedefs = { PDEBUG_BREAKPOINT2: 'IDebugBreakpoint2', PDEBUG_SYMBOL_GROUP2: 'IDebugSymbolGroup2' };
const inputs = {
  ULONG: 'u',
  VARTYPE: 'u',
  LONG: 'i',
  BOOL: 'i',
  HRESULT: 'i',
  ULONG64: 'q',
  bool: 'b',
  PCWSTR: 'w',
  PCSTR: 'a',
  Location: 'l',
};
const outputs = { ULONG: 'U', LONG: 'I', BOOL: 'I', ULONG64: 'Q', LONG64: 'Q', bool: 'B', BSTR: 'S', Location: 'L' };
const types = {
  u: 'number',
  i: 'number',
  q: 'bigint',
  b: 'boolean',
  w: 'string | Buffer | null',
  a: 'string | null',
  l: 'Location',
  p: 'Pointer',
  U: 'number',
  I: 'number',
  Q: 'bigint',
  B: 'boolean',
  S: 'string | undefined',
  L: 'Location',
  W: 'string',
  A: 'string',
};

function parseParameters(text) {
  const groups = String.raw`\((?:[^()]|\([^()]*\))*\)`;
  const marked = text.replace(/\bTHIS_?\b/, '').replace(new RegExp(String.raw`\b(_[A-Z]\w*_)\s*${groups}`, 'g'), '$1');
  return marked
    .split(',')
    .filter((part) => part.trim())
    .map((part) => {
      const annotation = part.match(/\b_[A-Z]\w*_(?=\s)|\b__(in|out)\w*/g)?.join(' ') ?? '';
      const words = part
        .replace(/\b_[A-Z]\w*_(?=\s)|\b__(in|out)\w*|\bconst\b|=.*|\*/gs, ' ')
        .trim()
        .split(/\s+/);
      return { annotation, type: words[0], name: words[1] ?? 'value', stars: part.split('*').length - 1 };
    });
}

/** How a structure is passed by value depends on the architecture and on its constructors, so a new one must be looked at first. */
function inputCode(type, enums) {
  if (inputs[type]) return inputs[type];
  if (enums.has(type)) return 'u';
  if (/^(L?P[A-Z0-9_]+|REFIID)$/.test(type)) return 'p';
  throw new Error(`${type} is passed by value, and engine-worker/com/call.ts has no code for it.`);
}

/** One letter for each parameter; engine-worker/com/call.ts says what they mean. */
function classify(parameters, known, enums) {
  const classified = [];
  for (let index = 0; index < parameters.length; index++) {
    const { annotation, type, name, stars } = parameters[index];
    const single = /_Out_(opt_)?$|_COM_|_Outptr_|__out$/.test(annotation);
    const pointee = stars === 1 ? type : type.replace(/^P/, '');
    const returned = typedefs[type] ?? (stars === 2 ? type : undefined);
    const isBuffer = /^PW?STR$/.test(type) && parameters[index + 1]?.type === 'ULONG';
    if (isBuffer && parameters[index + 2]?.type === 'PULONG' && /Size|Chars/.test(parameters[index + 2].name)) {
      classified.push({ code: type === 'PWSTR' ? 'W' : 'A', name });
      index += 2;
    } else if (single && stars && known.has(returned)) {
      const nullable = /maybenull|_opt_/.test(annotation);
      classified.push({
        code: `${/Errorptr/.test(annotation) ? 'E' : 'O'}${returned}`,
        name,
        type: `${returned}${nullable ? ' | undefined' : ''}`,
      });
    } else if (single && stars <= 1 && (outputs[pointee] || enums.has(pointee))) {
      classified.push({ code: outputs[pointee] ?? 'U', name });
    } else {
      classified.push({ code: stars ? 'p' : inputCode(type, enums), name });
    }
  }
  return classified;
}

/** QueryInterface, AddRef and Release. */
const IUNKNOWN_METHODS = 3;

function parseInterfaces(source) {
  const found = new Map();
  for (const [, name, base, body] of source.matchAll(/DECLARE_INTERFACE_\((\w+),\s*(\w+)\)\s*\{(.*?)\n\};/gs)) {
    const methods = [...body.matchAll(/STDMETHOD(V?)_?\s*\((?:(\w+),\s*)?(\w+)\)\s*\((.*?)\)\s*PURE/gs)].map(
      ([, variadic, result, method, parameters]) => ({
        name: method,
        callable: !variadic && !result && !/va_list/.test(parameters),
        parameters,
      }),
    );
    // A derived interface repeats its base's methods, in whole or in part.
    const inherited = found.get(base)?.methods ?? [];
    const own = methods.filter((method) => !inherited.some((other) => other.name === method.name));
    found.set(name, { name, base, methods: [...inherited, ...own], firstOwn: Math.max(IUNKNOWN_METHODS, inherited.length) });
  }
  return found;
}

function parseIid(source, name) {
  const parts = source.match(new RegExp(String.raw`DEFINE_GUID\(IID_${name},([^)]*)\)`))[1].split(',');
  const digits = parts.map((part, index) =>
    Number(part)
      .toString(16)
      .padStart([8, 4, 4][index] ?? 2, '0'),
  );
  return `${digits.slice(0, 3).join('-')}-${digits.slice(3, 5).join('')}-${digits.slice(5).join('')}`;
}

function signature(method) {
  const isOutput = ({ code }) => /^[A-Z]/.test(code);
  const typeOf = (parameter) => parameter.type ?? types[parameter.code];
  const declare = (parameter) => `${parameter.name.replace(/^(function|enum|class|default|arguments)$/, '$1_')}: ${typeOf(parameter)}`;
  const results = method.classified.filter(isOutput);
  const parameters = method.classified.filter((parameter) => !isOutput(parameter));
  let result = 'Hresult';
  if (results.length === 1) result = typeOf(results[0]);
  if (results.length > 1) result = `[${results.map(declare).join(', ')}]`;
  return `  ${method.name}(${parameters.map(declare).join(', ')}): ${result};`;
}

export function generate(folder) {
  // Both kinds of comment go in one pass: the model's header has lines that start with `//***`.
  const read = (name) =>
    readFileSync(join(folder, name), 'latin1')
      .replace(/\/\/[^\n]*|\/\*.*?\*\//gs, '')
      .replaceAll('\r', '');
  const debug = read('dbgeng.h');
  const model = read('dbgmodel.h');
  const enums = new Set([...model.matchAll(/\benum\s+(\w+)/g)].map((match) => match[1]));
  const modelInterfaces = [...parseInterfaces(model).values()].filter(
    ({ name }) => !unusedModelInterfaces.test(name) && model.includes(`IID_${name},`),
  );
  const all = [...[...parseInterfaces(debug).values()].filter(({ name }) => debugInterfaces.includes(name)), ...modelInterfaces];
  const known = new Set(all.map(({ name }) => name));
  const table = [];
  const declarations = [];
  for (const { name, base, methods, firstOwn } of all) {
    const hasWideTwin = (method) => methods.some((other) => other.name === `${method.name}Wide`);
    const own = methods
      .map((method, slot) => ({ ...method, slot }))
      .filter((method) => method.slot >= firstOwn && method.callable && !hasWideTwin(method))
      .map((method) => ({ ...method, classified: classify(parseParameters(method.parameters), known, enums) }));
    const entries = own.map((method) => `${method.name}:${method.slot}:${method.classified.map(({ code }) => code).join(',')}`);
    table.push(`  ${name}: ['${parseIid(debug + model, name)}', '${base}', '${entries.join(' ')}'],`);
    const parent = base === 'IUnknown' ? 'ComObject' : base;
    declarations.push(
      own.length ? `export interface ${name} extends ${parent} {\n${own.map(signature).join('\n')}\n}` : `export type ${name} = ${parent};`,
    );
  }
  const defines = new Map(
    [...debug.matchAll(/^#define[ \t]+(DEBUG_\w+)[ \t]+(0x[0-9a-fA-F]{1,8}|\d+)[ \t]*$/gm)].map((match) => [match[1], match[2]]),
  );
  const withoutPadding = (value) => (value.startsWith('0x') ? `0x${Number(value).toString(16)}` : Number(value));
  const file = (...lines) => ['// Generated by scripts/generate-bindings.mjs. Do not edit.', ...lines, ''].join('\n');
  return {
    'slots.generated.ts': file(
      '/** For each interface: its IID, its base, and `method:slot:parameters` entries. */',
      'export const slots = {',
      ...table,
      '} as const;',
    ),
    'interfaces.generated.ts': file(
      "import type { ComObject, Hresult, Location, Pointer } from './types';\n",
      ...declarations.map((declaration) => `${declaration}\n`),
      'export interface Interfaces {',
      ...[...known].map((name) => `  ${name}: ${name};`),
      '}',
    ),
    'constants.generated.ts': file(...[...defines].map(([name, value]) => `export const ${name} = ${withoutPadding(value)};`)),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, text] of Object.entries(generate(process.argv[2]))) {
    writeFileSync(new URL(`../engine-worker/com/${name}`, import.meta.url), text);
  }
}
