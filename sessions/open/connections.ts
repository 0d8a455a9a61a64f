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

const NUMBER = /^\d{1,7}$/;
const NAME = /^[\w.:%-]{1,255}$/;
const PATH = /^[\w.:\\$-]{1,255}$/;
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

/** Through a KD connection server: how to reach the server, then how the server reaches the guest. */
const KDSRV = /^kdsrv:server=@\{([^{}]*)\}(?:,trans=@\{([^{}]*)\})?$/i;
const KDSRV_EXAMPLE = 'kdsrv:server=@{tcp:server=HOST,port=5005},trans=@{com:port=COM1,baud=115200}';
/** The server has defaults of its own for what is left out. */
const KERNEL_BEHIND_SERVER: Grammar = Object.fromEntries(
  Object.entries(KERNEL).map(([transport, { options }]) => [transport, { options, required: [] }]),
);

function refuse(why: string, example: string): never {
  throw badConnection(why, `Write it with commas and no spaces, like ${example}. It is not repeated here, since it may hold a secret.`);
}

/** A flag has no value. */
function parseOptions(list: string, rules: Grammar[string], example: string): Map<string, string | undefined> {
  const options = new Map<string, string | undefined>();
  for (const [index, part] of (list ? list.split(',') : []).entries()) {
    const [, given = '', value] = /^([^=]*)(?:=(.*))?$/.exec(part)!;
    const name = given.toLowerCase();
    if (!Object.hasOwn(rules.options, name)) refuse(`option ${index + 1} is none of ${Object.keys(rules.options).join(', ')}`, example);
    if (options.has(name)) refuse(`${name} is given twice`, example);
    const rule = rules.options[name]!;
    const isValid = rule === 'flag' ? value === undefined : rule.test(value ?? '');
    if (!isValid) refuse(`the value of ${name} is not valid`, example);
    options.set(name, value);
  }
  for (const name of rules.required) if (!options.has(name)) refuse(`${name} is missing`, example);
  return options;
}

function parse(input: string, grammar: Grammar, example: string): Connection {
  const text = input.trim();
  if (/\s/.test(text)) refuse('it holds a space or a line break', example);
  const transport = text.slice(0, Math.max(0, text.indexOf(':'))).toLowerCase();
  if (!Object.hasOwn(grammar, transport)) refuse(`it does not start with ${Object.keys(grammar).join(':, ')}:`, example);
  const options = parseOptions(text.slice(transport.length + 1), grammar[transport]!, example);
  const write = (hidden: string[]): string => {
    const parts = [...options].map(([name, value]) => (value === undefined ? name : `${name}=${hidden.includes(name) ? '***' : value}`));
    return `${transport}:${parts.join()}`;
  };
  const endpoint = ['server', 'pipe', 'port', 'ipport', 'targetname', 'channel'].map((name) => options.get(name)?.replace(/^0+(?=\d)/, ''));
  return {
    text: write([]),
    masked: write(SECRETS),
    secrets: SECRETS.flatMap((name) => options.get(name) ?? []),
    endpoint: `${transport} ${endpoint.join()}`.toLowerCase(),
  };
}

function parseKdsrv(text: string): Connection {
  const [, serverText, guestText] = KDSRV.exec(text) ?? refuse('it does not have server=@{...} and then trans=@{...}', KDSRV_EXAMPLE);
  const server = parse(serverText!, REMOTE, KDSRV_EXAMPLE);
  const guest = guestText === undefined ? undefined : parse(guestText, KERNEL_BEHIND_SERVER, KDSRV_EXAMPLE);
  const write = (form: 'text' | 'masked' | 'endpoint'): string =>
    `kdsrv:server=@{${server[form]}}${guest ? `,trans=@{${guest[form]}}` : ''}`;
  return {
    text: write('text'),
    masked: write('masked'),
    secrets: [...server.secrets, ...(guest?.secrets ?? [])],
    endpoint: write('endpoint'),
  };
}

export function parseKernelConnection(text: string): Connection {
  if (text === 'local') return { text, masked: text, secrets: [], endpoint: text };
  return /^\s*kdsrv:/i.test(text) ? parseKdsrv(text.trim()) : parse(text, KERNEL, 'net:port=50000,key=W.X.Y.Z');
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
