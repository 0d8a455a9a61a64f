// Connection strings are parsed whole. One that does not parse is refused without being repeated: it may hold a key.
import { badConnection } from '../../common/errors/target';

export interface Connection {
  /** For the engine. */
  text: string;
  masked: string;
  secrets: string[];
  /** What two debuggers cannot share. */
  endpoint: string;
}

type Grammar = Record<string, { options: Record<string, RegExp | 'flag'>; required: string[] }>;

const [NUMBER, NAME, PATH] = [/^\d{1,7}$/, /^[\w.:%-]{1,255}$/, /^[\w.:\\$-]{1,255}$/];
const SECRETS = ['key', 'password'];
const PASSWORD = /^[^\s,]{1,255}$/;

const KERNEL: Grammar = {
  net: { options: { port: NUMBER, key: /^[\da-z]{1,13}(\.[\da-z]{1,13}){3}$/i, target: NAME, targetmac: NAME }, required: ['port', 'key'] },
  com: {
    options: { port: PATH, baud: NUMBER, ipport: NUMBER, resets: NUMBER, timeout: NUMBER, pipe: 'flag', reconnect: 'flag', modem: 'flag' },
    required: ['port'],
  },
  usb: { options: { targetname: NAME }, required: ['targetname'] },
  usb2: { options: { targetname: NAME }, required: ['targetname'] },
  1394: { options: { channel: NUMBER, symlink: NAME }, required: ['channel'] },
};

const SECURED = { proto: NAME, certuser: PASSWORD, machuser: PASSWORD };
const REMOTE: Grammar = {
  tcp: { options: { server: NAME, port: NUMBER, clicon: NAME, ipversion: NUMBER, password: PASSWORD }, required: ['port'] },
  npipe: { options: { server: NAME, pipe: PATH, password: PASSWORD }, required: ['server', 'pipe'] },
  ssl: { options: { ...SECURED, server: NAME, port: NUMBER, clicon: NAME, password: PASSWORD }, required: ['proto', 'port'] },
  spipe: { options: { ...SECURED, server: NAME, pipe: PATH, password: PASSWORD }, required: ['proto', 'server', 'pipe'] },
  com: { options: { port: PATH, baud: NUMBER, channel: NUMBER, password: PASSWORD }, required: ['port'] },
};

function parse(input: string, grammar: Grammar, example: string): Connection {
  const refuse = (why: string): never => {
    throw badConnection(why, `Write it with commas and no spaces, like ${example}. It is not repeated here, since it may hold a secret.`);
  };
  const text = input.trim();
  if (/\s/.test(text)) refuse('it holds a space or a line break');
  const transport = text.slice(0, Math.max(0, text.indexOf(':'))).toLowerCase();
  const rules =
    (Object.hasOwn(grammar, transport) && grammar[transport]) ||
    refuse(
      `it does not start with ${Object.keys(grammar)
        .map((name) => `${name}:`)
        .join(', ')}`,
    );
  const options = new Map<string, string | undefined>();
  for (const [index, part] of text
    .slice(transport.length + 1)
    .split(',')
    .entries()) {
    const [, given = '', value] = /^([^=]*)(?:=(.*))?$/.exec(part)!;
    const name = given.toLowerCase();
    const rule =
      (Object.hasOwn(rules.options, name) && rules.options[name]) ||
      refuse(`option ${index + 1} is none of ${Object.keys(rules.options).join(', ')}`);
    if (options.has(name)) refuse(`${name} is given twice`);
    if (rule === 'flag' ? value !== undefined : !rule.test(value ?? '')) refuse(`the value of ${name} is not valid`);
    options.set(name, value);
  }
  for (const name of rules.required) if (!options.has(name)) refuse(`${name} is missing`);
  const write = (mask: boolean): string =>
    `${transport}:${[...options].map(([name, value]) => (value === undefined ? name : `${name}=${mask && SECRETS.includes(name) ? '***' : value}`)).join()}`;
  const endpoint = ['port', 'ipport', 'targetname', 'channel'].map((name) => options.get(name)?.replace(/^0+(?=\d)/, ''));
  return {
    text: write(false),
    masked: write(true),
    secrets: SECRETS.flatMap((name) => options.get(name) ?? []),
    endpoint: `${transport} ${endpoint.join()}`.toLowerCase(),
  };
}

export function parseKernelConnection(text: string): Connection {
  return text === 'local' ? { text, masked: text, secrets: [], endpoint: text } : parse(text, KERNEL, 'net:port=50000,key=W.X.Y.Z');
}

export const parseRemoteConnection = (text: string): Connection => parse(text, REMOTE, 'tcp:server=HOST,port=5005');

/** For logs, which take text that may not parse: a connection is shown masked, or not at all. */
export function maskConnection(text: string): string {
  for (const parser of [parseKernelConnection, parseRemoteConnection]) {
    try {
      return parser(text).masked;
    } catch {
      // The other grammar may fit.
    }
  }
  return '***';
}
