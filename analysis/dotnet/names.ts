// From the runtime's names of types and methods to those of the source.

/** The assemblies of .NET itself, and of the frameworks that are installed with it. */
const FRAMEWORK_ASSEMBLY =
  /^(System(\..+)?|mscorlib(\.ni)?|netstandard|WindowsBase|Presentation(Core|Framework.*)|FSharp\.Core|Microsoft\.(CSharp|VisualBasic|Win32|AspNetCore|Extensions)(\..+)?)\.dll$/i;

export const isFrameworkAssembly = (fileName: string): boolean => FRAMEWORK_ASSEMBLY.test(fileName);

/** Code that the runtime writes to cross between managed and native code. */
export const isStub = (runtimeName: string): boolean =>
  /^(ILStubClass|DomainBoundILStubClass|DomainNeutralILStubClass)\./.test(runtimeName);

/** A list of type arguments that holds no other: `[[System.Int32, mscorlib],[Shop.Order, Shop]]`. Brackets of arrays are set aside first. */
const INNERMOST_ARGUMENTS = /\[(\[[^[\]]+\](?:,\[[^[\]]+\])*)\]/g;
const ARRAY_BRACKETS = /\[(,*)\]/g;
/** Real types nest a few levels deep. */
const DEEPEST_NESTING = 32;

/** ``List`1[[Shop.Order, Shop]]`` becomes `List<Shop.Order>`. A nested type keeps its `+`, as in .NET's own messages. */
export function typeName(runtimeName: string): string {
  const withoutAssembly = (argument: string): string => argument.replace(/, [^<>]*$/, '');
  const inAngles = (_: string, list: string): string => `<${list.slice(1, -1).split('],[').map(withoutAssembly).join(', ')}>`;
  let name = runtimeName.replace(/`\d+/g, '').replace(ARRAY_BRACKETS, '{$1}');
  for (let depth = 0; depth < DEEPEST_NESTING && name.includes('[['); depth++) name = name.replace(INNERMOST_ARGUMENTS, inAngles);
  return name.replace(/\{(,*)\}/g, '[$1]');
}

/** The field behind an automatic property, or behind a primary constructor's parameter, goes by that name. */
export const fieldName = (runtimeName: string): string => runtimeName.replace(/^<(.+)>(k__BackingField|P)$/, '$1');

/** What the C# compiler makes of a method, in the order in which each must be undone. */
const GENERATED_NAMES: [pattern: RegExp, replacement: string][] = [
  // The class that holds lambdas and their captured variables.
  [/\+<>c(__\w+)?(?=[.+])/g, ''],
  // The state machine of an async method or an iterator.
  [/\+<(.+)>d(__\d+)?\.MoveNext$/, '.$1'],
  [/<(.+)>g__([^|]+)\|[\d_]+$/, '$1.$2'],
  [/<(.+)>b__[\d_]+$/, '$1.lambda'],
  // Top-level statements, and the entry point that waits for an async Main.
  [/<Main>\$?/, 'Main'],
  [/\+/g, '.'],
];

/** What `methodName` drops that outlasts a rebuild: an overload's parameters, and which of its method's lambdas it is. */
export function variantOf(runtimeName: string): string {
  const lambda = />b__(?:\d+_)?(\d+)/.exec(runtimeName)?.[1] ?? '';
  const parameters = /\(.*$/s.exec(runtimeName)?.[0] ?? '';
  return lambda + parameters;
}

/** `Shop.Orders+<ShipAsync>d__3.MoveNext()` becomes `Shop.Orders.ShipAsync`, and a lambda in it `Shop.Orders.ShipAsync.lambda`. */
export function methodName(runtimeName: string): string {
  const withoutParameters = runtimeName.replace(/\(.*$/s, '');
  // Code is shared between instantiations, so the runtime's type arguments are mostly placeholders.
  let name = withoutParameters.replace(/`\d+/g, '');
  for (let depth = 0; depth < DEEPEST_NESTING && name.includes('['); depth++) name = name.replace(/\[[^[\]]*\]/g, '');
  return GENERATED_NAMES.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), name);
}
